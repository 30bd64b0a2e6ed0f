"""The tasks of a batch, stored so that a `Task` object is built only when someone asks for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.text import TextBatch, TextForm
from tiltyard.worlds.builder.engine.layout import SHAPE, Grid, Records
from tiltyard.worlds.builder.engine.stepping import restart
from tiltyard.worlds.builder.task import Task, trusted_task

Rows = NDArray[np.intp]
Entry = tuple[str, str, str, Any]
"""A task's id, dialog and instruction, and then its `Task`, or else the place of its grids."""


def entry_of(task: Task) -> Entry:
    """Return the entry of a task."""
    return task.id, task.dialog, task.instruction, task


def task_of(id: str, dialog: str, instruction: str, start: Grid, target: Grid) -> Task:
    """Return a generated task, which needs no checks, with its own copies of the grids."""
    grids = np.ndarray((2, *SHAPE), np.int8, start.tobytes() + target.tobytes())
    return trusted_task(id, dialog, instruction, *grids)


def begin_tasks(records: Records, rows: Rows, tasks: list[Task]) -> None:
    """Begin an episode in each of the given records."""
    parts: list[Any] = [grid for task in tasks for grid in (task.start, task.target)]
    grids: Grid = np.ndarray((len(tasks), 2, *SHAPE), np.int8, bytearray().join(parts))
    restart(records, rows, grids, np.arange(len(tasks)))


class CurrentTasks(Sequence[Task]):
    """The task of each row of a batch."""

    def __init__(self, records: Records, text_form: TextForm) -> None:
        self._records, size = records, len(records)
        self._entries: list[Entry] = [("", "", "", None)] * size
        self._dialogs, self._instructions = TextBatch(text_form, size), TextBatch(text_form, size)

    def replace(self, rows: list[int], entries: list[Entry]) -> NDArray[np.object_]:
        """Note the tasks that some rows have begun. Return their ids, with None in other rows."""
        ids = np.empty(len(self._entries), object)
        dialogs, instructions = self._dialogs.edit(), self._instructions.edit()
        for row, entry in zip(rows, entries, strict=True):
            ids[row], dialogs[row], instructions[row], _ = self._entries[row] = entry
        return ids

    def observe(self) -> dict[str, Any]:
        """Return the texts of an observation."""
        return {"dialog": self._dialogs.observe(), "instruction": self._instructions.observe()}

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, row: Any) -> Any:
        id, dialog, instruction, task = self._entries[row]
        if isinstance(task, int):
            record = self._records[row]
            task = task_of(id, dialog, instruction, record["start"], record["target"])
            self._entries[row] = entry_of(task)
        return task
