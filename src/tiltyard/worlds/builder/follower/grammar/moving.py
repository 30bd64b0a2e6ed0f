"""The verbs that move, copy, exchange, mirror and turn existing blocks."""

from dataclasses import replace

import numpy as np

from tiltyard.worlds.builder.engine.layout import SHAPE, WIDTH
from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    LEVEL,
    SOUTH,
    UP,
    Cells,
    furthest,
    moved,
    union,
)
from tiltyard.worlds.builder.follower.grammar import building, geometry
from tiltyard.worlds.builder.follower.grammar.board import Board, UnclearError
from tiltyard.worlds.builder.follower.grammar.changing import paint, subjects
from tiltyard.worlds.builder.follower.grammar.geometry import (
    VECTORS,
    Points,
    extent,
    long_axis,
    points_of,
    reach,
)
from tiltyard.worlds.builder.follower.grammar.parts import SIDES
from tiltyard.worlds.builder.follower.grammar.sites import Site
from tiltyard.worlds.builder.follower.grammar.syntax import Clause, Reference


def move(clause: Clause, board: Board) -> None:
    """Move or copy the subject, by some steps or to a place."""
    groups, is_copy = subjects(clause, board), clause.verb == "copy"
    cells = union(groups)
    old, colour = points_of(cells), clause.colours[0][0] if clause.colours else 0
    is_counted = bool(clause.by or clause.count)
    towards = [p.anchor for p in clause.sites if p.relation == "toward" and p.anchor and is_counted]
    if clause.sites and not towards and not ("until" in clause.manners and clause.offsets):
        without = Board(board.grid)
        without.paint(0 if is_copy else cells, 0)
        is_own = any(place.anchor and place.anchor.noun == "it" for place in clause.sites)
        without.focus = board.focus
        sites = building.sites(clause, board if is_own else without)
        if not is_copy:
            sites = [min(sites, key=lambda site: geometry.distance(site.cells or cells, cells))]
        moves = [geometry.into_zone(old + _step_to(cells, site)) for site in sites if site.cells]
    elif {"together", "apart"} & clause.manners and len(groups) > 1 and not clause.offsets:
        steps = (clause.by or clause.count or 1) * (1 if "together" in clause.manners else -1)
        old, middle = np.vstack([points_of(group) for group in groups]), _foot(cells)
        moves = [np.vstack([points_of(g) + steps * np.sign(middle - _foot(g)) for g in groups])]
    elif towards:
        gap = (_foot(union(board.find(towards[0]))) - _foot(cells)) * [0, 1, 1]
        moves = [old + np.sign(gap) * (abs(gap) == abs(gap).max()) * (clause.by or clause.count)]
    else:
        moves = [old + _displacement(clause, cells, board)]
    if not moves:
        raise UnclearError
    _carry(0 if is_copy else cells, np.vstack([old] * len(moves)), np.vstack(moves), board, colour)


def _step_to(cells: Cells, site: Site) -> Points:
    """Return the shift that sets some blocks down at a site."""
    face = furthest(cells, -site.way) if site.way else cells
    floor = furthest(site.cells, DOWN)
    if site.anchor:
        return np.asarray(_foot(floor) - _foot(face))
    goals = points_of(floor) - _foot(face)
    return np.asarray(goals[np.abs(goals).sum(axis=1).argmin()])


def _displacement(clause: Clause, cells: Cells, board: Board) -> Points:
    offsets = dict(clause.offsets) or ({UP: 0} if "aloft" in clause.manners else {})
    if not offsets:
        raise UnclearError
    step = np.zeros(3, int)
    for way, steps in offsets.items():
        if "until" in clause.manners and not steps:
            room, ahead = board.free | cells, cells
            while (
                ahead := moved(ahead, way)
            ).bit_count() == cells.bit_count() and not ahead & ~room:
                steps += 1
        usual = extent(cells, way) if clause.verb == "copy" else 1
        step += VECTORS[way] * (steps or clause.by or clause.count or usual)
    return step


def swap(clause: Clause, board: Board) -> None:
    """Exchange the colours or the places of two things."""
    subject = clause.subject or Reference("it")
    if clause.colours and not clause.partner:
        paint(clause, board)
        return
    if clause.partner:
        pair = [union(board.find(one, True)) for one in (subject, clause.partner)]
    elif subject.also:
        pair = [union(board.find(replace(subject, also=None), True))]
        pair = [pair[0], union(board.find(subject.also, True))]
        if subject.also.whole:
            pair[0] = union(board.find(subject, True)) & ~pair[1]
    elif len(subject.colours) == 2:
        pair = [union(board.find(replace(subject, colours=[c]), True)) for c in subject.colours]
        clause.manners |= {"colour"} if subject.noun in ("", "block") else set()
    else:
        pair = board.find(subject, True)
    if len(pair) != 2 and "colour" in clause.manners:
        colours = np.unique(board.grid[tuple(points_of(union(pair)).T)]).tolist()
        pair = [union(pair) & union(board.find(Reference(colours=[c]))) for c in colours]
    if len(pair) != 2 or not all(pair):
        raise UnclearError
    if "colour" in clause.manners or (subject.is_plural and subject.noun in ("", "block")):
        for cells, colour in zip(pair, [board.colour_of(each) for each in pair[::-1]], strict=True):
            board.paint(cells, colour)
        return
    step = _foot(pair[1]) - _foot(pair[0])
    first, second = map(points_of, pair)
    _carry(union(pair), np.vstack([first, second]), np.vstack([first + step, second - step]), board)


def mirror(clause: Clause, board: Board) -> None:
    """Copy the subject to the other side of the board."""
    cells = union(subjects(clause, board))
    named = [SIDES.get(t, 0) for place in clause.sites if place.anchor for t in place.anchor.traits]
    ways = [abs(way) for way in (*named, *dict(clause.offsets)) if way]
    if {EAST} == {*ways} or {SOUTH} == {*ways}:
        is_axis = len(ways) == 2  # "The north-south axis" is the mirror itself.
        axes = [geometry.across(ways[0]) if is_axis else ways[0]]
    else:
        off_centre = max((EAST, SOUTH), key=lambda a: abs(reach(cells, a) - reach(cells, -a)))
        axes = ways or [off_centre]
    old, flips = points_of(cells), sum(VECTORS[axis] for axis in {*axes} - {UP})
    colour = clause.colours[0][0] if clause.colours else 0
    _carry(0, old, np.where(flips, WIDTH - 1 - old, old), board, colour)


def turn(clause: Clause, board: Board) -> None:
    """Rotate the subject by a quarter, turn it upside down, or lay it on its side."""
    for cells in list(subjects(clause, board)):
        old, words = points_of(cells), clause.manners | {clause.verb}
        low, high = old.min(axis=0), old.max(axis=0)
        if "topple" in words or ("flat" in words and extent(cells, UP) > 1):
            way = next((way for way, _ in clause.offsets if way in LEVEL), EAST)
            new = old + np.outer(old[:, 0] - low[0], VECTORS[way] - VECTORS[UP])
        elif "vertical" in words or (UP, 0) in clause.offsets:
            new = low + np.outer(np.arange(len(old)), VECTORS[UP])
        elif "flip" in words or clause.count == 180:
            axes = VECTORS[long_axis(cells)] if "flip" in words else np.array([0, 1, 1])
            new = np.where(axes, low + high - old, old)
        else:
            centre, sign = (low + high) // 2, -1 if "anticlockwise" in words else 1
            new = centre + (old - centre) @ [[1, 0, 0], [0, 0, sign], [0, -sign, 0]]
        _carry(cells, old, geometry.into_zone(new), board)


def _foot(cells: Cells) -> Points:
    return np.asarray(points_of(geometry.middle(furthest(cells, DOWN)))[0])


def _carry(emptied: Cells, old: Points, new: Points, board: Board, colour: int = 0) -> None:
    """Empty some cells, and give each new point the colour that its old one had."""
    is_inside = ((new >= 0) & (new < SHAPE)).all(axis=1)
    colours = board.grid[tuple(old[is_inside].T)]
    board.paint(emptied, 0)
    board.grid[tuple(new[is_inside].T)] = colour or colours
    board.placed, board.emptied = geometry.cells_at(new), emptied or board.emptied
    board.focus = [board.placed] if board.placed else []
