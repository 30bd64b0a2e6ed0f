"""An episode in which each action is a whole edit, or a question."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tiltyard.core.world import SEAT, Outcome
from tiltyard.worlds.builder.actions import FINISH, FIRST_QUESTION, TOPICS
from tiltyard.worlds.builder.clarifying.tasks import QUESTIONS, answer
from tiltyard.worlds.builder.engine.matching import f1_of, set_cell
from tiltyard.worlds.builder.episode import BuilderEpisode
from tiltyard.worlds.builder.grids import grid_index
from tiltyard.worlds.builder.observations import LAST_EDITS, NO_EDIT
from tiltyard.worlds.builder.options import Options
from tiltyard.worlds.builder.state import State
from tiltyard.worlds.builder.task import ARCHITECT, BUILDER, MAX_DIALOG_CHARACTERS, Task
from tiltyard.worlds.builder.text import grid_to_text


def new_episode(options: Options, task: Task) -> BuilderEpisode:
    """Begin the kind of episode that the options ask for."""
    return (BuilderEpisode if options.embodied else BlockEpisode)(options, task)


class BlockState(State):
    """A `State` that also has the episode's `score` and `metrics`, which count its questions."""

    def __init__(self, episode: "BlockEpisode") -> None:
        super().__init__(episode._records, episode._tasks, 0)
        self._episode = episode

    @property
    def score(self) -> float:
        """The score so far."""
        return self._episode.outcome(SEAT).score

    @property
    def metrics(self) -> Mapping[str, float]:
        """The metrics so far."""
        return self._episode.outcome(SEAT).metrics


class BlockEpisode(BuilderEpisode):
    """The builder stands still, and changes any cell in one step.

    Completing the task does not end it. If it did, an agent could find the target by trial.
    """

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self._state = BlockState(self)

    def restart(self, task: Task) -> None:
        super().restart(task)
        self._asked: list[str] = []
        if pose := task.builder_pose:
            record = self._records[0]
            record["x"], record["y"], record["z"], record["pitch"], record["yaw"] = pose
            record["pose"], record["compass"] = pose, record["yaw"] - 180

    def advance(self, action: Any) -> tuple[bool, bool]:
        x, y, z, number = map(int, action)
        record = self._records[0]
        matched, built, f1 = record["matched"], record["built"], record["f1"]
        if number < FINISH:
            _edit(record, grid_index((x, y, z)), number)
        elif number > FINISH:
            self._asked.append(TOPICS[number - FIRST_QUESTION])
        record["matched"] = record["best_match"]
        record["f1"] = f1_of(record["matched"], record["wanted"], record["built"])
        record["f1_change"] = record["f1"] - f1
        record["right_placements"] = gain = record["matched"] - matched
        record["wrong_placements"] = 0 if gain else record["built"] - built
        record["steps"], record["steps_taken"] = record["steps"] + 1, 1
        record["complete"] = record["f1"] == 1 and number == FINISH
        record["terminated"] = terminated = number == FINISH
        record["truncated"] = truncated = (
            not terminated and self._state.steps >= record["max_steps"]
        )
        self._over = bool(terminated or truncated)
        return terminated, bool(truncated)

    def observe(self, seat: str) -> dict[str, Any]:
        latest = self._tasks[0].last_edits[::-1][:LAST_EDITS]
        rows = np.array([*latest, *[NO_EDIT] * (LAST_EDITS - len(latest))], np.int8)
        return super().observe(seat) | {"last_edits": rows}

    def _texts(self) -> dict[str, Any]:
        task = self._tasks[0]
        exchange = "".join(
            f"\n{BUILDER}{QUESTIONS[topic]}\n{ARCHITECT}{answer(task, topic)}"
            for topic in dict.fromkeys(self._asked)
        )
        texts = {
            key: (text + exchange)[-MAX_DIALOG_CHARACTERS:]
            for key, text in super()._texts().items()
        }
        is_seen = self._options.vector_state
        return texts | ({"grid_text": grid_to_text(self._state.grid)} if is_seen else {})

    def digest(self) -> bytes:
        return super().digest() + len(self._asked).to_bytes(4, "little")

    def outcome(self, seat: str) -> Outcome:
        score, metrics = super().outcome(seat)
        metrics = {**metrics, "edits": float(self._state.built)}
        if (cost := self._options.question_cost) is None:
            return Outcome(score, metrics)
        count = len(self._asked)
        return Outcome(max(score - cost * count, 0.0), metrics | {"questions": float(count)})


def _edit(record: Any, index: tuple[int, int, int], colour: int) -> None:
    old, stock = int(record["grid"][index]), record["inventory"]
    if colour == old or (colour and stock[colour - 1] <= 0):
        return
    for each, change in ((old, 1), (colour, -1)):
        if each:
            stock[each - 1] += change
    set_cell(record, *index, colour)


def micro_f1(metrics: Sequence[Mapping[str, float]], wanted: Sequence[float]) -> float:
    """Return the exact F1 of all the episodes' edits taken together. A failed one has made none."""
    sizes = [count + each.get("edits", 0.0) for each, count in zip(metrics, wanted, strict=True)]
    right = math.fsum(each["f1_exact"] * size for each, size in zip(metrics, sizes, strict=True))
    return right / total if (total := math.fsum(sizes)) else 1.0
