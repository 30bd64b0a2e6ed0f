"""A task for someone else's environment: a seed, reset options, or both."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from tiltyard.core.records import convert
from tiltyard.core.task_files import read_tasks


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
    return read_tasks(path, split, _task, 'A task is a seed, or as in {"options": {"level": 2}}')


def _task(entry: object, default_id: str) -> Task:
    task = convert(entry if isinstance(entry, dict) else {"seed": entry}, Task)
    return msgspec.structs.replace(task, id=default_id if task.id == "" else str(task.id))
