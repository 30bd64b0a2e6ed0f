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
    """Read tasks from a folder, a zip file or a JSON Lines file.

    Args:
        path: IGLU's single-turn or multi-turn dataset, the Minecraft Dialogue Corpus, or your own
            tasks in JSON Lines.
        split: Keep only the tasks of this split: `train`, `val` or `test`.

    Raises:
        InputError: The data is invalid. The message names the file and the cause.
    """
    return _load(path, split, _LAYOUTS)


def load_questions(path: StrPath, split: str | None = None) -> list[Task]:
    """Read tasks for the track `iglu-clarify`. The arguments are those of `load_tasks`.

    From IGLU's single-turn dataset, it reads every instruction. The unclear ones have
    `question_choices` and `question_asked`. Each task's target equals its start.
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
            raise InputError(f"{count} tasks have the id {name!r}. Give each a unique id")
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
