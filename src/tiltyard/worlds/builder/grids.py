"""Grids, block lists and colours: the forms in which users give and get structures."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.worlds.builder.engine.layout import BOTTOM, RADIUS, SHAPE, TOP, Cell, Grid

COLOURS = ("empty", "blue", "green", "red", "orange", "purple", "yellow")
"""The names of the colours, indexed by their values in a grid."""

_COLOUR_VALUES: dict[str | float, int] = {
    spelling: value for value, name in enumerate(COLOURS) for spelling in (name, value, str(value))
}


class Block(NamedTuple):
    """A cell in world coordinates, and its colour. As an edit, colour 0 empties the cell."""

    x: int
    y: int
    z: int
    colour: int


def grid_index(cell: Cell) -> Cell:
    """Return where the cell (x, y, z) lies in a grid."""
    x, y, z = cell
    return y - BOTTOM, x + RADIUS, z + RADIUS


def as_grid(value: ArrayLike, name: str = "grid") -> Grid:
    """Return a read-only int8 copy of a (9, 11, 11) array of colours, or raise `InputError`."""
    try:
        given = np.asarray(value)
    except ValueError:
        given = np.asarray(None)
    if given.shape != SHAPE or given.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be numbers of shape {SHAPE}, indexed [y + 1, x + 5, z + 5], not "
            f"{given.dtype} of shape {given.shape}. For a block list, use builder.to_grid"
        )
    wrong = ~((given >= 0) & (given < len(COLOURS)))
    if given.dtype.kind == "f":
        wrong |= given != np.trunc(given)
    if wrong.any():
        index = np.argwhere(wrong)[0].tolist()
        raise InputError(f"{name}{index} is {given[*index]}, but colours are 0 (empty) to 6")
    grid = given.astype(np.int8, order="C")
    grid.flags.writeable = False
    return grid


def as_block(block: Sequence[Any]) -> Block:
    """Check `[x, y, z, colour]`, where the colour is a number or a name."""
    try:
        x, y, z, colour = block
        x, y, z = _whole(x), _whole(y), _whole(z)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{show(block)} is not a block. Write [x, y, z, colour], with whole coordinates"
        ) from None
    if not (abs(x) <= RADIUS and abs(z) <= RADIUS and BOTTOM <= y <= TOP):
        raise InputError(
            f"{show(block)} is outside the zone: x and z run from {-RADIUS} to {RADIUS}, "
            f"and y from {BOTTOM} (the ground) to {TOP}"
        )
    try:
        return Block(
            x, y, z, _COLOUR_VALUES[colour.strip().lower() if isinstance(colour, str) else colour]
        )
    except (KeyError, TypeError):
        raise InputError(f"{unknown('colour', colour, COLOURS[1:])}, or 1 to 6") from None


def _whole(number: Any) -> int:
    if int(number) != float(number):
        raise ValueError(number)
    return int(number)


def to_grid(blocks: Iterable[Sequence[Any]]) -> Grid:
    """Return the grid that contains a list of `[x, y, z, colour]` blocks.

    A colour is a name or a number. The grid has the shape (9, 11, 11), and is indexed
    `[y + 1, x + 5, z + 5]`.

    Examples:
        >>> to_blocks(to_grid([[0, -1, 2, "red"]]))
        [Block(x=0, y=-1, z=2, colour=3)]
    """
    grid = np.zeros(SHAPE, np.int8)
    for x, y, z, colour in map(as_block, blocks):
        index = grid_index((x, y, z))
        if grid[index] not in (0, colour):
            raise InputError(
                f"the cell ({x}, {y}, {z}) is both {COLOURS[grid[index]]} and {COLOURS[colour]}. "
                "Keep one"
            )
        grid[index] = colour
    return grid


def to_blocks(grid: ArrayLike) -> list[Block]:
    """Return a grid's blocks, from the ground up."""
    return edits_between(np.zeros(SHAPE, np.int8), grid)


def edits_between(start: ArrayLike, target: ArrayLike) -> list[Block]:
    """Return each cell that differs, with its colour in `target`, from the ground up."""
    start, target = as_grid(start, "start"), as_grid(target, "target")
    layers, rows, columns = index = np.nonzero(start != target)
    fields = (rows - RADIUS, layers + BOTTOM, columns - RADIUS, target[index])
    return list(map(Block, *(field.tolist() for field in fields)))
