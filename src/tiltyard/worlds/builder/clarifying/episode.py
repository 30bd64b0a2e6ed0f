"""IGLU's second task: to say whether an instruction is unclear, and to pick the question to ask."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.text import as_numbers, text_space
from tiltyard.core.world import SEAT, Episode, Outcome, Panels, Spaces
from tiltyard.worlds.builder.engine.layout import NUM_COLOURS, SHAPE
from tiltyard.worlds.builder.options import Options
from tiltyard.worlds.builder.task import MAX_DIALOG_CHARACTERS, MAX_QUESTIONS, Task
from tiltyard.worlds.builder.text import grid_to_text

FORFEIT_METRICS = {"correct": 0.0, "mrr": 0.0}
# IGLU has about seven clear instructions for each unclear one, so both kinds count about equally.
_CLEAR_WEIGHT, _UNCLEAR_WEIGHT = 1.0, 7.0
_TEXTS = ("dialog", "instruction", "grid_text", "questions")


def question_spaces(options: Options) -> Spaces:
    """Return the spaces of `QuestionEpisode`."""
    seen = {key: text_space(options.text_form, MAX_DIALOG_CHARACTERS) for key in _TEXTS}
    seen["grid"] = spaces.Box(0, NUM_COLOURS, SHAPE, np.int8)
    ranking = spaces.Sequence(spaces.Discrete(MAX_QUESTIONS), stack=True)
    return Spaces(spaces.Dict(seen), spaces.Dict(ask=spaces.Discrete(2), ranking=ranking))


def weight_of(task: Task) -> float:
    """Return a task's weight in the score."""
    return _CLEAR_WEIGHT if task.question_asked is None else _UNCLEAR_WEIGHT


def macro_f1(metrics: Sequence[Mapping[str, float]], weights: Sequence[float]) -> float:
    """Return the mean F1 of "clear" and "unclear". A failed episode has decided wrongly."""
    right = Counter(w for each, w in zip(metrics, weights, strict=True) if each["correct"])
    wrong = len(metrics) - right.total()
    sizes = [2 * right[kind] for kind in (_CLEAR_WEIGHT, _UNCLEAR_WEIGHT)]
    return float(np.mean([size / (size + wrong) for size in sizes if size + wrong]))


class QuestionEpisode(Episode):
    """The first action decides whether to ask. If the instruction is unclear, a second one ranks.

    Only unclear instructions have questions to rank, so those are hidden until it has decided.
    """

    def __init__(self, options: Options, task: Task) -> None:
        self._options, self._task = options, task
        self._is_unclear = task.question_asked is not None
        self._asks: bool | None = None
        self._rank: int | None = None  # From 1, or 0 if the ranking leaves the question out.

    @property
    def live(self) -> tuple[str, ...]:
        is_over = self._rank is not None or (self._asks is not None and not self._is_unclear)
        return () if is_over else (SEAT,)

    def idle_action(self, seat: str) -> Any:
        return {"ask": 0, "ranking": np.empty(0, np.int64)}

    def step(self, actions: Mapping[str, Any]) -> None:
        action = actions[SEAT]
        if self._asks is None:
            self._asks = bool(action["ask"])
        else:
            places = np.flatnonzero(action["ranking"] == self._task.question_asked)
            self._rank = int(places[0]) + 1 if len(places) else 0

    def _questions(self) -> str:
        return "" if self._asks is None else "\n".join(self._task.question_choices)

    def observe(self, seat: str) -> dict[str, Any]:
        task, form = self._task, self._options.text_form
        texts = task.dialog, task.instruction, grid_to_text(task.start), self._questions()
        seen = [text if form == "text" else as_numbers(text, form).copy() for text in texts]
        return {"grid": task.start.copy(), **dict(zip(_TEXTS, seen, strict=True))}

    def digest(self) -> bytes:
        return repr((self._asks, self._rank)).encode()

    def outcome(self, seat: str) -> Outcome:
        metrics = {"correct": float(self._asks == self._is_unclear)}
        if self._is_unclear:
            metrics["mrr"] = 1 / self._rank if self._rank else 0.0
        return Outcome(metrics["correct"], metrics)

    def panels(self, seat: str) -> Panels:
        # Those who only train should not pay for importing Pillow.
        from tiltyard.worlds.builder.diagrams import draw_structure

        texts = {"Dialog": self._task.dialog, "Questions": self._questions()}
        return Panels({"Start": draw_structure(self._task.start)}, texts)

    def action_name(self, seat: str, action: Any) -> str:
        if self._rank is None:
            return "ask" if action["ask"] else "do not ask"
        choices = self._task.question_choices
        return next(
            (choices[at] for at in action["ranking"][:1] if at < len(choices)), "no question"
        )
