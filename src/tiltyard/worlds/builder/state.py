"""The true state of one episode or of a batch, as rewards read it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tiltyard.worlds.builder.engine.layout import RECORD, Floats, Records
from tiltyard.worlds.builder.engine.matching import UNMOVED
from tiltyard.worlds.builder.engine.stepping import angles_to_work, distances_to_work
from tiltyard.worlds.builder.task import Task


class _Field:
    """An attribute that reads the engine's field of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        self._is_number = not RECORD[name].shape

    def __get__(self, state: "State | None", owner: type) -> Any:
        if state is None:
            return self
        column = state.columns[self._name]
        if state.row is None:
            return column
        return column.item(state.row) if self._is_number else column[state.row]


class State:
    """A live, read-only view of the world. Copy an array to keep it past the step.

    In a batch each attribute has a leading axis, `task` is a list, and `states[i]` is one row.

    Attributes:
        x: With `y` and `z`, where the eye is: east, up and south of the centre, in cells.
        yaw: Degrees from north towards east, 0 to 360.
        pitch: Degrees above the horizon, -90 to 90.
        colour: The selected colour, 1 to 6.
        inventory: The stock of each colour, of shape (6,).
        grid: The blocks now. `start` and `target` are the task's. Each has shape (9, 11, 11).
        steps: The steps taken in this episode.
        complete: The last step left the task done, as the rules in force see it.
        terminated: The task is complete, or the agent has ended the episode.
        truncated: The step limit has ended the episode.
        wanted: The number of edits that the task asks for.
        built: The number of edits by which the grid differs from the start.
        matched: How many of those match wanted ones, under the best alignment.
        f1: `2 * matched / (wanted + built)`.
        f1_change: The change in `f1` over the last step.
        right_placements: The change in `matched` over the last step.
        wrong_placements: The change in `built` over the last step, if `matched` stayed.
    """

    x, y, z, yaw, pitch = _Field(), _Field(), _Field(), _Field(), _Field()
    colour, inventory = _Field(), _Field()
    grid, start, target = _Field(), _Field(), _Field()
    steps, complete, terminated, truncated = _Field(), _Field(), _Field(), _Field()
    wanted, built, matched, f1, f1_change = _Field(), _Field(), _Field(), _Field(), _Field()
    right_placements, wrong_placements = _Field(), _Field()

    def __init__(self, records: Records, tasks: list[Task], row: int | None = None) -> None:
        self._records = records
        self._tasks = tasks
        self.row = row

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Each of the engine's fields, for all rows."""
        frozen = self._records.view()
        frozen.flags.writeable = False
        return {name: frozen[name] for name in RECORD.names or ()}

    @cached_property
    def _rows(self) -> list["State"]:
        rows = [State(self._records, self._tasks, row) for row in range(len(self._records))]
        for state in rows:
            state.columns = self.columns
        return rows

    def __getitem__(self, row: int) -> "State":
        return self._rows[row]

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies of the views would no longer follow the records.
        return State, (self._records, self._tasks, self.row)

    @property
    def task(self) -> Any:
        """The `Task`."""
        return list(self._tasks) if self.row is None else self._tasks[self.row]

    @property
    def position(self) -> Any:
        """The eye's (x, y, z), as a new array."""
        return np.stack((self.x, self.y, self.z), axis=-1)

    @property
    def distance_to_work(self) -> Any:
        """The distance from the eye to the nearest cell that the task still needs changed, or 0."""
        return self._measure(distances_to_work)

    @property
    def angle_to_work(self) -> Any:
        """The degrees from the line of sight to the lowest cells still to change, or 0.

        It is measured to the middle of a block, or to the floor of an empty cell.
        """
        return self._measure(angles_to_work)

    @property
    def in_place(self) -> Any:
        """How many of the edits made match wanted ones, with no shift and no turn."""
        counts = self.columns["matches"][:, UNMOVED]
        return counts if self.row is None else counts.item(self.row)

    def _measure(self, kernel: Callable[[Records], Floats]) -> Any:
        if self.row is None:
            return kernel(self._records)
        return kernel(self._records[self.row : self.row + 1]).item()
