"""One building episode, as the judge and the single environment run it."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from tiltyard.core.jit import new_cursor
from tiltyard.core.text import as_numbers
from tiltyard.core.world import SEAT, Episode, Outcome, Panels
from tiltyard.worlds.builder.actions import action_space, controls_reader, no_op
from tiltyard.worlds.builder.engine.drawing import Image, draw_planes, draw_rows
from tiltyard.worlds.builder.engine.layout import RECORD, Records
from tiltyard.worlds.builder.engine.stepping import step_first
from tiltyard.worlds.builder.observations import observed_fields
from tiltyard.worlds.builder.options import Options
from tiltyard.worlds.builder.scoring import Score, score_table
from tiltyard.worlds.builder.state import State
from tiltyard.worlds.builder.task import Task
from tiltyard.worlds.builder.task_batch import begin_tasks
from tiltyard.worlds.states import columns_of

PICTURE_SHAPE = (256, 256, 3)

_FIRST_ROW = np.zeros(1, np.intp)
_DIGESTED_NUMBERS = ("x", "y", "z", "yaw", "pitch", "rise", "substeps", "colour", "steps")


def new_records(options: Options, count: int) -> Records:
    """Return the engine's records for that many episodes, none of them begun."""
    records = np.zeros(count, RECORD)
    for name in ("legacy", "flying", "select_and_place", "max_steps", "frame_skip"):
        records[name] = getattr(options, name)
    return records


def _display() -> Any:
    # Those who only train should not pay for importing Pillow.
    return import_module("tiltyard.worlds.builder.display")


class BuilderEpisode(Episode):
    """An episode that can be restarted on another task."""

    def __init__(self, options: Options, task: Task) -> None:
        self._options = options
        self._records = new_records(options, 1)
        self._tasks = [task]
        self._state = State(self._records, self._tasks, 0)
        self._read_controls = controls_reader(options)
        self.restart(task)

    @cached_property
    def _observed(self) -> list[tuple[str, Any]]:
        """Each key of the observation that copies a field, with a view of that field."""
        columns = columns_of(self._state)
        return [(key, columns[field][0]) for key, field in observed_fields(self._options).items()]

    def __getstate__(self) -> dict[str, Any]:
        # Copies of the views would no longer follow the record.
        return {name: value for name, value in vars(self).items() if name != "_observed"}

    def restart(self, task: Task) -> None:
        """Restart on a task."""
        self._tasks[0] = task
        self._over = False
        begin_tasks(self._records, _FIRST_ROW, [task])

    def advance(self, action: Any) -> tuple[bool, bool]:
        """Take a checked action, and return `terminated` and `truncated`."""
        terminated, truncated = step_first(self._records, self._read_controls(action))
        self._over = terminated or truncated
        return terminated, truncated

    @property
    def live(self) -> tuple[str, ...]:
        return () if self._over else (SEAT,)

    def idle_action(self, seat: str) -> Any:
        return no_op(action_space(self._options))

    def step(self, actions: Mapping[str, Any]) -> None:
        self.advance(actions[SEAT])

    def observe(self, seat: str) -> dict[str, Any]:
        options, observation = self._options, self._texts()
        if (form := options.text_form) != "text":
            observation = {key: as_numbers(text, form).copy() for key, text in observation.items()}
        for key, view in self._observed:
            observation[key] = view.copy()
        if options.render:
            observation["pov"] = self._draw(options.image_shape, options.channels_first)
        return observation

    def _texts(self) -> dict[str, Any]:
        task = self._tasks[0]
        return {"dialog": task.dialog, "instruction": task.instruction}

    def state(self, seat: str) -> State:
        return self._state

    def truncated(self, seat: str) -> bool:
        return bool(self._state.truncated)

    def digest(self) -> bytes:
        columns = columns_of(self._state)
        numbers = [*(columns[name][0] for name in _DIGESTED_NUMBERS), *columns["inventory"][0]]
        content = np.array(numbers, "<f8").tobytes() + columns["grid"].tobytes()
        return hashlib.blake2b(content, digest_size=8).digest()

    def outcome(self, seat: str) -> Outcome:
        metrics = Score(*score_table(self._records, _FIRST_ROW)[:, 0].tolist())._asdict()
        return Outcome(metrics[self._options.scored_metric], metrics)

    def picture(self) -> Image:
        return self._draw(PICTURE_SHAPE)

    def panels(self, seat: str) -> Panels:
        dialog = self._texts()["dialog"]
        scene: Panels = _display().scene(self._state, self._options, dialog, self.picture())
        return scene

    def action_name(self, seat: str, action: Any) -> str:
        return _display().action_name(self._options, action) or super().action_name(seat, action)

    def _controls(self, seat: str) -> Any:
        return _display().controls(self._options, action_space(self._options))

    def _draw(self, shape: tuple[int, int, int], channels_first: bool = False) -> Image:
        image = np.empty(shape, np.uint8)
        draw = draw_planes if channels_first else draw_rows
        draw(self._records, image[None], new_cursor())
        return image
