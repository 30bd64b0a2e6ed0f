"""The verbs that make existing blocks taller, shorter, longer or wider."""

from dataclasses import replace

from tiltyard.worlds.builder.engine.layout import WIDTH
from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    LEVEL,
    SOUTH,
    UP,
    Cells,
    each,
    furthest,
    moved,
    pieces,
    slices,
    union,
)
from tiltyard.worlds.builder.follower.grammar import building, geometry, shapes
from tiltyard.worlds.builder.follower.grammar.board import GROUND, Board
from tiltyard.worlds.builder.follower.grammar.changing import empty, subjects
from tiltyard.worlds.builder.follower.grammar.geometry import (
    extent,
    long_axis,
    points_of,
    reach,
)
from tiltyard.worlds.builder.follower.grammar.parts import SIDES
from tiltyard.worlds.builder.follower.grammar.syntax import Clause


def resize(clause: Clause, board: Board) -> None:
    """Make each of the subjects taller, shorter, longer or wider."""
    groups, placed, emptied = list(subjects(clause, board)), 0, 0
    sign = clause.change or {"grow": 1, "raise": 1, "shrink": -1, "lower": -1}.get(clause.verb, 0)
    for cells in groups:
        for way in _ways(clause, cells, board, sign):
            size = extent(cells, way)
            change = _new_size(clause, cells, way, sign, groups, board) - size
            emptied |= union(slices(cells, way)[:-change]) if change < 0 else 0
            end = cells & ~geometry.beyond(cells, -way) if way == UP else furthest(cells, way)
            for cell in each(end if change > 0 else 0):
                line = union(slices(geometry.beyond(cell, way, board.free), -way)[:change])
                usual = board.colour_of(cell)
                for colour, part in (
                    shapes.coloured(clause, points_of(line), usual).items() if line else ()
                ):
                    board.paint(part, colour)
                placed |= line
    if emptied:
        empty(emptied, board)
    board.placed = placed
    board.focus = list(pieces((union(groups) | placed) & ~emptied))


def _ways(clause: Clause, cells: Cells, board: Board, sign: int) -> list[int]:
    """Return the ends of a thing at which it is to grow or shrink."""
    anchors = [place.anchor for place in clause.sites if place.anchor] + [clause.limit]
    parts = [
        each
        for each in (*anchors, clause.subject)
        if each and each.noun in ("end", "side", "edge", "")
    ]
    named = [SIDES[trait] for each in parts for trait in each.traits if trait in SIDES]
    named += [way for place in clause.places for way, _ in place.offsets]
    if named := [way for way in named if way != DOWN or not cells & GROUND]:
        return list(dict.fromkeys(named))
    dimension = next(iter(clause.sizes), "") or clause.dimension
    level = long_axis(cells, (EAST, SOUTH))
    is_upright = dimension == "tall" or clause.verb in ("raise", "lower", "level", "flatten")
    if is_upright or clause.shape in ("tower", "wall", "layer") or extent(cells, level) == 1:
        return [UP]
    if dimension != "long" and extent(cells, UP) > 1 and sign <= 0 and dimension != "wide":
        return [UP]
    axis = geometry.across(level) if dimension == "wide" else level
    if any(each.is_plural for each in parts) or any(p.relation == "sides" for p in clause.places):
        return [axis, -axis]
    if goal := next((each for each in anchors if each), None):
        target = union(board.find(goal))
        return [
            max(
                LEVEL,
                key=lambda way: (
                    geometry.beyond(cells, way) & target != 0,
                    reach(target, way) - reach(cells, way),
                ),
            )
        ]
    is_open = moved(furthest(cells, axis), axis) & board.free
    return [axis if is_open or sign < 0 else -axis]


def _new_size(
    clause: Clause, cells: Cells, way: int, sign: int, groups: list[Cells], board: Board
) -> int:
    size = extent(cells, way)
    steps = clause.by or next((steps for p in clause.places for _, steps in p.offsets if steps), 0)
    model = clause.model or (clause.limit if way == UP else None)
    if model:
        return building.compared_size(replace(clause, model=model), board, UP * (way == UP))
    if clause.sizes:
        return next(iter(clause.sizes.values()))
    if clause.kept:
        return clause.kept.count or 1
    if (scaled := building.scaled(size, clause)) != size:
        return scaled
    if clause.verb == "flatten":
        return 1
    if clause.verb == "level" or "same" in clause.manners:
        others = groups if len(groups) > 1 else [p for p in pieces(board.blocks) if not p & cells]
        sizes = [extent(each, way) for each in others] or [size]
        return min(sizes) if sign < 0 else max(sizes)
    count = shapes.total(clause) or (clause.copies if clause.shape == "layer" else 0)
    if count and (clause.shape in ("tower", "row") or (clause.verb == "make" and not sign)):
        return count
    if not (steps or count) and (
        "until" in clause.manners or any(p.relation in ("to", "toward") for p in clause.sites)
    ):
        return WIDTH * 2
    return size + (sign or 1) * (steps or count or 1)
