"""Tasks in the form in which a batch begins many at once, and builds no `Task` until asked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.text import TextBatch, TextForm
from tiltyard.worlds.builder.engine.layout import CELLS, SHAPE, Grid, Records
from tiltyard.worlds.builder.engine.stepping import restart
from tiltyard.worlds.builder.task import Task, trusted_task

Entry = tuple[str, str, str, bytes, Task | None]
"""A task's id, dialog, instruction, start and target together, and its `Task` if there is one."""

_BOTH_GRIDS = np.dtype(f"V{2 * CELLS}")


def entry_of(task: Task) -> Entry:
    """Return the entry of a task."""
    return (
        task.id,
        task.dialog,
        task.instruction,
        task.start.tobytes() + task.target.tobytes(),
        task,
    )


def task_of(entry: Entry) -> Task:
    """Return the task of an entry."""
    id, dialog, instruction, grids, task = entry
    return task or trusted_task(id, dialog, instruction, *np.ndarray((2, *SHAPE), np.int8, grids))


def split_grids(grids: Grid) -> list[bytes]:
    """Return the grids of each entry, given an array of the shape (tasks, 2, 9, 11, 11)."""
    contents: list[bytes] = np.frombuffer(grids, _BOTH_GRIDS).tolist()
    return contents


def begin_tasks(records: Records, rows: NDArray[np.intp], entries: list[Entry]) -> None:
    """Begin an episode in each of the given records."""
    content = b"".join([entry[3] for entry in entries])
    restart(records, rows, np.ndarray((len(entries), 2, *SHAPE), np.int8, content))


class CurrentTasks(Sequence[Task]):
    """The task of each row of a batch."""

    def __init__(self, size: int, text_form: TextForm) -> None:
        self._entries: list[Entry | None] = [None] * size
        self._dialogs, self._instructions = TextBatch(text_form, size), TextBatch(text_form, size)

    def replace(self, rows: list[int], entries: list[Entry]) -> None:
        """Note the tasks that some rows have begun."""
        for row, entry in zip(rows, entries, strict=True):
            self._entries[row] = entry
            self._dialogs[row], self._instructions[row] = entry[1], entry[2]

    def observe(self) -> dict[str, Any]:
        """Return the texts of an observation."""
        return {"dialog": self._dialogs.observe(), "instruction": self._instructions.observe()}

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, row: Any) -> Any:
        if (entry := self._entries[row]) is None:
            return None
        task = task_of(entry)
        self._entries[row] = task.id, task.dialog, task.instruction, entry[3], task
        return task
