"""The shapes that a conversation has built so far, and its random choices."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper, record_dtype, subroutine
from tiltyard.worlds.builder.engine.layout import BOTTOM, NUM_COLOURS, RADIUS, SHAPE, Cell, Grid
from tiltyard.worlds.builder.generation import phrases
from tiltyard.worlds.builder.generation.phrases import Slots
from tiltyard.worlds.builder.generation.twister import LANES, WORDS, Words, uniform

BLOCK, TOWER, ROW, WALL, SQUARE, L_SHAPE = range(6)
NORTH, EAST, SOUTH, WEST, UP = range(5)
MAX_CELLS = 15

_STEPS = np.array([(0, 0, -1), (1, 0, 0), (0, 0, 1), (-1, 0, 0), (0, 1, 0)])
_Numbers = NDArray[np.int8]


class Scene:
    """Shapes that each have a colour of their own, so that "the red tower" is never ambiguous."""

    # The twisters of several scenes, the column of this one's, and its place in that.
    twisters: Annotated[Words, np.uint32, (WORDS, LANES)]
    keys: Annotated[Words, np.uint32, (2, LANES)]
    lane: int
    word: int
    number: float  # The next random number. Drawn early, it holds up no branch.

    # The colours in use, oldest first.
    count: int
    colours: Annotated[_Numbers, np.int8, (NUM_COLOURS,)]
    # By colour. A free colour has the size 0.
    nouns: Annotated[_Numbers, np.int8, (NUM_COLOURS + 1,)]
    sizes: Annotated[_Numbers, np.int8, (NUM_COLOURS + 1,)]
    cells: Annotated[_Numbers, np.int8, (NUM_COLOURS + 1, MAX_CELLS, 3)]
    grid: Annotated[Grid, np.int8, SHAPE]

    slots: Slots


SCENE = record_dtype(Scene)


@subroutine
def below(scene: Scene, count: int) -> int:
    """Return a random number from 0 to `count - 1`."""
    number = scene.number
    scene.number, scene.word = uniform(scene.twisters, scene.lane, scene.word)
    return int(number * count)


@helper
def shifted(cell: Cell, way: int, count: int) -> Cell:
    """Return the cell that lies so many steps in a direction."""
    x, y, z = cell
    return x + count * _STEPS[way, 0], y + count * _STEPS[way, 1], z + count * _STEPS[way, 2]


@helper
def reach(cell: Cell, way: int) -> int:
    """Return how far a cell lies in a direction."""
    return int(cell[0] * _STEPS[way, 0] + cell[1] * _STEPS[way, 1] + cell[2] * _STEPS[way, 2])


@helper
def cell_of(scene: Scene, colour: int, index: int) -> Cell:
    """Return one cell of a shape."""
    cell = scene.cells[colour, index]
    return cell[0] + 0, cell[1] + 0, cell[2] + 0


@subroutine
def pick_shape(scene: Scene) -> int:
    """Return the colour of a random shape, and name that shape in the slots."""
    colour: int = scene.colours[below(scene, scene.count)] + 0
    scene.slots[phrases.OLD_COLOUR] = phrases.COLOUR_NAMES + colour
    scene.slots[phrases.OLD_NOUN] = phrases.NOUNS + scene.nouns[colour]
    return colour


@subroutine
def pick_free_colour(scene: Scene) -> int:
    """Return a random colour that no shape has, and name it in the slots. There must be one."""
    colour, to_pass = 0, below(scene, NUM_COLOURS - scene.count)
    while to_pass >= 0:
        colour += 1
        to_pass -= scene.sizes[colour] == 0
    scene.slots[phrases.COLOUR] = phrases.COLOUR_NAMES + colour
    return colour


@helper
def _paint(scene: Scene, colour: int, first: int, paint: int) -> None:
    for index in range(first, scene.sizes[colour]):
        x, y, z = cell_of(scene, colour, index)
        scene.grid[y - BOTTOM, x + RADIUS, z + RADIUS] = paint


@helper
def build(scene: Scene, colour: int, noun: int, size: int) -> None:
    """Add the shape whose cells are already in `scene.cells`."""
    scene.nouns[colour], scene.sizes[colour], scene.colours[scene.count] = noun, size, colour
    scene.count += 1
    _paint(scene, colour, 0, colour)


@subroutine
def cut(scene: Scene, colour: int, size: int) -> None:
    """Keep only so many of a shape's first cells. With none, the shape is gone."""
    _paint(scene, colour, size, 0)
    scene.sizes[colour] = size
    kept = 0
    for index in range(scene.count):
        scene.colours[kept] = scene.colours[index]
        kept += scene.sizes[scene.colours[index]] > 0
    scene.count = kept
