"""An organiser's file of trajectories."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MEGABYTE, StrPath, blaming, read_task_text
from tiltyard.core.records import fold_key
from tiltyard.worlds.trifinger.skills import Skill
from tiltyard.worlds.trifinger.trajectories import Trajectory, checked_trajectory, parse_json

MAX_FILE_BYTES = 16 * MEGABYTE


class Task(NamedTuple):
    """A trajectory with a name."""

    id: str
    trajectory: Trajectory


def load_tasks(path: StrPath, skill: Skill) -> list[Task]:
    """Read a file of at most 16 MB.

    A `.jsonl` file has one trajectory on each line. A `.json` file has one, a list of them, or an
    object that names each. A trajectory may also be a string of JSON, or `{"goal": trajectory}`.
    """
    path = Path(path).expanduser()
    with blaming(path):
        suffix = path.suffix.lower()
        if suffix not in (".json", ".jsonl") and path.exists():
            raise InputError("trajectories must be in a .json or a .jsonl file")
        text = read_task_text(path, MAX_FILE_BYTES)
        tasks: list[Task] = []
        for place, name, entry in _lines(text) if suffix == ".jsonl" else _entries(text):
            with blaming(place):
                trajectory = checked_trajectory(_unwrapped(entry), skill)
            tasks.append(Task(name or f"trajectory-{len(tasks):02}", trajectory))
        if not tasks:
            raise InputError("holds no trajectory")
        return tasks


def _lines(text: str) -> Iterator[tuple[str, str | None, Any]]:
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip():
            with blaming(f"line {number}"):
                entry = parse_json(line)
            yield f"line {number}", None, entry


def _entries(text: str) -> Iterator[tuple[str, str | None, Any]]:
    content = _unwrapped(parse_json(text))
    match content:
        case dict():
            yield from ((show(name), name, entry) for name, entry in content.items())
        case [[int() | float(), *_], *_] | str() | int() | float() | None:
            yield "the trajectory", None, content
        case _:
            yield from ((f"entry {index}", None, entry) for index, entry in enumerate(content))


def _may_be_trajectory(value: Any) -> bool:
    return isinstance(value, list | dict) or str(value).lstrip().startswith("[")


def _unwrapped(entry: Any) -> Any:
    """Return the trajectory of a challenge package's `goal.json`, or else the entry as it is."""
    if isinstance(entry, dict):
        nested = [key for key, value in entry.items() if _may_be_trajectory(value)]
        if list(map(fold_key, nested)) == ["goal"]:
            return entry[nested[0]]
    return entry
