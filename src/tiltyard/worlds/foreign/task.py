"""A task for someone else's environment: a seed, reset options, or both."""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.core.files import MAX_TASK_LINES, MEGABYTE, blaming, read_task_text
from tiltyard.core.records import convert, require_json

MAX_FILE_BYTES = 256 * MEGABYTE
_NUMBER_SEPARATORS = str.maketrans(",;", "  ")


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What `reset` gets. Without a seed of its own, each episode gets one from the run's."""

    id: str | int = ""
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**63 - 1)] | None = None
    options: dict[str, Any] | None = None
    group: str | int | None = None
    weight: Annotated[float, msgspec.Meta(ge=0, le=1e12)] = 1.0
    split: str | None = None


def load_tasks(path: Path, split: str | None) -> list[Task]:
    """Read a JSON list, or a file with JSON on each line, of seeds or of tasks."""
    with blaming(path):
        tasks: list[Task] = []
        for place, entry in _entries(read_task_text(path, MAX_FILE_BYTES)):
            with blaming(place):
                tasks.append(_task(entry, len(tasks)))
        chosen = [task for task in tasks if not split or (task.split or "").lower() == split]
        if not chosen:
            raise InputError("holds no task" + f' with "split": "{split}"' * bool(split))
        return chosen


def _entries(text: str) -> list[tuple[str, object]]:
    if text.lstrip().startswith("["):
        if len(listed := _parse(text)) > MAX_TASK_LINES:
            raise InputError(f"a file may have {MAX_TASK_LINES:,} tasks. Split it")
        return [(f"entry {number}", each) for number, each in enumerate(listed, 1)]
    entries: list[tuple[str, object]] = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.translate(_NUMBER_SEPARATORS).strip():
            with blaming(f"line {number}"):
                entries.append((f"line {number}", _parse(line.strip().rstrip(",;"))))
    return entries


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(
            f'not JSON ({error}). A task is a seed, or as in {{"options": {{"level": 2}}}}'
        ) from None


def _task(entry: object, index: int) -> Task:
    require_json(entry)
    task = convert(entry if isinstance(entry, dict) else {"seed": entry}, Task)
    return msgspec.structs.replace(task, id=f"task-{index}" if task.id == "" else str(task.id))
