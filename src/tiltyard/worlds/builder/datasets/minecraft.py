"""The Minecraft Dialogue Corpus, cut into the Builder's turns."""

import re
from collections.abc import Iterator
from itertools import groupby

import msgspec
import numpy as np

from tiltyard.core.archives import FileTree
from tiltyard.core.files import blaming
from tiltyard.worlds.builder.datasets.formats import read_json
from tiltyard.worlds.builder.engine.layout import SHAPE, Grid
from tiltyard.worlds.builder.engine.physics import in_zone
from tiltyard.worlds.builder.grids import to_grid
from tiltyard.worlds.builder.task import Task

SESSION_FILE = "postprocessed-observations.json"

_Y_OFFSET = 2


class _Coordinates(msgspec.Struct, rename="upper"):
    x: int
    y: int
    z: int


class _Block(msgspec.Struct, rename="pascal"):
    absolute_coordinates: _Coordinates
    type: str


class _Moment(msgspec.Struct, rename="pascal"):
    chat_history: list[str]
    blocks_in_grid: list[_Block]


class _Session(msgspec.Struct, rename="pascal"):
    world_states: list[_Moment]


def read_corpus(tree: FileTree) -> Iterator[Task]:
    """Yield a task for each run of building, between two utterances, that changes the grid."""
    sessions = tree.find(SESSION_FILE)
    splits = {
        structure: split
        for name in (tree.find("splits.json") if sessions else ())
        for split, structures in read_json(tree, name, dict[str, list[str]]).items()
        for structure in structures
    }
    for name in sessions:
        session = (tree.path.absolute() / name).parent.name
        found = re.search(r"\bC\d+\b", session)
        structure = found[0] if found else session
        moments = read_json(tree, name, _Session).world_states
        with blaming(f"{tree.path}/{name}"):
            tasks = list(_turns(moments, session, structure, splits.get(structure)))
        yield from tasks


def _turns(moments: list[_Moment], session: str, group: str, split: str | None) -> Iterator[Task]:
    start = np.zeros(SHAPE, np.int8)
    answered = turn = 0
    for chat, run in groupby(_without_dropouts(moments), key=lambda moment: moment.chat_history):
        target = _grid(list(run)[-1].blocks_in_grid)
        if (target == start).all():
            continue
        turn += 1
        yield Task(
            id=f"{session}/turn-{turn}",
            dialog="\n".join(chat),
            instruction="\n".join(chat[answered:]),
            start=start,
            target=target,
            group=group,
            split=split,
        )
        start, answered = target, len(chat)


def _without_dropouts(moments: list[_Moment]) -> list[_Moment]:
    """Leave out the snapshots in which the recorder lost every block for a moment.

    A builder takes blocks away one at a time, so a real empty grid never follows a larger one.
    """
    kept: list[_Moment] = []
    for moment in moments:
        if moment.blocks_in_grid or not kept or len(kept[-1].blocks_in_grid) <= 2:
            kept.append(moment)
    return kept


def _grid(blocks: list[_Block]) -> Grid:
    """Return the grid, without the few blocks that people put outside the zone."""
    inside = []
    for block in blocks:
        at = block.absolute_coordinates
        if in_zone(at.x, at.y - _Y_OFFSET, at.z):
            colour = block.type.removeprefix("cwc_minecraft_").removesuffix("_rn")
            inside.append((at.x, at.y - _Y_OFFSET, at.z, colour))
    return to_grid(inside)
