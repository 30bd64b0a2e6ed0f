"""A building task, and the record in which files and logs hold one."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import blaming
from tiltyard.core.world import SPLITS
from tiltyard.worlds.builder.engine.layout import SHAPE, Grid
from tiltyard.worlds.builder.grids import Block, as_block, as_grid, to_blocks, to_grid

MAX_DIALOG_CHARACTERS = 32_768
MAX_NAME_CHARACTERS = 256
MAX_TASKS = 1_000_000
MAX_QUESTIONS = 1000

# x, y, z, pitch and yaw.
POSE_LOW, POSE_HIGH = (-8, -4, -8, -90, 0), (8, 12, 8, 90, 360)
CONTEXT = ("builder_pose", "last_edits", "question_choices", "question_asked")

ARCHITECT, BUILDER = "<Architect> ", "<Builder> "


class Task:
    """An immutable building task: a dialog, a start grid and a target grid.

    Args:
        dialog: All utterances so far, one per line, each starting with `<Architect> ` or
            `<Builder> `.
        target: The colours to end with, of shape (9, 11, 11) and indexed `[y + 1, x + 5, z + 5]`.
        start: The colours to start with, in the same form. By default, the grid is empty.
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
    builder_pose: tuple[float, ...] | None = None
    last_edits: tuple[Block, ...] = ()
    question_choices: tuple[str, ...] = ()
    question_asked: int | None = None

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

    def with_context(
        self,
        *,
        builder_pose: Sequence[float] | None = None,
        last_edits: Iterable[Sequence[Any]] = (),
        question_choices: Iterable[str] = (),
        question_asked: int | None = None,
    ) -> "Task":
        """Return a copy with these attributes set. Agents that walk or fly observe none of them.

        Args:
            builder_pose: The human builder's pose when the Architect spoke, as in `agentPos`.
            last_edits: The builder's edits in the previous turn, in the order they were made.
            question_choices: If the instruction is unclear, the questions to choose from.
            question_asked: The index in `question_choices` of the question that a person asked.
        """
        with blaming("last_edits"):
            edits = tuple(map(as_block, last_edits))
        choices = tuple(" ".join(str(each).split()) for each in question_choices)
        checked_text("question_choices", "\n".join(choices), MAX_DIALOG_CHARACTERS)
        if len(choices) > MAX_QUESTIONS or not all(choices):
            raise InputError(
                f"question_choices may have at most {MAX_QUESTIONS:,} questions, and none may be "
                "empty"
            )
        if question_asked not in (range(len(choices)) if choices else [None]):
            raise InputError(
                f"question_asked is {show(question_asked)}, but must be the index of one of the "
                f"{len(choices)} question_choices"
            )
        pose = None if builder_pose is None else _pose(builder_pose)
        task = object.__new__(Task)
        vars(task).update(
            vars(self),
            builder_pose=pose,
            last_edits=edits,
            question_choices=choices,
            question_asked=None if question_asked is None else int(question_asked),
        )
        return task

    @property
    def weight(self) -> int:
        """The number of required edits. Recolouring a cell counts as two."""
        changed = self.start != self.target
        return int(np.count_nonzero(self.start[changed]) + np.count_nonzero(self.target[changed]))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Task is immutable. Make a new one with a different {name}")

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
    context = {name: fields[name] for name in CONTEXT if name in fields}
    task = Task(**{name: value for name, value in fields.items() if name not in context})
    return task.with_context(**context) if context else task


def _pose(given: Sequence[float]) -> tuple[float, ...]:
    try:
        pose = np.array(given, float)
    except (TypeError, ValueError):
        pose = np.empty(0)
    if pose.shape != (len(POSE_LOW),) or not ((pose >= POSE_LOW) & (pose <= POSE_HIGH)).all():
        raise InputError(
            f"builder_pose is {show(given)}, but must be [x, y, z, pitch, yaw], from "
            f"{list(POSE_LOW)} to {list(POSE_HIGH)}"
        )
    return tuple(pose.tolist())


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
        raise InputError(
            f"{name} is not valid Unicode: remove the lone surrogate at position {error.start}"
        ) from None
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
    builder_pose: list[float] | None = None
    last_edits: list[Any] = []
    question_choices: list[str] = []
    question_asked: int | None = None

    @classmethod
    def of(cls, task: Task) -> Self:
        """Return a task's record, without the fields that equal their defaults."""
        return cls(
            id=task.id,
            dialog=task.dialog,
            instruction=None if task.instruction == task.dialog else task.instruction,
            start=to_blocks(task.start),
            target=to_blocks(task.target),
            group=None if task.group == task.id else task.group,
            split=task.split,
            builder_pose=None if task.builder_pose is None else list(task.builder_pose),
            last_edits=list(task.last_edits),
            question_choices=list(task.question_choices),
            question_asked=task.question_asked,
        )

    def to_task(self) -> Task:
        """Return the task, or raise `InputError`."""
        with blaming("start"):
            start = to_grid(self.start or [])
        with blaming("target"):
            target = to_grid(self.target)
        task = Task(
            dialog=self.dialog if isinstance(self.dialog, str) else "\n".join(self.dialog),
            start=start,
            target=target,
            instruction=self.instruction,
            id=None if self.id is None else str(self.id),
            group=None if self.group is None else str(self.group),
            split=self.split,
        )
        context = {name: getattr(self, name) for name in CONTEXT}
        is_plain = all(value in (None, []) for value in context.values())
        return task if is_plain else task.with_context(**context)
