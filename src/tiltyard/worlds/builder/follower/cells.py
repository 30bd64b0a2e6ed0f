"""Sets of cells as the bits of an integer, so that a whole shape moves in one shift."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.worlds.builder.engine.layout import HEIGHT, SHAPE, WIDTH

Cells = int

# A spare row and column catch what moves out of the zone.
PADDED = (HEIGHT, WIDTH + 1, WIDTH + 1)
SIZE = HEIGHT * (WIDTH + 1) ** 2
SOUTH, EAST, UP = 1, WIDTH + 1, (WIDTH + 1) ** 2
NORTH, WEST, DOWN = -SOUTH, -EAST, -UP
LEVEL = (NORTH, EAST, SOUTH, WEST)
STEPS = (*LEVEL, UP, DOWN)


def cells_of(mask: NDArray[Any]) -> Cells:
    """Return the cells where an array of a grid's shape is not 0."""
    padded = np.zeros(PADDED, bool)
    padded[:, :WIDTH, :WIDTH] = mask
    return int.from_bytes(np.packbits(padded, bitorder="little").tobytes(), "little")


def as_bits(sets: Sequence[Cells]) -> NDArray[np.bool_]:
    """Return a row of `SIZE` booleans for each set."""
    data = np.frombuffer(b"".join([each.to_bytes(SIZE // 8, "little") for each in sets]), np.uint8)
    return np.unpackbits(data, bitorder="little").view(bool).reshape(-1, SIZE)


def as_mask(cells: Cells) -> NDArray[np.bool_]:
    """Undo `cells_of`."""
    return as_bits([cells]).reshape(PADDED)[:, :WIDTH, :WIDTH]


_LAYER, _ROW, _COLUMN = np.indices(SHAPE)
ZONE = cells_of(np.ones(SHAPE))
LAYERS = [cells_of(layer == _LAYER) for layer in range(HEIGHT)]
_ROWS = [cells_of(row == _ROW) for row in range(WIDTH)]
_COLUMNS = [cells_of(column == _COLUMN) for column in range(WIDTH)]
PLANES = {
    NORTH: _COLUMNS,
    SOUTH: _COLUMNS[::-1],
    WEST: _ROWS,
    EAST: _ROWS[::-1],
    DOWN: LAYERS,
    UP: LAYERS[::-1],
}
"""For each direction, the zone's slices across it, from the one furthest that way."""


def union(sets: Iterable[Cells]) -> Cells:
    """Return the cells that are in any of the sets."""
    return reduce(or_, sets, 0)


def moved(cells: Cells, step: int) -> Cells:
    """Return the cells one step further, without those that leave the zone."""
    return (cells << step if step > 0 else cells >> -step) & ZONE


def around(cells: Cells, steps: Iterable[int] = STEPS) -> Cells:
    """Return the cells that any one of the steps leads to."""
    return union(moved(cells, step) for step in steps)


def each(cells: Cells) -> Iterator[Cells]:
    """Yield the cells one by one, from the ground up."""
    while cells:
        yield (lowest := cells & -cells)
        cells ^= lowest


def slices(cells: Cells, way: int) -> list[Cells]:
    """Return the cells slice by slice, from those that are furthest in a direction."""
    return [part for plane in PLANES[way] if (part := cells & plane)]


def furthest(cells: Cells, way: int) -> Cells:
    """Return the cells that are furthest in a direction."""
    return next((part for plane in PLANES[way] if (part := cells & plane)), 0)


def pieces(cells: Cells, steps: Sequence[int] = STEPS) -> Iterator[Cells]:
    """Yield the parts that hang together by these steps."""
    while cells:
        piece = cells & -cells
        while (grown := piece | around(piece, steps) & cells) != piece:
            piece = grown
        yield piece
        cells ^= piece
