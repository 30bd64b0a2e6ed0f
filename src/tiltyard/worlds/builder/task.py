"""A building task, and the record in which files and logs hold one."""

import hashlib
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import blaming
from tiltyard.core.world import SPLITS
from tiltyard.worlds.builder.engine.layout import SHAPE, Grid
from tiltyard.worlds.builder.grids import as_grid, to_blocks, to_grid

MAX_DIALOG_CHARACTERS = 32_768
MAX_NAME_CHARACTERS = 256
MAX_TASKS = 1_000_000

ARCHITECT, BUILDER = "<Architect> ", "<Builder> "


class Task:
    """What the Architect has said, the grid to start from, and the grid to reach. Immutable.

    Args:
        dialog: All utterances so far, one on each line, each after `<Architect> ` or `<Builder> `.
        target: Colours of shape (9, 11, 11), indexed `[y + 1, x + 5, z + 5]`.
        start: The same. Empty by default.
        instruction: The utterances that ask for this target. By default, the whole dialog.
        id: A name that is unique among the tasks. By default, a hash of the content.
        group: A name shared by related tasks. By default, the id.
        split: `train`, `val` or `test`, if the task belongs to one.
    """

    dialog: str
    target: Grid
    start: Grid
    instruction: str
    id: str
    group: str
    split: str | None

    def __init__(
        self,
        *,
        dialog: str,
        target: ArrayLike,
        start: ArrayLike | None = None,
        instruction: str | None = None,
        id: str | None = None,
        group: str | None = None,
        split: str | None = None,
    ) -> None:
        dialog = checked_text("dialog", dialog, MAX_DIALOG_CHARACTERS)
        start = as_grid(np.zeros(SHAPE, np.int8) if start is None else start, "start")
        target = as_grid(target, "target")
        if id is None:
            content = dialog.encode() + start.tobytes() + target.tobytes()
            id = hashlib.sha256(content).hexdigest()[:12]
        instruction = dialog if instruction is None else instruction
        vars(self).update(
            dialog=dialog,
            start=start,
            target=target,
            instruction=checked_text("instruction", instruction, MAX_DIALOG_CHARACTERS),
            id=checked_text("id", id, MAX_NAME_CHARACTERS),
            group=checked_text("group", id if group is None else group, MAX_NAME_CHARACTERS),
            split=None if split is None else _split(split),
        )

    @property
    def weight(self) -> int:
        """The number of blocks to add or remove. Recolouring a cell does both."""
        changed = self.start != self.target
        return int(np.count_nonzero(self.start[changed]) + np.count_nonzero(self.target[changed]))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Task cannot change. Make a new one with another {name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (vars(self),)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # gymnasium.make copies its arguments, which may be thousands of tasks.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and TaskRecord.of(self) == TaskRecord.of(other)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Task {self.id!r}: {show(self.instruction)}>"


def trusted_task(id: str, dialog: str, instruction: str, start: Grid, target: Grid) -> Task:
    """Return a task of parts that need no checks. The grids must be read-only."""
    task = object.__new__(Task)
    vars(task).update(
        dialog=dialog,
        start=start,
        target=target,
        instruction=instruction,
        id=id,
        group=id,
        split=None,
    )
    return task


def _rebuild(fields: dict[str, Any]) -> Task:
    return Task(**fields)


def _split(name: object) -> str:
    folded = str(name).strip().lower()
    if folded not in SPLITS:
        raise InputError(unknown("split", name, SPLITS))
    return folded


def checked_text(name: str, value: object, limit: int) -> str:
    """Return a text that a task may hold, or raise `InputError`."""
    if not isinstance(value, str):
        raise InputError(f"{name} is {show(value)}, but must be text")
    if len(value) > limit:
        raise InputError(f"{name} has {len(value):,} characters. The limit is {limit:,}")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{name} has half a character at position {error.start}") from None
    return value


class TaskRecord(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A task as plain data, with block lists for grids."""

    id: str | int | None = None
    dialog: str | list[str]
    instruction: str | None = None
    start: list[Any] | None = None
    target: list[Any]
    group: str | int | None = None
    split: str | None = None

    @classmethod
    def of(cls, task: Task) -> Self:
        """Return a task's record, without what a default gives back."""
        return cls(
            id=task.id,
            dialog=task.dialog,
            instruction=None if task.instruction == task.dialog else task.instruction,
            start=to_blocks(task.start),
            target=to_blocks(task.target),
            group=None if task.group == task.id else task.group,
            split=task.split,
        )

    def to_task(self) -> Task:
        """Return the task, or raise `InputError`."""
        with blaming("start"):
            start = to_grid(self.start or [])
        with blaming("target"):
            target = to_grid(self.target)
        return Task(
            dialog=self.dialog if isinstance(self.dialog, str) else "\n".join(self.dialog),
            start=start,
            target=target,
            instruction=self.instruction,
            id=None if self.id is None else str(self.id),
            group=None if self.group is None else str(self.group),
            split=self.split,
        )
