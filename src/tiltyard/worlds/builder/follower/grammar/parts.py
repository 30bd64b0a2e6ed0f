"""Cuts a structure into the things that a noun can mean."""

from collections.abc import Callable, Iterator

from tiltyard.worlds.builder.engine.layout import NUM_COLOURS, Grid
from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    LEVEL,
    SOUTH,
    UP,
    Cells,
    cells_of,
    each,
    furthest,
    pieces,
    slices,
    union,
)
from tiltyard.worlds.builder.follower.grammar import geometry
from tiltyard.worlds.builder.follower.grammar.geometry import (
    AXES,
    extent,
    long_axis,
)
from tiltyard.worlds.builder.follower.grammar.syntax import Reference
from tiltyard.worlds.builder.follower.grammar.words import COMPARED, WAYS

SIDES = WAYS | {"top": UP, "bottom": DOWN, "lower": DOWN}

# Whether a piece of the extents (height, length, width) is such a thing.
_FITS: dict[str, Callable[[int, int, int], bool]] = {
    "tower": lambda height, length, _: height > 1 and length == 1,
    "row": lambda height, length, width: height == width == 1 < length,
    "wall": lambda height, length, width: height > 1 and length > 1 == width,
    "square": lambda height, _, width: height == 1 < width,
    "cube": lambda height, _, width: height > 1 and width > 1,
}

_FITS |= {"floor": _FITS["square"], "bridge": _FITS["row"], "ring": lambda *sides: sides[2] > 2}


def parts(reference: Reference, whole: Cells, grid: Grid) -> Iterator[Cells]:
    """Cut a whole into the things that a noun can mean."""
    noun, ways = reference.noun, [SIDES[each] for each in reference.traits if each in SIDES]
    long = long_axis(whole)
    if noun == "cube":
        noun = noun if any(fits(noun, piece) for piece in pieces(whole)) else "block"
    if not noun and COMPARED & {*reference.traits}:
        noun = "structure"
    if noun == "half":
        way = ways[0] if ways else long
        yield union(slices(whole, way)[: max(extent(whole, way) // 2, 1)])
    elif noun == "corner":
        axes = [axis for axis in AXES if extent(whole, axis) > 1]
        rims = [ends(whole, axis) for axis in (axes[-2:] if len(axes) > 1 else axes)]
        corners = whole & rims[0] & rims[-1] if rims else whole
        yield from pieces(corners, (UP, DOWN)) if len(axes) == 3 and not ways else each(corners)
    elif noun == "end":
        axis = ways[0] if ways else long_axis(whole, AXES[1:]) if is_wide(whole) else UP
        yield from (furthest(whole, way) for way in (axis, -axis))
    elif noun in ("edge", "side"):
        edges = [furthest(whole, way) for way in ways[:1] or LEVEL]
        yield from edges if reference.is_plural or ways else [union(edges)]
    elif noun == "inside":
        yield geometry.interior(whole)
    elif noun == "gap":
        yield geometry.between([whole], cells_of(grid == 0))
    elif noun in ("layer", "floor") and (noun == "layer" or not reference.colours):
        yield from slices(whole, DOWN)
    elif noun in ("", "block", "cell", "rest"):
        yield from each(whole)
    else:
        yield from _shapes(reference, noun, whole, ways, grid)


def _shapes(
    reference: Reference, noun: str, whole: Cells, ways: list[int], grid: Grid
) -> list[Cells]:
    joined = list(pieces(whole))
    coloured = [
        piece
        for colour in range(1, NUM_COLOURS + 1)
        for piece in pieces(whole & cells_of(grid == colour))
    ]
    if noun not in _FITS:
        return [whole] if noun == "diagonal" else joined
    is_part = reference.whole is not None and len(joined) == 1
    fitting = [piece for piece in joined if fits(noun, piece)]
    fitting += (
        []
        if is_part
        else [piece for piece in coloured if fits(noun, piece) and not piece & union(fitting)]
    )
    if fitting:
        return fitting
    if noun == "tower":
        runs = list(pieces(whole, (UP, DOWN)))
        return [run for run in runs if run.bit_count() > 1] or runs
    if noun != "row":
        return joined
    if ways or extent(whole, UP) > 1 == min(extent(whole, EAST), extent(whole, SOUTH)):
        return slices(whole, ways[0] if ways else DOWN)
    axis = geometry.across(long_axis(whole, AXES[1:]))
    runs = list(pieces(whole, (geometry.across(axis), -geometry.across(axis))))
    return [run for run in runs if run.bit_count() > 1] or runs


def fits(noun: str, piece: Cells) -> bool:
    """Return whether a piece has the proportions of a tower, a row, a wall or the like."""
    width, length = sorted((extent(piece, EAST), extent(piece, SOUTH)))
    return _FITS[noun](extent(piece, UP), length, width)


def is_wide(cells: Cells) -> bool:
    """Return whether cells stand on more than one spot."""
    return extent(cells, EAST) * extent(cells, SOUTH) > 1


def ends(cells: Cells, axis: int) -> Cells:
    """Return the first and the last cells along an axis."""
    return furthest(cells, axis) | furthest(cells, -axis)
