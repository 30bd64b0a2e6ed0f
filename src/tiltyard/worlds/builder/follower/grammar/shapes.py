"""Lays out the shape that a clause describes, at a site."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from math import isqrt

import numpy as np

from tiltyard.worlds.builder.engine.layout import HEIGHT, WIDTH
from tiltyard.worlds.builder.follower.cells import DOWN, EAST, SOUTH, UP, Cells, furthest, union
from tiltyard.worlds.builder.follower.grammar import geometry
from tiltyard.worlds.builder.follower.grammar.board import Board
from tiltyard.worlds.builder.follower.grammar.geometry import VECTORS, Points, extent, long_axis
from tiltyard.worlds.builder.follower.grammar.sites import Site
from tiltyard.worlds.builder.follower.grammar.syntax import Clause

Size = tuple[int, int, int]
"""Length, width and height."""

USUAL_SIZE = 3

# Which cells of its box a flat shape has, given (i, j) in the box and the box's last (m, n).
_OUTLINES: dict[str, Callable[[Points, Points, int, int], Points]] = {
    "ring": lambda i, j, m, n: (i == 0) | (i == m) | (j == 0) | (j == n),
    "plus": lambda i, j, m, n: (i == m // 2) | (j == n // 2),
    "diagonal": lambda i, j, m, n: i == j,
    "l": lambda i, j, m, n: (i == m) | (j == 0),
    "t": lambda i, j, m, n: (i == m // 2) | (j == n),
    "u": lambda i, j, m, n: (i == 0) | (i == m) | (j == 0),
    "arch": lambda i, j, m, n: (i == 0) | (i == m) | (j == n),
    "stairs": lambda i, j, m, n: j <= i,
}
_UPRIGHT = ("wall", "arch", "stairs")
_COVERING = ("row", "wall", "layer", "floor", "square", "ring", "bridge")


def total(clause: Clause) -> int:
    """Return the number of blocks that a clause names, or 0."""
    numbers = [number for _, number in clause.colours]
    is_listed = len(numbers) > 1 and "alternate" not in clause.manners
    listed = sum(number or 1 for number in numbers) if is_listed or any(numbers) else 0
    return clause.count or listed


def layout(clause: Clause, site: Site, board: Board) -> Points:
    """Return the points of one shape, in the order in which its colours are named."""
    if (covered := _covering(clause, site)) is not None:
        return covered
    ways = [way for way, _ in clause.offsets]
    if clause.sides and len(ways) == 4:  # "Two east-west and three north-south"
        spans = {abs(way): steps for way, steps in clause.offsets}
        clause = replace(clause, sides=[spans.get(EAST) or 1, spans.get(SOUTH) or 1])
        ways, is_anchored = [], False
    elif len(ways) == 2 and ways[0] == -ways[1]:  # "From west to east"
        ways, is_anchored = ways[1:], False
    else:
        is_anchored = bool(ways)
    level = [way for way in ways if abs(way) != UP]
    floor = furthest(site.cells, DOWN)
    outwards = site.way if abs(site.way) != UP else 0
    is_long = floor.bit_count() > 1 and floor != geometry.box(floor, (0, WIDTH, WIDTH))
    along = (level or [long_axis(floor, (EAST, SOUTH)) if is_long else outwards or EAST])[0]
    side = level[1] if len(level) > 1 else geometry.across(along)
    side = outwards if abs(outwards) == abs(side) and len(level) < 2 else side
    length, width, height = size = _size(clause, site, board, ways, along)
    index = np.indices((height, width, length)).reshape(3, -1).T[:, ::-1]
    index = index[_outline(clause, index, size)]
    rising = DOWN if DOWN in (*ways, site.way) else UP
    is_anchored |= any(place.relation == "from" for place in clause.places)
    is_anchored &= "centred" not in clause.manners
    is_fixed = (
        along == outwards or is_anchored,
        side == outwards or (is_anchored and len(level) > 1),
    )
    margins = [0 if fixed else (each - 1) // 2 for fixed, each in zip(is_fixed, size, strict=False)]
    origin = geometry.points_of(geometry.middle(floor))[0]
    if level and is_long and abs(along) == long_axis(floor) and not outwards:
        origin = geometry.points_of(furthest(floor, -along))[0] if length > 1 else origin
    points = origin + (index - [*margins, 0]) @ [VECTORS[way] for way in (along, side, rising)]
    return points if level and is_anchored and width == 1 else geometry.into_zone(points)


def _covering(clause: Clause, site: Site) -> Points | None:
    """Return the site's own cells, in layers, if the shape takes its size from them."""
    count, sizes, cells = total(clause), clause.sizes, site.cells
    floor = cells if site.way == UP else furthest(cells, DOWN)
    if len(clause.colours) > 1 and not any(number for _, number in clause.colours):
        count = clause.count if floor.bit_count() > 1 and clause.shape in _COVERING else count
    is_sized = bool(clause.sides or {"long", "wide", ""} & sizes.keys())
    if (
        clause.shape in ("tower", "cube", "pyramid", "stairs")
        or is_sized
        or "vertical" in clause.manners
    ):
        is_area = clause.shape == "tower" and not count and not sizes and site.is_area
        return geometry.points_of(cells) if is_area else None
    is_cover = site.is_area or (floor.bit_count() > 1 and clause.shape in (*_COVERING, ""))
    is_cover |= clause.shape == "layer"
    if (
        site.is_area
        and (count == cells.bit_count() > floor.bit_count() or not site.anchor)
        and not sizes
    ):
        floor = cells
    if not is_cover or count not in (0, floor.bit_count()) or clause.shape not in (*_COVERING, ""):
        return None
    if clause.shape == "wall" and not sizes and extent(cells, UP) > 1:
        return geometry.points_of(cells)
    points = geometry.points_of(floor)
    way = site.way if clause.shape == "row" and site.way and "tall" not in sizes else UP
    layers = range(min(sizes.get("tall", clause.copies), WIDTH))
    return np.concatenate([points + layer * VECTORS[way] for layer in layers])


def _size(clause: Clause, site: Site, board: Board, ways: list[int], along: int) -> Size:
    shape, sides, sizes, manners = clause.shape, clause.sides, clause.sizes, clause.manners
    count = total(clause) or sizes.get("", 0) or next((steps for _, steps in clause.offsets), 0)
    length, width, height = (sizes.get(name, 0) for name in ("long", "wide", "tall"))
    if "until" in manners and not (count or length):
        line = geometry.beyond(furthest(site.cells, DOWN), UP if UP in ways else along, board.free)
        count = 1 + (line and extent(line, UP if UP in ways else along))
    is_upright = shape in _UPRIGHT or ("vertical" in manners and shape in (*_OUTLINES, "square"))
    if len(sides) > 2:
        length, width, height = sides[:3]
    elif sides and (is_upright or (shape == "tower" and 1 in sides)):
        length, width, height = (1, 1, max(sides)) if shape == "tower" else (sides[0], 1, sides[1])
    elif sides:
        length, width = sorted(sides, reverse=True) if clause.dimension == "long" else sides
        height = height or {"cube": sides[0], "pyramid": (min(sides) + 1) // 2}.get(shape, 1)
    elif is_upright:
        length = length or width or (count // height if height else count) or height or USUAL_SIZE
        if shape == "stairs":
            length = height or {6: 3, 10: 4, 15: 5}.get(length, length)
        rest = count // length if count > length else 1 if shape == "wall" else length
        width, height = 1, height or rest
    elif shape == "l" and len(clause.offsets) == 2 and clause.offsets[1][1]:
        length, width, height = clause.offsets[0][1] or count, clause.offsets[1][1] + 1, 1
    elif shape in (*_OUTLINES, "square", "floor", "layer", "cube", "pyramid"):
        side = length or width or _side(shape, count, "hollow" in manners) or height or USUAL_SIZE
        length, width = length or side, width or side
        height = height or {"cube": side, "pyramid": (side + 1) // 2}.get(shape, 1)
    elif _is_tower(clause, site, ways):
        usual = extent(site.anchor, UP) if site.anchor and site.way not in (0, UP) else 1
        usual = (usual if usual > 1 else USUAL_SIZE) if shape else 1
        length, width, height = width or clause.copies, 1, height or length or count or usual
    else:
        length = length or (count // height if height and count > height else count) or width
        length, width = length or (USUAL_SIZE if shape else 1), width if length != width else 1
        width = width or clause.copies
    return min(length, WIDTH) or 1, min(width, WIDTH) or 1, max(min(height, HEIGHT), 1)


def _side(shape: str, count: int, is_hollow: bool) -> int:
    """Return the side of a shape that has so many blocks."""
    if shape == "ring" or is_hollow:
        return count // 4 + 1 if count >= 8 else count
    if shape in ("plus", "l", "t"):
        return (count + 1) // 2
    root = round(count ** (1 / 3)) if shape == "cube" else isqrt(count)
    return root if shape != "diagonal" and root ** (2 + (shape == "cube")) == count else count


def _is_tower(clause: Clause, site: Site, ways: list[int]) -> bool:
    """Tell whether some blocks go on top of one another, or side by side."""
    if clause.shape == "tower" or "vertical" in clause.manners or {UP, DOWN} & {*ways}:
        return True
    if "tall" in clause.sizes:
        return not clause.shape and "long" not in clause.sizes
    if clause.shape or ways or "flat" in clause.manners or "long" in clause.sizes:
        return False
    is_narrow = site.cells.bit_count() == 1
    return clause.verb == "stack" or (is_narrow and site.way in (UP, DOWN, 0))


def _outline(clause: Clause, index: Points, size: Size) -> Points:
    (i, j, k), (m, n, top) = index.T, np.subtract(size, 1).tolist()
    shape = "ring" if "hollow" in clause.manners else clause.shape
    if shape == "pyramid":
        return np.asarray((k <= np.minimum(i, m - i)) & (k <= np.minimum(j, n - j)))
    if shape not in _OUTLINES:
        return np.ones(len(index), bool)
    if shape == "l" and not n:
        return np.asarray((i == 0) | (k == 0))
    return _OUTLINES[shape](i, j, m, n) if n else _OUTLINES[shape](i, k, m, top)


def coloured(clause: Clause, points: Points, usual: int) -> dict[int, Cells]:
    """Return the cells of each colour. Several colours take turns by layer, or else by block."""
    runs = [colour for colour, number in clause.colours for _ in range(number or 1)] or [usual]
    runs = runs[::-1] if "downwards" in clause.manners else runs
    layers = np.abs(points[:, 0] - points[0, 0])
    if "alternate" in clause.manners:
        pair = list(dict.fromkeys(runs[-1:] + runs if "#1" in clause.manners else runs))
        colours = [pair[steps % len(pair)] for steps in np.abs(points - points[0]).sum(axis=1)]
    elif layers.any() and len(runs) < len(points):
        colours = [runs[layer % len(runs)] for layer in layers]
    else:
        colours = list(islice(cycle(runs), len(points)))
    cells = [geometry.cells_at([point]) for point in points]
    return {
        colour: union(cell for cell, its in zip(cells, colours, strict=True) if its == colour)
        for colour in dict.fromkeys(colours)
    }
