"""The IGLU datasets: single-turn instructions, and multi-turn dialogs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import msgspec
import numpy as np

from tiltyard.core.archives import FileTree
from tiltyard.core.errors import InputError, show
from tiltyard.core.files import blaming
from tiltyard.worlds.builder.datasets.formats import read_json, read_table
from tiltyard.worlds.builder.engine.layout import SHAPE, Grid
from tiltyard.worlds.builder.grids import to_grid
from tiltyard.worlds.builder.task import ARCHITECT, BUILDER, Task

SINGLE_TURN_INDEX = "clarifying_questions_train.csv"
MULTI_TURN_INDEX = "dialogs.csv"

_SINGLE_TURN_COLUMNS = ("GameId", "InitializedWorldPath", "InputInstruction", "IsInstructionClear")
_QUESTION_BANK = "question_bank.csv"
_MULTI_TURN_COLUMNS = (
    *("PartitionKey", "structureId", "StepId", "IsHITQualified"),
    *("instruction", "Answer4ClarifyingQuestion", "ClarifyingQuestion"),
)
_TARGETS = "target_world_states/builder-data"
_Y_OFFSET = 64
# Two families of Minecraft's block ids occur, even in one file.
_COLOURS = {57: 1, 86: 1, 59: 2, 88: 2, 60: 3, 91: 3, 47: 4, 89: 4, 56: 5, 90: 5, 50: 6, 87: 6}
# IGLU has no official split. Tasks of one structure are alike, so they stay together.
_SPLITS = {
    **dict.fromkeys(("c18", "c33", "c36", "c71", "c73", "c75", "c118", "c126"), "test"),
    **dict.fromkeys(("c59", "c69", "c72", "c78", "c120"), "val"),
}
_FLAGS = dict.fromkeys(("yes", "true", "1"), True) | dict.fromkeys(("no", "false", "0"), False)

_Row = dict[str, str]


class _Blocks(msgspec.Struct):
    blocks: list[tuple[int, int, int, int]]


class _WorldFile(msgspec.Struct, rename="camel"):
    world_ending_state: _Blocks


class _Game(NamedTuple):
    """A checked row of the single-turn index, which lies in the folder `root`."""

    root: str
    place: str
    row: _Row
    number: str
    session: str
    is_clear: bool
    read_start: Callable[[], Grid]

    def task(self, target: Grid) -> Task:
        structure, start = self.session.rpartition("-")[2], self.read_start()
        with blaming(self.place):
            return Task(
                id=f"CQ-game-{self.number}",
                dialog=_utterance(ARCHITECT, self.row["InputInstruction"]),
                start=start,
                target=target,
                group=structure,
                split=_SPLITS.get(structure, "train"),
            )


def read_single_turn(tree: FileTree) -> Iterator[Task]:
    """Yield the clear instructions from which a second person rebuilt the author's change."""
    seen = set()
    for game in _games(tree, ()):
        targets = game.root + _TARGETS
        authored = f"{targets}/actionHit/game-{game.number}/game-{game.number}-step-action"
        rebuilt = f"{targets}/cq-game-{game.number}/step-{game.session}"
        if not game.is_clear or authored in seen or authored not in tree or rebuilt not in tree:
            continue
        seen.add(authored)
        start, target = game.read_start(), _read_grid(tree, authored)
        if (start != target).any() and (target == _read_grid(tree, rebuilt)).all():
            yield game.task(target)


def read_questions(tree: FileTree) -> Iterator[Task]:
    """Yield every single-turn instruction, with no target, and the question if it is unclear."""
    read_bank, seen = cache(partial(_read_bank, tree)), set()
    for game in _games(tree, ("qrel", "qbank")):
        if (game.root, game.number) in seen:
            continue
        seen.add((game.root, game.number))
        task = game.task(game.read_start())
        if not game.is_clear:
            bank, asked = read_bank(game.root), game.row["qrel"]
            # Some of the listed ids are not in the published bank.
            ids = [name for name in re.findall(r"\w+", game.row["qbank"]) if name in bank]
            with blaming(game.place):
                if asked not in ids:
                    raise InputError(
                        f"qrel is {show(asked)}, which qbank or {_QUESTION_BANK} lacks"
                    )
                choices = [bank[name] for name in ids]
                task = task.with_context(question_choices=choices, question_asked=ids.index(asked))
        yield task


def _read_bank(tree: FileTree, root: str) -> dict[str, str]:
    if root + _QUESTION_BANK not in tree:
        raise InputError(f"{tree.path}: {_QUESTION_BANK} must be next to {SINGLE_TURN_INDEX}")
    rows = read_table(tree, root + _QUESTION_BANK, ("qrel", "ClarifyingQuestion"))
    return {row["qrel"]: row["ClarifyingQuestion"] for _, row in rows}


def _games(tree: FileTree, more_columns: tuple[str, ...]) -> Iterator[_Game]:
    read_start = cache(partial(_read_grid, tree))
    for index in tree.find(SINGLE_TURN_INDEX):
        root = index[: -len(SINGLE_TURN_INDEX)]
        for line, row in read_table(tree, index, _SINGLE_TURN_COLUMNS + more_columns):
            place = f"{tree.path}/{index}: line {line}"
            with blaming(place):
                is_clear = _flag(row, "IsInstructionClear")
                game = _field(row, "GameId", r"CQ-game-(\d+)", "CQ-game-12")[1]
                path = _field(
                    row, "InitializedWorldPath", r".+/([^/]+)/[^/]+", "FOLDER/1-c2/step-4"
                )
            yield _Game(
                root, place, row, game, path[1], is_clear, partial(read_start, root + path[0])
            )


def read_multi_turn(tree: FileTree) -> Iterator[Task]:
    """Yield one task for each turn of each session, with the turns before it as context."""
    for index in tree.find(MULTI_TURN_INDEX):
        sessions: dict[str, dict[int, _Row]] = defaultdict(dict)
        for line, row in read_table(tree, index, _MULTI_TURN_COLUMNS):
            with blaming(f"{tree.path}/{index}: line {line}"):
                step = int(_field(row, "StepId", r"(\d{1,9})(\.0+)?", "3")[1])
                if not row["IsHITQualified"] or _flag(row, "IsHITQualified"):
                    sessions[row["PartitionKey"]].setdefault(step, row)
        for session, rows in sessions.items():
            folder = f"{index[: -len(MULTI_TURN_INDEX)]}builder-data/{session}"
            yield from _turns(tree, folder, dict(sorted(rows.items())))


def _turns(tree: FileTree, folder: str, rows: dict[int, _Row]) -> Iterator[Task]:
    context: list[str] = []
    turn: list[str] = []
    start = np.zeros(SHAPE, np.int8)
    for step, row in rows.items():
        if step % 2:
            if text := row["instruction"] or row["Answer4ClarifyingQuestion"]:
                turn.append(_utterance(ARCHITECT, text))
            continue
        if row["ClarifyingQuestion"]:
            turn.append(_utterance(BUILDER, row["ClarifyingQuestion"]))
            continue
        if f"{folder}/step-{step}" not in tree:
            return
        target = _read_grid(tree, f"{folder}/step-{step}")
        if not turn or not target.any():
            continue
        context += turn
        with blaming(f"{tree.path}/{folder}"):
            task = Task(
                id=f"{row['PartitionKey']}/step-{step}",
                dialog="\n".join(context),
                instruction="\n".join(turn),
                start=start,
                target=target,
                group=row["structureId"].lower(),
                split=_SPLITS.get(row["structureId"].lower(), "train"),
            )
        yield task
        start, turn = target, []


def _read_grid(tree: FileTree, name: str) -> Grid:
    blocks = read_json(tree, name, _WorldFile).world_ending_state.blocks
    with blaming(f"{tree.path}/{name}"):
        if unknown_ids := {block[3] for block in blocks}.difference(_COLOURS):
            raise InputError(
                f"the block id {min(unknown_ids)} is not one of IGLU's: {sorted(_COLOURS)}"
            )
        return to_grid((x, y - _Y_OFFSET, z, _COLOURS[kind]) for x, y, z, kind in blocks)


def _utterance(speaker: str, text: str) -> str:
    return speaker + re.sub(r"\$+", "\n", text)  # The dataset writes line breaks as $.


def _flag(row: _Row, column: str) -> bool:
    return _FLAGS[_field(row, column, "|".join(_FLAGS), "Yes or No")[0].lower()]


def _field(row: _Row, column: str, pattern: str, example: str) -> re.Match[str]:
    match = re.fullmatch(pattern, row[column].replace("\\", "/"), re.IGNORECASE)
    if not match:
        raise InputError(f"{column} is {show(row[column])}, but should look like {example}")
    return match
