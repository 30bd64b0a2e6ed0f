"""Where a new shape starts. Each function returns a cell, and describes it in the slots."""

from tiltyard.core.jit import helper, subroutine
from tiltyard.worlds.builder.engine.layout import BOTTOM, RADIUS, TOP, Cell
from tiltyard.worlds.builder.generation import phrases
from tiltyard.worlds.builder.generation.scene import (
    BLOCK,
    EAST,
    NORTH,
    TOWER,
    UP,
    Scene,
    below,
    cell_of,
    pick_shape,
    reach,
    shifted,
)


@helper
def _pick_quarter(scene: Scene) -> tuple[int, int]:
    """Return north or south, and east or west."""
    first, second = NORTH + 2 * below(scene, 2), EAST + 2 * below(scene, 2)
    scene.slots[phrases.FIRST] = phrases.WAYS + first
    scene.slots[phrases.SECOND] = phrases.WAYS + second
    return first, second


@helper
def absolute_place(scene: Scene) -> Cell:
    """Pick a place on the ground."""
    slots, centre, kind = scene.slots, (0, BOTTOM, 0), below(scene, 4)
    first, second = _pick_quarter(scene)
    if kind == 0:
        slots[phrases.PLACE] = phrases.AT_CENTRE
        return centre
    if kind == 1:
        slots[phrases.PLACE] = phrases.IN_CORNER
        return shifted(shifted(centre, first, RADIUS), second, RADIUS)
    if kind == 2:
        edge = second if below(scene, 2) else first
        slots[phrases.PLACE], slots[phrases.BEARING] = phrases.AT_EDGE, phrases.WAYS + edge
        return shifted(centre, edge, RADIUS)
    far, wide = 1 + below(scene, 4), 1 + below(scene, 4)
    slots[phrases.PLACE] = phrases.OFF_CENTRE
    slots[phrases.FAR], slots[phrases.WIDE] = phrases.DISTANCES + far, phrases.DISTANCES + wide
    return shifted(shifted(centre, first, far), second, wide)


@helper
def relative_place(scene: Scene) -> Cell:
    """Pick a place on top of a shape, or beside it."""
    slots, colour, way = scene.slots, pick_shape(scene), below(scene, 4)
    on_top, distance = below(scene, 2) == 0, 1 + below(scene, 2) * below(scene, 3)
    noun = scene.nouns[colour]
    if noun in (BLOCK, TOWER):
        anchor = cell_of(scene, colour, scene.sizes[colour] - 1 if on_top else 0)
        slots[phrases.ANCHOR] = phrases.WHOLE if on_top or noun == BLOCK else phrases.LOWEST
    else:
        anchor = _corner(scene, colour, on_top)
    if on_top:
        slots[phrases.PLACE] = phrases.ON_TOP
        return shifted(anchor, UP, 1)
    slots[phrases.PLACE], slots[phrases.BEARING] = phrases.BESIDE, phrases.WAYS + way
    slots[phrases.FAR] = phrases.DISTANCES + (distance if distance > 1 else 0)
    return shifted(anchor, way, distance)


@helper
def _corner(scene: Scene, colour: int, on_top: bool) -> Cell:
    """Pick a block of a wide shape that stands out in one direction, or else in two."""
    slots, lowest, highest = scene.slots, TOP, BOTTOM
    for index in range(scene.sizes[colour]):
        y = cell_of(scene, colour, index)[1]
        lowest, highest = min(lowest, y), max(highest, y)
    level = highest if on_top else lowest
    slots[phrases.LEVEL] = phrases.LEVELS + (0 if lowest == highest else 1 + on_top)
    first, second = _pick_quarter(scene)
    for way, other in ((first, second), (second, first)):
        cell, is_alone = _outermost(scene, colour, level, way, other)
        if is_alone:
            slots[phrases.ANCHOR], slots[phrases.FIRST] = phrases.END, phrases.WAYS + way
            return cell
    slots[phrases.ANCHOR] = phrases.CORNER
    return _outermost(scene, colour, level, first, second)[0]


@subroutine
def _outermost(scene: Scene, colour: int, level: int, way: int, other: int) -> tuple[Cell, bool]:
    """Return a level's furthest cell in one direction, and whether it is alone there.

    Among several, it is the furthest in the other direction.
    """
    best, furthest, count = (0, 0, 0), -RADIUS - 1, 0
    for index in range(scene.sizes[colour]):
        cell = cell_of(scene, colour, index)
        if cell[1] != level or reach(cell, way) < furthest:
            continue
        if reach(cell, way) > furthest:
            best, furthest, count = cell, reach(cell, way), 0
        elif reach(cell, other) > reach(best, other):
            best = cell
        count += 1
    return best, count == 1
