"""Measures and moves sets of cells."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.worlds.builder.engine.layout import SHAPE
from tiltyard.worlds.builder.follower.cells import (
    EAST,
    PLANES,
    SOUTH,
    STEPS,
    UP,
    ZONE,
    Cells,
    as_mask,
    moved,
    union,
)

Points = NDArray[Any]
"""Indices of a grid, as rows of (layer, row, column)."""

AXES = (UP, EAST, SOUTH)
VECTORS = {step: np.array([np.sign(step) * (abs(step) == axis) for axis in AXES]) for step in STEPS}


def points_of(cells: Cells) -> Points:
    """Return the indices of some cells, from the ground up."""
    return np.argwhere(as_mask(cells))


def cells_at(points: Iterable[Any]) -> Cells:
    """Undo `points_of`, without the points that lie outside the zone."""
    inside = (
        each for each in points if all(0 <= at < n for at, n in zip(each, SHAPE, strict=True))
    )
    return union(1 << int(np.dot(point, AXES)) for point in inside)


def into_zone(points: Points) -> Points:
    """Return the points, shifted together by as little as brings them into the zone."""
    points = points - (points.max(axis=0) + 1 - SHAPE).clip(min=0)
    return np.asarray(points - points.min(axis=0).clip(max=0))


def reach(cells: Cells, way: int) -> int:
    """Return how far the cells go in a direction, as minus their distance from that border."""
    return -next((index for index, plane in enumerate(PLANES[way]) if plane & cells), 0)


def extent(cells: Cells, way: int) -> int:
    """Return the length of the cells' bounding box along a direction."""
    return len(PLANES[way]) + reach(cells, way) + reach(cells, -way)


def long_axis(cells: Cells, axes: Iterable[int] = AXES) -> int:
    """Return the first of the axes along which the cells are longest."""
    return max(axes, key=lambda axis: extent(cells, axis))


def across(axis: int) -> int:
    """Return the level axis that is square to a direction."""
    return SOUTH if abs(axis) == EAST else EAST


def shifted(cells: Cells, way: int, distance: int) -> Cells:
    """Return the cells so many steps further."""
    for _ in range(min(distance, max(SHAPE))):
        cells = moved(cells, way)
    return cells


def beyond(cells: Cells, way: int, free: Cells = ZONE) -> Cells:
    """Return the free cells that lie in a straight, unbroken line from these."""
    found = 0
    while cells := moved(cells, way) & free:
        found |= cells
    return found


def box(cells: Cells, margins: tuple[int, int, int] = (0, 0, 0)) -> Cells:
    """Return the bounding box, widened along each axis by its margin."""
    found = ZONE
    for axis, margin in zip(AXES, margins, strict=True):
        first, last = -reach(cells, axis) - margin, len(PLANES[axis]) + reach(cells, -axis) + margin
        found &= union(PLANES[axis][max(first, 0) : max(last, 0)])
    return found


def middle(cells: Cells) -> Cells:
    """Return the middle of the bounding box, which is two cells thick along an even side."""
    up, east, south = (-((extent(cells, axis) - 1) // 2) for axis in AXES)
    return box(cells, (up, east, south))


def interior(cells: Cells) -> Cells:
    """Return the bounding box without its rim. An upright shape has a rim above and below too."""
    is_upright = min(extent(cells, EAST), extent(cells, SOUTH)) == 1
    up, east, south = (-(extent(cells, axis) > 1) for axis in AXES)
    return box(cells, (up * is_upright, east, south))


def distance(cells: Cells, others: Cells) -> float:
    """Return the least distance between two sets."""
    return float(np.linalg.norm(points_of(cells)[:, None] - points_of(others), axis=2).min())


def between(groups: list[Cells], free: Cells = ZONE) -> Cells:
    """Return the free cells that have one of the groups on each side."""
    cells = union(groups)
    free &= ~cells
    return union(beyond(cells, axis, free) & beyond(cells, -axis, free) for axis in AXES)
