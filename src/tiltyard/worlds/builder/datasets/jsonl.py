"""Tiltyard's own task files: one JSON object on each line."""

import difflib
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import msgspec

from tiltyard.core.archives import FileTree
from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import MEGABYTE, StrPath, blaming
from tiltyard.core.records import convert, fold_key
from tiltyard.worlds.builder.task import CONTEXT, MAX_TASKS, Task, TaskRecord

MAX_LINE_CHARACTERS = MEGABYTE

_TOO_MANY_LINES = f"a file may have {MAX_TASKS:,} lines. Split it"
_EXAMPLE = '{"id": "a", "dialog": "...", "start": [], "target": [[0, -1, 0, "red"]]}'


def save_tasks(tasks: Iterable[Task], path: StrPath) -> None:
    """Write tasks as JSON Lines, which `load_tasks` reads back."""
    records = [TaskRecord.of(task) for task in tasks]
    Path(path).write_bytes(msgspec.json.Encoder().encode_lines(records))


def read_tree(tree: FileTree) -> Iterator[Task]:
    """Yield the tasks of every `.jsonl` file, in the order of their names."""
    for name in tree:
        if name.lower().endswith(".jsonl"):
            with tree.open(name) as stream:
                yield from read_stream(stream)


def read_stream(stream: IO[bytes]) -> Iterator[Task]:
    """Yield the tasks of one file."""
    _refuse_too_many_lines(stream)
    with io.TextIOWrapper(stream, "utf-8-sig") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            with blaming(f"line {number}"):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(f"longer than {MAX_LINE_CHARACTERS:,} characters")
                if number > MAX_TASKS:
                    raise InputError(_TOO_MANY_LINES)
                task = _task(line) if line.strip() else None
            if task:
                yield task


def _refuse_too_many_lines(stream: IO[bytes]) -> None:
    """Count first, since parsing a million tasks takes minutes."""
    if not stream.seekable():
        return
    feeds = returns = 0
    while chunk := stream.read(MEGABYTE):
        feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
        if max(feeds, returns) > MAX_TASKS:
            raise InputError(_TOO_MANY_LINES)
    stream.seek(0)


def _task(line: str) -> Task:
    try:
        data = json.loads(line.rstrip())
    except ValueError as error:
        cause = str(error).replace("line 1 column", "at column")
        raise InputError(
            f"not valid JSON ({cause}) in {show(line.strip())}. "
            f"Write each task whole on one line, as {_EXAMPLE}"
        ) from None
    if not isinstance(data, dict):
        raise InputError(f"{show(data)} is not a task. Write one on each line, as {_EXAMPLE}")
    # Users keep notes of their own beside a task, but a misspelt key must not pass as one.
    keys, known = set(map(fold_key, data)), TaskRecord.__struct_fields__
    absent = [key for key in known if key not in keys and key not in CONTEXT]
    for key in sorted(keys.difference(known)):
        if "start" in absent or difflib.get_close_matches(key, absent, cutoff=0.8):
            raise InputError(
                f"{unknown('key', key, known)}. Extra keys are allowed only if the task has "
                "`start`, and they do not look like a misspelling"
            )
    return convert(data, TaskRecord).to_task()
