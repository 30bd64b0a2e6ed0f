"""The Minecraft Dialogue Corpus, cut into the Builder's turns."""

import re
from collections.abc import Iterator
from itertools import groupby

import msgspec
import numpy as np

from tiltyard.core.archives import FileTree
from tiltyard.core.files import blaming
from tiltyard.worlds.builder.datasets.formats import read_json
from tiltyard.worlds.builder.engine.layout import SHAPE, Cell, Grid
from tiltyard.worlds.builder.engine.physics import in_zone
from tiltyard.worlds.builder.grids import Block, edits_between, to_grid
from tiltyard.worlds.builder.task import POSE_HIGH, POSE_LOW, Task

SESSION_FILE = "postprocessed-observations.json"

_Y_OFFSET = 2
_EYE_HEIGHT = 1.62


class _Coordinates(msgspec.Struct, rename="upper"):
    x: int
    y: int
    z: int


class _Block(msgspec.Struct, rename="pascal"):
    absolute_coordinates: _Coordinates
    type: str


class _Position(msgspec.Struct, rename="pascal"):
    x: float
    y: float
    z: float
    yaw: float
    pitch: float


class _Moment(msgspec.Struct, rename="pascal"):
    chat_history: list[str]
    blocks_in_grid: list[_Block]
    builder_position: _Position | None = None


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
    last_edits: list[Block] = []
    run: list[_Moment] = []
    for chat, alike in groupby(_without_dropouts(moments), key=lambda moment: moment.chat_history):
        before, run = run[-1:], list(alike)
        target = _grid(run[-1].blocks_in_grid)
        if (target == start).all():
            continue
        turn += 1
        # A snapshot in which building has begun would show where the builder has gone for that.
        is_early = not before or (_grid(run[0].blocks_in_grid) == start).all()
        task = Task(
            id=f"{session}/turn-{turn}",
            dialog="\n".join(chat),
            instruction="\n".join(chat[answered:]),
            start=start,
            target=target,
            group=group,
            split=split,
        )
        position = (run if is_early else before)[0].builder_position
        pose = _pose(position) if position else None
        yield task.with_context(builder_pose=pose, last_edits=last_edits)
        last_edits = _in_order(edits_between(start, target), run)
        start, answered = target, len(chat)


def _pose(at: _Position) -> list[float]:
    """Minecraft measures from a cell's corner to the feet, and yaw from the south."""
    eye = at.x - 0.5, at.y + _EYE_HEIGHT - _Y_OFFSET - 0.5, at.z - 0.5
    pose = np.clip([*eye, -at.pitch, (at.yaw + 180) % 360], POSE_LOW, POSE_HIGH)
    return [round(each, 2) for each in pose.tolist()]


def _in_order(edits: list[Block], run: list[_Moment]) -> list[Block]:
    """Sort a turn's edits by the last snapshot in which each cell changed."""
    changed: dict[Cell, int] = {}
    standing: set[tuple[Cell, str]] = set()
    for time, moment in enumerate(run):
        before, standing = standing, {(_cell(each), each.type) for each in moment.blocks_in_grid}
        changed |= {cell: time for cell, _ in before ^ standing}
    return sorted(edits, key=lambda edit: changed.get(edit[:3], 0))


def _cell(block: _Block) -> Cell:
    at = block.absolute_coordinates
    return at.x, at.y - _Y_OFFSET, at.z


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
    return to_grid(
        (*cell, block.type.removeprefix("cwc_minecraft_").removesuffix("_rn"))
        for block in blocks
        if in_zone(*(cell := _cell(block)))
    )
