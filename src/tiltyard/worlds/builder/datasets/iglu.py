"""The IGLU datasets: single-turn instructions, and multi-turn dialogs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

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


def read_single_turn(tree: FileTree) -> Iterator[Task]:
    """Yield the clear instructions from which a second person rebuilt the author's change."""
    read_start = cache(partial(_read_grid, tree))
    for index in tree.find(SINGLE_TURN_INDEX):
        root = index[: -len(SINGLE_TURN_INDEX)]
        seen = set()
        for line, row in read_table(tree, index, _SINGLE_TURN_COLUMNS):
            place = f"{tree.path}/{index}: line {line}"
            with blaming(place):
                is_clear = _flag(row, "IsInstructionClear")
                game = _field(row, "GameId", r"CQ-game-(\d+)", "CQ-game-12")[1]
                path = _field(
                    row, "InitializedWorldPath", r".+/([^/]+)/[^/]+", "FOLDER/1-c2/step-4"
                )
            session = path[1]
            authored = f"{root}{_TARGETS}/actionHit/game-{game}/game-{game}-step-action"
            rebuilt = f"{root}{_TARGETS}/cq-game-{game}/step-{session}"
            if not is_clear or game in seen or authored not in tree or rebuilt not in tree:
                continue
            seen.add(game)
            start, target = read_start(root + path[0]), _read_grid(tree, authored)
            if (start == target).all() or (target != _read_grid(tree, rebuilt)).any():
                continue
            structure = session.rpartition("-")[2]
            with blaming(place):
                task = Task(
                    id=f"CQ-game-{game}",
                    dialog=_utterance(ARCHITECT, row["InputInstruction"]),
                    start=start,
                    target=target,
                    group=structure,
                    split=_SPLITS.get(structure, "train"),
                )
            yield task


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
        if strangers := {block[3] for block in blocks}.difference(_COLOURS):
            raise InputError(f"the block id {min(strangers)} is none of IGLU's: {sorted(_COLOURS)}")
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
