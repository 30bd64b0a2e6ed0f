"""Reads tasks from the public datasets, and from Tiltyard's own JSON Lines."""

import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tiltyard.core.archives import FileTree
from tiltyard.core.errors import InputError, unknown
from tiltyard.core.files import StrPath, blaming
from tiltyard.worlds.builder.datasets import iglu, jsonl, minecraft
from tiltyard.worlds.builder.task import Task

_Layout = Callable[[FileTree], Iterator[Task]]
_LAYOUTS = (iglu.read_single_turn, iglu.read_multi_turn, minecraft.read_corpus, jsonl.read_tree)


def load_tasks(path: StrPath, split: str | None = None) -> list[Task]:
    """Read tasks from a zip, a folder or a JSON Lines file.

    Args:
        path: IGLU's single-turn or multi-turn data, the Minecraft Dialogue Corpus, or JSON Lines.
        split: Keep only the tasks of `train`, `val` or `test`.

    Raises:
        InputError: The data is broken. The message names the file and the cause.
    """
    return _load(path, split, _LAYOUTS)


def load_questions(path: StrPath, split: str | None = None) -> list[Task]:
    """Do as `load_tasks` does, for the track `iglu-clarify`.

    IGLU's single-turn data then gives all its instructions. The unclear ones have
    `question_choices` and `question_asked`, and each target is the same as its start.
    """
    return _load(path, split, (iglu.read_questions, jsonl.read_tree))


def _load(path: StrPath, split: str | None, layouts: Sequence[_Layout]) -> list[Task]:
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder of tasks")
    tasks = _read(path, layouts)
    with blaming(path):
        if not tasks:
            raise InputError("holds no tasks")
        name, count = Counter(task.id for task in tasks).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} tasks have the id {name!r}. Give each its own")
        return tasks if split is None else _select(tasks, split)


def _read(path: Path, layouts: Sequence[_Layout]) -> list[Task]:
    if path.is_dir() or path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
        with FileTree(path) as tree:
            for read in layouts:
                if tasks := list(read(tree)):
                    return tasks
        if layouts is not _LAYOUTS:
            raise InputError(
                f"{path}: holds no questions. Expected IGLU's {iglu.SINGLE_TURN_INDEX}, "
                "or .jsonl files"
            )
        raise InputError(
            f"{path}: holds no tasks. Expected IGLU's {iglu.SINGLE_TURN_INDEX} or "
            f"{iglu.MULTI_TURN_INDEX} with their grids, the Minecraft Dialogue Corpus's "
            f"{minecraft.SESSION_FILE}, or .jsonl files"
        )
    with blaming(path):
        if path.name.lower() in (iglu.SINGLE_TURN_INDEX, iglu.MULTI_TURN_INDEX):
            raise InputError("this is only the index. Give the folder or zip that holds it")
        with path.open("rb") as stream:
            return list(jsonl.read_stream(stream))


def _select(tasks: list[Task], split: str) -> list[Task]:
    splits = dict.fromkeys(task.split for task in tasks if task.split)
    if not splits:
        raise InputError(f"no task has a split. Leave out {split!r}, or give tasks a `split` key")
    if split.lower() not in splits:
        raise InputError(unknown("split", split, splits))
    return [task for task in tasks if task.split == split.lower()]
