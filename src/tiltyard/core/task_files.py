"""Reads tasks from a JSON list, or from a file with JSON on each line."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import MAX_TASK_LINES, MEGABYTE, blaming, read_task_text
from tiltyard.core.records import fold_key, require_json

TaskT = TypeVar("TaskT")

MAX_FILE_BYTES = 256 * MEGABYTE
_SEPARATORS = str.maketrans(",;", "  ")


def read_tasks(
    path: Path, split: str | None, make: Callable[[Any, str], TaskT], advice: str
) -> list[TaskT]:
    """Return the tasks of a file, or those whose key `split` has that value.

    Args:
        path: The file.
        split: The split's name in lower case, or None for all tasks.
        make: Makes a task from an entry, and the id that it gets if it has none.
        advice: Says what an entry looks like. It is added to the error for invalid JSON.
    """
    with blaming(path):
        tasks = []
        for index, (place, entry) in enumerate(_entries(path, advice)):
            with blaming(place):
                require_json(entry)
                task = make(entry, f"task-{index}")
            if not split or _split_of(entry) == split:
                tasks.append(task)
        if not tasks:
            raise InputError("holds no task" + f' with "split": "{split}"' * bool(split))
        return tasks


def fields_of(entry: object, names: tuple[str, ...], default_id: str) -> dict[str, Any]:
    """Return an entry as the fields of a record with those names."""
    if not isinstance(entry, dict):
        raise InputError(f"{show(entry)} is not a task. Write an object with: {', '.join(names)}")
    by_folded = {fold_key(name): name for name in names}
    fields = {by_folded.get(fold_key(key), key): value for key, value in entry.items()}
    if len(fields) < len(entry):
        raise InputError(f"one of the keys {show(list(entry))} is given twice. Keep one")
    for key in fields:
        if key not in names and fold_key(key) != "split":
            raise InputError(unknown("key", key, names))
    given = fields.get("id", "")
    fields["id"] = default_id if given == "" else str(given) if type(given) is int else given
    return {name: fields[name] for name in names if name in fields}


def _split_of(entry: object) -> str | None:
    items = entry.items() if isinstance(entry, dict) else ()
    return next((str(value).lower() for key, value in items if fold_key(key) == "split"), None)


def _entries(path: Path, advice: str) -> Iterator[tuple[str, object]]:
    text = read_task_text(path, MAX_FILE_BYTES)
    if text.lstrip().startswith("["):
        if len(listed := _parse(text, advice)) > MAX_TASK_LINES:
            raise InputError(f"a file may have {MAX_TASK_LINES:,} tasks. Split it")
        yield from ((f"entry {number}", each) for number, each in enumerate(listed, 1))
        return
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.translate(_SEPARATORS).strip():
            with blaming(f"line {number}"):
                entry = _parse(line.strip().rstrip(",;"), advice)
            yield f"line {number}", entry


def _parse(text: str, advice: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"not JSON ({error}). {advice}") from None
