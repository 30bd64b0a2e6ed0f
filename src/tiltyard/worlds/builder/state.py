"""The true state of one episode or of a batch, as rewards read it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tiltyard.worlds.builder.engine.layout import Floats, Records
from tiltyard.worlds.builder.engine.matching import UNMOVED
from tiltyard.worlds.builder.engine.readings import angles_to_work, distances_to_work
from tiltyard.worlds.builder.task import Task
from tiltyard.worlds.states import Field, RecordState


class State(RecordState):
    """The true state of the world, which rewards read.

    It is a read-only view that changes with each step, so copy an array if you want to keep it. In
    a batch, each attribute has an extra first axis, `task` is a list, and `states[i]` is one row.

    Attributes:
        x: The position of the agent's eye, in cells east of the centre.
        y: Its height. Blocks on the ground are at -1.
        z: Its position in cells south of the centre.
        yaw: Degrees from north towards east, 0 to 360.
        pitch: Degrees above the horizon, -90 to 90.
        colour: The selected colour, 1 to 6.
        inventory: The number of blocks left in each colour, of shape (6,).
        grid: The current grid, of shape (9, 11, 11).
        start: The task's start grid.
        target: The task's target grid.
        steps: The number of steps in this episode, including those repeated by `frame_skip`.
        steps_taken: The number of steps that the last action took, at most `frame_skip`.
        complete: Whether the task is complete, under the selected rules.
        terminated: Whether the task is complete, or the agent has ended the episode.
        truncated: Whether the step limit has ended the episode.
        wanted: The number of edits that the task requires.
        built: The number of edits by which the grid differs from the start.
        matched: How many of those match required edits, under the best alignment.
        f1: `2 * matched / (wanted + built)`.
        f1_change: The change in `f1` during the last action.
        right_placements: The change in `matched` during the last action.
        wrong_placements: The change in `built` on its steps that did not change `matched`.
    """

    x, y, z, yaw, pitch = Field(), Field(), Field(), Field(), Field()
    colour, inventory = Field(), Field()
    grid, start, target = Field(), Field(), Field()
    steps, complete, terminated, truncated = Field(), Field(), Field(), Field()
    wanted, built, matched, f1, f1_change = Field(), Field(), Field(), Field(), Field()
    steps_taken, right_placements, wrong_placements = Field(), Field(), Field()

    def __init__(self, records: Records, tasks: Sequence[Task], row: int | None = None) -> None:
        super().__init__(records, row)
        self._tasks = tasks

    @property
    def task(self) -> Any:
        """The `Task`."""
        return list(self._tasks) if self._row is None else self._tasks[self._row]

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
        """The angle in degrees from the line of sight to the lowest cells still to change, or 0.

        It is measured to the middle of a block, or to the floor of an empty cell.
        """
        return self._measure(angles_to_work)

    @property
    def in_place(self) -> Any:
        """How many of the edits made match required edits, with no shift and no rotation."""
        counts = self._columns["matches"][:, UNMOVED]
        return counts if self._row is None else counts.item(self._row)

    def _measure(self, kernel: Callable[[Records], Floats]) -> Any:
        if self._row is None:
            return kernel(self._records)
        return kernel(self._records[self._row : self._row + 1]).item()
