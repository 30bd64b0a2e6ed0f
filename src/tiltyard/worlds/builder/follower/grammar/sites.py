"""Finds the cells that a place means, for building there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    LEVEL,
    UP,
    Cells,
    around,
    each,
    furthest,
    moved,
    pieces,
    union,
)
from tiltyard.worlds.builder.follower.grammar import geometry
from tiltyard.worlds.builder.follower.grammar.board import GROUND, Board, UnclearError
from tiltyard.worlds.builder.follower.grammar.geometry import box, extent, long_axis, shifted
from tiltyard.worlds.builder.follower.grammar.parts import SIDES
from tiltyard.worlds.builder.follower.grammar.syntax import Place, Reference


class Site(NamedTuple):
    """Where one new thing goes.

    Attributes:
        cells: One cell, or an area to cover or to pick the middle of.
        anchor: The blocks that it is relative to.
        way: The direction away from those, or 0.
        is_area: The place itself says that all of the cells are to be filled.
    """

    cells: Cells
    anchor: Cells = 0
    way: int = 0
    is_area: bool = False


def sites_of(place: Place, board: Board) -> list[Site]:
    """Return a site for each thing that a place is relative to."""
    reference, relation = place.anchor or Reference("it"), place.relation
    if relation == "emptied":
        return [Site(board.emptied, is_area=True)] if board.emptied else _on(board, reference)
    if (
        reference.noun == "side"
        and not reference.whole
        and board.focus
        and relation in ("on", "to")
    ):
        ways = [(SIDES[trait], 0) for trait in reference.traits if trait in SIDES]
        return sites_of(Place("offset" if ways else "beside", Reference("it"), ways), board)
    if relation == "beside" and reference.noun == "edge" and _is_of_board(reference):
        relation = "at"
    if relation in ("onto", "on", "at", "to", "from", "toward", "along", "across"):
        return _on(board, reference, relation)
    groups = board.find(reference)
    if relation in ("between", "midway"):
        return [_between(groups, board, relation == "midway")]
    if relation == "inside":
        return [Site(furthest(geometry.interior(union(groups)), DOWN), union(groups), 0, True)]
    if not _is_several(reference):
        groups = [union(groups)]
    elif reference.noun in ("", "block") and not reference.is_each:
        groups = list(pieces(union(groups)))
    return [site for group in groups for site in _near(place, group, board)]


def _on(board: Board, reference: Reference, relation: str = "on") -> list[Site]:
    groups, free = board.find(reference), board.free
    if reference.point:
        return [Site(group) for group in groups]
    if not _is_several(reference):
        groups = [union(groups)]
    sites: dict[Cells, Site] = {}
    for group in groups:
        is_built = not group & free and not (group & GROUND and _is_of_board(reference))
        way = _outwards(group, reference, relation, board) if is_built else 0
        cells = moved(furthest(group, way), way) & free if way not in (0, UP) else 0
        if not cells:
            cells, way = resting_on(group, free), UP * is_built
        is_area = relation in ("along", "across") or reference.noun in ("gap", "inside")
        sites.setdefault(cells, Site(cells, group * is_built, way, is_area))
    return list(sites.values())


def _is_several(reference: Reference) -> bool:
    is_listed = reference.also or len(reference.colours) > 1 or "and" in reference.traits
    is_part = reference.whole is not None and _is_several(reference.whole)
    return bool(reference.is_plural or reference.noun == "it" or is_listed or is_part)


def _is_of_board(reference: Reference) -> bool:
    if reference.whole:
        return _is_of_board(reference.whole)
    return not reference.colours and reference.noun in ("", "corner", "edge", "board", "ground")


def _outwards(group: Cells, reference: Reference, relation: str, board: Board) -> int:
    """Return the way in which "to the row" or "at its end" lengthens it, and else up."""
    if relation not in ("to", "at", "from") or (extent(group, UP) > 1 and reference.noun != "end"):
        return UP
    if reference.noun == "end":
        inwards = [way for way in LEVEL if moved(group, -way) & board.blocks]
        return inwards[0] if inwards else UP
    if relation == "to" and reference.noun in ("row", "it") and group.bit_count() > 1:
        axis = long_axis(group)
        return axis if moved(furthest(group, axis), axis) & board.free else -axis
    return UP


def resting_on(cells: Cells, free: Cells) -> Cells:
    """Return the first free cell at or above each column of some cells."""
    found, rising = 0, cells & ~geometry.beyond(cells, DOWN)
    while rising:
        found, rising = found | rising & free, moved(rising & ~free, UP)
    return found


def _near(place: Place, group: Cells, board: Board) -> Iterator[Site]:
    base, free = furthest(group, DOWN), board.free
    if place.relation == "around":
        yield Site(box(base, (0, 1, 1)) & ~box(base), group, 0, True)
    elif place.relation == "offset":
        cells = group
        for way, _ in place.offsets:
            cells = furthest(cells, way)
        for way, distance in place.offsets:
            cells = shifted(cells, way, distance or 1)
        yield Site(cells, group, place.offsets[0][0] * (len(place.offsets) == 1))
    else:
        axis = long_axis(base, (EAST, geometry.across(EAST)))
        side = geometry.across(axis) if base.bit_count() > 1 else axis
        ways = [way for way, _ in place.offsets] or [side, -side]
        if place.relation == "beside":
            open_ways = [way for way in (*ways, *LEVEL) if moved(furthest(base, way), way) & free]
            ways = open_ways[:1]
        yield from (Site(moved(furthest(group, way), way), group, way) for way in ways)


def _between(groups: list[Cells], board: Board, is_midway: bool) -> Site:
    anchor = union(groups)
    cells = geometry.between(groups, board.free) or path(groups) & board.free
    if not cells:
        raise UnclearError
    if is_midway:
        return Site(geometry.middle(furthest(cells, DOWN)), anchor)
    return Site(cells, anchor, 0, True)


def path(groups: list[Cells]) -> Cells:
    """Return a line from the first group to the nearest cell of the last, with both its ends."""
    first, last = (geometry.points_of(group) for group in (groups[0], groups[-1]))
    gaps = np.abs(first[:, None] - last).sum(axis=2)
    start, end = np.unravel_index(gaps.argmin(), gaps.shape)
    point, goal = first[start], last[end]
    is_diagonal = len({*np.abs(goal - point).tolist()} - {0}) == 1
    points = [point]
    while (step := np.sign(goal - point)).any():
        point = point + (step if is_diagonal else step * (np.arange(3) == step.nonzero()[0][-1]))
        points.append(point)
    return geometry.cells_at(points)


def neighbours(site: Site) -> list[Site]:
    """Return the cells of a ring that touch its anchor, each as a site."""
    return [Site(cell, site.anchor) for cell in each(site.cells & around(site.anchor, LEVEL))]
