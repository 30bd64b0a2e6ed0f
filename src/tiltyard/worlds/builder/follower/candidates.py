"""Lists what a clause might mean in a scene: sets of cells to fill, to empty or to recolour."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice, product
from operator import or_
from typing import NamedTuple

from tiltyard.worlds.builder.engine.layout import NUM_COLOURS, WIDTH, Grid
from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    LAYERS,
    LEVEL,
    NORTH,
    PLANES,
    SOUTH,
    STEPS,
    UP,
    WEST,
    ZONE,
    Cells,
    around,
    as_mask,
    cells_of,
    each,
    furthest,
    moved,
    pieces,
    slices,
    union,
)
from tiltyard.worlds.builder.follower.reading import Clause

GROUND = LAYERS[0]
BORDER = union(PLANES[way][0] for way in LEVEL)
CORNERS = GROUND & (PLANES[NORTH][0] | PLANES[SOUTH][0]) & (PLANES[EAST][0] | PLANES[WEST][0])
MIDLINES = PLANES[NORTH][WIDTH // 2] | PLANES[EAST][WIDTH // 2]
CENTRE = GROUND & PLANES[NORTH][WIDTH // 2] & PLANES[EAST][WIDTH // 2]

KINDS = (
    *("nothing", "all", "colour", "block", "furthest", "all but furthest", "first few", "piece"),
    *("column", "row", "tops", "ends", "placed", "emptied", "place", "corners", "free corners"),
    *("copy", "all but piece", "the rest"),
)
FORMS = ("as is", "line", "until blocked", "patch", "all sides", "ring", "both sides", "gap")
_COLOURS = range(1, NUM_COLOURS + 1)
_MAX_CANDIDATES, _MAX_SINGLE_BLOCKS = 3000, 24


@dataclass(frozen=True)
class Scene:
    """A grid, and what the clause before did to it."""

    grid: Grid
    placed: Cells = 0
    emptied: Cells = 0

    def blocks(self, *colours: int) -> Cells:
        """Return the blocks of these colours or, if there are none, all blocks."""
        return union(cells_of(self.grid == colour) for colour in colours) or cells_of(self.grid)

    def after(self, cells: Cells, colour: int) -> "Scene":
        """Return the scene in which the cells have a colour, or are empty if that is 0."""
        if not cells:
            return self
        grid = self.grid.copy()
        grid[as_mask(cells)] = colour
        return Scene(grid, cells, self.emptied) if colour else Scene(grid, self.placed, cells)


class Candidate(NamedTuple):
    """The cells to change, and how they came about.

    Attributes:
        cells: The cells.
        kind: How the anchor was picked: one of `KINDS`.
        anchor: The blocks or places that the cells are, or start from.
        form: How the cells grew from the anchor: one of `FORMS`.
        offset: The step from the anchor to the first cells, or 0.
        growth: The step from those to the next, or 0.
        length: How many times over the first cells are repeated.
    """

    cells: Cells
    kind: str
    anchor: Cells = 0
    form: str = "as is"
    offset: int = 0
    growth: int = 0
    length: int = 1


def candidates(clause: Clause, scene: Scene) -> list[Candidate]:
    """Return doing nothing, and then what else the clause might mean."""
    found = _additions(clause, scene) if clause.verb == "add" else _selections(clause, scene)
    distinct = dict.fromkeys(islice((one for one in found if one.cells), _MAX_CANDIDATES))
    return [Candidate(0, "nothing"), *distinct]


def colour_of(clause: Clause, scene: Scene) -> int:
    """Return the colour that a clause leaves in its cells. By default, the commonest."""
    if clause.verb == "remove":
        return 0
    counts = {colour: (scene.grid == colour).sum() for colour in _COLOURS}
    return clause.colour or max(counts, key=counts.__getitem__)


def _selections(clause: Clause, scene: Scene) -> Iterator[Candidate]:
    named = scene.blocks(*clause.others)
    groups = [(named, "all"), *((cells_of(scene.grid == c), "colour") for c in _COLOURS)]
    groups += [(scene.blocks() ^ named, "the rest")]
    yield from (Candidate(cells, kind, cells) for cells, kind in groups)
    for kind, cells in _parts(named, scene):
        yield Candidate(cells, kind, cells)
        if kind in ("piece", "column"):
            yield Candidate(named ^ cells, "all but piece", cells)
    for way in STEPS:
        firsts = list(accumulate(slices(named, way), or_))
        yield Candidate(named ^ furthest(named, way), "all but furthest", named, growth=way)
        for length, cells in enumerate(firsts[:-1], 1):
            yield Candidate(cells, "first few", cells, growth=way, length=length)
        for line, number in product(pieces(named, (way, -way)), clause.numbers[:1]):
            if line.bit_count() > number:
                cells = union(slices(line, way)[:number])
                yield Candidate(cells, "first few", cells, "line", growth=way, length=number)
    if clause.verb == "replace":
        yield Candidate(scene.emptied, "emptied", scene.emptied)


def _parts(blocks: Cells, scene: Scene) -> Iterator[tuple[str, Cells]]:
    """Yield the parts of a structure that people speak of."""
    yield "placed", scene.placed
    yield "tops", blocks & ~moved(blocks, DOWN)
    for way in (EAST, SOUTH):
        yield "ends", furthest(blocks, way) | furthest(blocks, -way)
        top = furthest(blocks, UP)
        yield "ends", furthest(top, way) | furthest(top, -way)
    yield from (("furthest", furthest(blocks, way)) for way in STEPS)
    lines = {"piece": STEPS, "column": (UP, DOWN), "row": LEVEL}
    for kind, steps in lines.items():
        yield from ((kind, part) for part in pieces(blocks, steps) if part.bit_count() > 1)
    yield from (("block", cell) for cell in list(each(blocks))[-_MAX_SINGLE_BLOCKS:])


def _additions(clause: Clause, scene: Scene) -> Iterator[Candidate]:
    free = ZONE & ~scene.blocks()
    places = [("place", cell) for cell in each(CORNERS | CENTRE | GROUND & BORDER & MIDLINES)]
    places += [("corners", CORNERS), ("free corners", CORNERS & free), ("emptied", scene.emptied)]
    places += [("emptied", furthest(scene.emptied, DOWN))]
    for kind, cells in places:
        yield from _grown(Candidate(cells & free, kind, cells), clause, free)
    yield from _copies(scene, free)

    named = scene.blocks(*clause.others)
    anchors = {named: "all"}
    for kind, cells in _parts(named, scene):
        anchors.setdefault(cells, "block" if cells.bit_count() == 1 else kind)
    for cell in each(scene.placed):
        anchors.setdefault(cell, "block")
    for anchor, kind in anchors.items():
        yield from _wrappings(Candidate(anchor, kind, anchor), clause, free)
        for step in STEPS:
            first = Candidate(moved(anchor, step) & free, kind, anchor, offset=step)
            yield from _grown(first, clause, free)


def _wrappings(anchor: Candidate, clause: Clause, free: Cells) -> Iterator[Candidate]:
    cells = anchor.cells
    wide = cells | around(cells, (EAST, WEST))
    yield anchor._replace(cells=around(cells) & free, form="all sides")
    yield anchor._replace(cells=around(cells, LEVEL) & free, form="all sides", offset=EAST)
    yield anchor._replace(cells=(wide | around(wide, (NORTH, SOUTH))) & free, form="ring")
    for way in (EAST, SOUTH):
        sides = around(cells, (way, -way)) & free
        yield anchor._replace(cells=sides, form="both sides", offset=way)
        for length in {*clause.numbers} - {1}:
            towers = union(_ray(sides, UP, free)[:length])
            yield Candidate(towers, anchor.kind, cells, "both sides", way, UP, length)
    for way in (EAST, SOUTH, UP):
        gap = union(_ray(moved(cells, way), way, free)) & union(
            _ray(moved(cells, -way), -way, free)
        )
        yield anchor._replace(cells=gap, form="gap", growth=way)


def _grown(first: Candidate, clause: Clause, free: Cells) -> Iterator[Candidate]:
    """Yield the first cells, and the lines and patches of the sizes named that start there."""
    if not (count := first.cells.bit_count()):
        return
    yield first
    kind, anchor, offset = first.kind, first.anchor, first.offset
    numbers = clause.numbers[:3]
    lengths = {*numbers, *(number // count for number in numbers)} if numbers else {2, 3}
    ways = STEPS if count == 1 or not offset else dict.fromkeys((offset, UP))
    for way in ways:
        lines = list(accumulate(_ray(first.cells, way, free), or_))
        for length in sorted(lengths):
            if 1 < length <= len(lines):
                yield Candidate(lines[length - 1], kind, anchor, "line", offset, way, length)
        if len(lines) > 1 and way != UP and offset in (0, way):
            yield Candidate(lines[-1], kind, anchor, "until blocked", offset, way, len(lines))
    if count == 1 and (size := _patch_size(clause)):
        for way, across in product(LEVEL, (UP, EAST, WEST)):
            line = union(_ray(first.cells, way, free)[: size[0]])
            patch = union(_ray(line, across, free)[: size[1]])
            if patch.bit_count() == size[0] * size[1]:
                yield Candidate(patch, kind, anchor, "patch", offset, across, size[1])


def _patch_size(clause: Clause) -> tuple[int, int] | None:
    sides = [number for number in clause.numbers if number > 1]
    if len(sides) > 1 and {"x", "by", "wall", "columns", "rows"} & {*clause.words}:
        return sides[0], sides[1]
    return (2, 2) if "square" in clause.words else None


def _ray(cells: Cells, way: int, free: Cells) -> list[Cells]:
    """Return the cells at each step in a direction, as far as any of them is not blocked."""
    steps = []
    while cells := cells & free:
        steps.append(cells)
        cells = moved(cells, way)
    return steps


def _copies(scene: Scene, free: Cells) -> Iterator[Candidate]:
    """Yield each separate structure's mirror images."""
    for piece in islice(pieces(scene.blocks()), 6):
        mask = as_mask(piece)
        for image in (mask[:, ::-1], mask[:, :, ::-1], mask[:, ::-1, ::-1]):
            yield Candidate(cells_of(image) & free, "copy", piece)
