"""Describes a clause's candidates in numbers that hold for any colour, count and direction."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tiltyard.worlds.builder.follower.candidates import (
    BORDER,
    CENTRE,
    CORNERS,
    FORMS,
    GROUND,
    KINDS,
    MIDLINES,
    Candidate,
    Scene,
)
from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    LAYERS,
    LEVEL,
    PLANES,
    SIZE,
    SOUTH,
    UP,
    Cells,
    around,
    as_bits,
    cells_of,
    furthest,
    moved,
    slices,
    union,
)
from tiltyard.worlds.builder.follower.reading import Clause

Table = NDArray[np.float32]


def describe(clause: Clause, scene: Scene, candidates: Sequence[Candidate]) -> Table:
    """Return a row of numbers from 0 to 1 for each candidate."""
    cells, kinds, anchors, forms, offsets, growths, lengths = zip(*candidates, strict=True)
    ways = [LEVEL[way] for way in clause.ways]
    extremes = [LEVEL[way] for way in clause.extremes]
    traits = as_bits(_traits(clause, scene, ways, extremes)).T.astype(np.float32)
    (size, of_cells), (anchor_size, of_anchor) = _means(cells, traits), _means(anchors, traits)
    offset, growth, length = np.array(offsets), np.array(growths), np.array(lengths)

    columns = [offset == growth, size == length * anchor_size, np.minimum(size / 12, 1)]
    columns += [np.full(len(size), clause.verb == verb) for verb in ("add", "remove", "replace")]
    for step in (offset, growth):
        columns += [step == 0, step == UP, step == DOWN, np.isin(step, LEVEL)]
        columns += [np.isin(step, named) for named in (ways[:1], ways[1:], extremes)]
        columns += [np.isin(-step, ways), abs(step) == EAST]
    numbers = clause.numbers
    for count in (size, length, anchor_size):
        columns += [count == 1, count == 2, count == 3, count == 4, count > 4]
        columns += [np.isin(count, named) for named in (numbers[:1], numbers[1:], numbers[-1:])]
    columns += [size + anchor_size == sum(numbers[:1]), size == np.prod(numbers[:2])]
    kind = np.eye(len(KINDS))[list(map(KINDS.index, kinds))]
    form = np.eye(len(FORMS))[list(map(FORMS.index, forms))]
    return np.hstack([np.transpose(columns), kind, form, of_cells, of_anchor], dtype=np.float32)


def _means(sets: Sequence[Cells], traits: Table) -> tuple[NDArray[np.intp], Table]:
    """Return the size of each set, and the share of its cells that has each trait."""
    rows, cells = np.divmod(np.flatnonzero(as_bits(sets)), SIZE)
    sizes = np.bincount(rows, minlength=len(sets))
    totals = np.vstack([traits[:1] * 0, traits[cells].cumsum(axis=0)])
    ends = sizes.cumsum()
    return sizes, (totals[ends] - totals[ends - sizes]) / sizes.clip(1).astype(np.float32)[:, None]


def _traits(clause: Clause, scene: Scene, ways: list[int], extremes: list[int]) -> list[Cells]:
    """Return the sets of cells that a clause may single out."""
    blocks, named = scene.blocks(), scene.blocks(*clause.others)
    first, last = (
        union(cells_of(scene.grid == colour) for colour in colours)
        for colours in (clause.others[:1], clause.others[1:])
    )
    own = cells_of(scene.grid == clause.colour) & blocks
    traits = [blocks, first, last, own, scene.placed, scene.emptied, *LAYERS[:3]]
    traits += [furthest(scene.placed, UP), _last_end(scene.placed, blocks), CORNERS, CENTRE]
    traits += [BORDER, MIDLINES, moved(blocks, UP) | GROUND, moved(blocks, DOWN)]
    traits += [moved(named, UP), moved(named, DOWN), around(named, LEVEL), around(blocks, LEVEL)]
    traits += [around(last), around(own), around(scene.placed), _between(blocks), _between(named)]
    for group in (named, blocks):
        traits += [_plane_of(furthest(group, way), way) for way in (UP, DOWN)]
        traits += [_outermost(group, each) for each in (extremes, ways, ways[-1:])]
        traits += [union(furthest(group, way) for way in LEVEL), _middle(group)]
    traits += [_outermost(furthest(named, UP), extremes), furthest(_outermost(named, extremes), UP)]
    sides = [PLANES[way][0] for way in (ways + extremes)]
    traits += [union(sides[:1]), union(sides[1:]), union(PLANES[-way][0] for way in ways)]
    return traits


def _plane_of(cells: Cells, way: int) -> Cells:
    return union(plane for plane in PLANES[way] if plane & cells)


def _outermost(cells: Cells, ways: list[int]) -> Cells:
    """Return the cells furthest in all the directions, or in either of two opposite ones."""
    if any(-way in ways for way in ways):
        return union(furthest(cells, way) for way in ways)
    for way in ways:
        cells = furthest(cells, way)
    return cells if ways else 0


def _between(blocks: Cells) -> Cells:
    return union(moved(blocks, way) & moved(blocks, -way) for way in (EAST, SOUTH))


def _middle(blocks: Cells) -> Cells:
    """Return the upright planes that cut a structure in halves."""
    planes = 0
    for way in (EAST, SOUTH):
        held = [index for index, plane in enumerate(PLANES[way]) if plane & blocks]
        if len(slices(blocks, way)) > 1:
            planes |= PLANES[way][(held[0] + held[-1]) // 2]
    return planes


def _last_end(placed: Cells, blocks: Cells) -> Cells:
    return placed & ~around(blocks & ~placed)
