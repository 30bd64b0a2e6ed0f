"""Tasks in the form in which a batch begins many at once, and builds no `Task` until asked."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tiltyard.core.text import TextBatch, TextForm
from tiltyard.worlds.builder.engine.layout import SHAPE, Grid, Records
from tiltyard.worlds.builder.task import Task, trusted_task

Entry = tuple[str, str, str, Task | None]
"""A task's id, dialog and instruction, and the `Task` itself if there is one yet."""


def stacked_grids(tasks: Sequence[Task]) -> Grid:
    """Return the tasks' starts and targets, in the shape (tasks, 2, 9, 11, 11)."""
    buffers: list[Any] = [grid for task in tasks for grid in (task.start, task.target)]
    # Joining buffers takes a fraction of the time of `np.stack`.
    return np.ndarray((len(tasks), 2, *SHAPE), np.int8, bytearray().join(buffers))


class TaskBatch(NamedTuple):
    """Some tasks, with their grids as from `stacked_grids`."""

    entries: list[Entry]
    grids: Grid

    @classmethod
    def of(cls, tasks: Sequence[Task]) -> Self:
        """Return a batch of these tasks."""
        entries: list[Entry] = [(task.id, task.dialog, task.instruction, task) for task in tasks]
        return cls(entries, stacked_grids(tasks))


class CurrentTasks(Sequence[Task]):
    """The task of each row of a batch, whose records hold the grids."""

    def __init__(self, records: Records, text_form: TextForm) -> None:
        self._records = records
        self._entries: list[Entry | None] = [None] * len(records)
        self._dialogs = TextBatch(text_form, len(records))
        self._instructions = TextBatch(text_form, len(records))

    def replace(self, rows: list[int], entries: list[Entry]) -> None:
        """Note the tasks that some rows have begun."""
        for row, entry in zip(rows, entries, strict=True):
            self._entries[row] = entry
            _, self._dialogs[row], self._instructions[row], _ = entry

    def observe(self) -> dict[str, Any]:
        """Return the texts of an observation."""
        return {"dialog": self._dialogs.observe(), "instruction": self._instructions.observe()}

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, row: Any) -> Any:
        if (entry := self._entries[row]) is None:
            return None
        id, dialog, instruction, task = entry
        if task is None:
            record = self._records[row]
            task = trusted_task(id, dialog, instruction, record["start"], record["target"])
            self._entries[row] = id, dialog, instruction, task
        return task
