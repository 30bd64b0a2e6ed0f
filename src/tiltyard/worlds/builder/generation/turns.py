"""The turns of a conversation. A move changes the scene and fills the slots, or returns False."""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import bare_kernel, clear_array, copy_array, helper
from tiltyard.worlds.builder.engine.layout import BOTTOM, NUM_COLOURS, RADIUS, Grid
from tiltyard.worlds.builder.engine.physics import in_zone
from tiltyard.worlds.builder.generation import phrases
from tiltyard.worlds.builder.generation.phrases import Bytes, write_id, write_utterance
from tiltyard.worlds.builder.generation.places import absolute_place, relative_place
from tiltyard.worlds.builder.generation.scene import (
    BLOCK,
    EAST,
    L_SHAPE,
    NORTH,
    ROW,
    SQUARE,
    TOWER,
    UP,
    WALL,
    Scene,
    below,
    build,
    cut,
    pick_free_colour,
    pick_shape,
    shifted,
)
from tiltyard.worlds.builder.generation.twister import LANES, Seeds, seed_twisters, uniform

_NOUNS = np.array([BLOCK, BLOCK, TOWER, TOWER, ROW, ROW, WALL, SQUARE, L_SHAPE])
_ADDITIONS_IN_EIGHT = 5
_NEWLINE = ord("\n")


@bare_kernel
def converse(
    seeds: Seeds,
    max_blocks: int,
    max_turns: int,
    scenes: NDArray[np.void],
    grids: Grid,
    places: NDArray[np.intp],
    text: Bytes,
) -> int:
    """Make a task for each seed, and return the length of the text.

    Args:
        seeds: One for each task.
        max_blocks: As for `TaskGenerator`.
        max_turns: Likewise.
        scenes: One record of the dtype `SCENE` to work in.
        grids: Gets each task's start and target, in the shape (places, 2, 9, 11, 11).
        places: Where in `grids` each task goes.
        text: Gets each task's id, dialog and instruction, with a zero after each.
    """
    scene: Scene = scenes[0]
    end = 0
    for task in range(len(seeds)):
        scene.lane = task % LANES
        if scene.lane == 0:
            seed_twisters(seeds[task : task + LANES], scene.twisters, scene.keys)
        scene.count = 0
        scene.number, scene.word = uniform(scene.twisters, scene.lane, 0)
        clear_array(scene.sizes)
        clear_array(scene.grid)
        last_start = end = write_id(seeds[task], text, end)
        for turns_left in range(below(scene, max_turns), -1, -1):
            if not turns_left:
                copy_array(scene.grid, grids[places[task], 0])
            has_moved = False
            while not has_moved:
                move = below(scene, 8 if scene.count else _ADDITIONS_IN_EIGHT) - _ADDITIONS_IN_EIGHT
                if move < 0:
                    has_moved = _add(scene, max_blocks)
                elif move == 0:
                    has_moved = _remove(scene, max_blocks)
                elif move == 1:
                    has_moved = _shorten(scene, max_blocks)
                else:
                    has_moved = _recolour(scene, max_blocks)
            last_start, end = end, write_utterance(scene.slots, text, end) + 1
            text[end - 1] = _NEWLINE if turns_left else 0
        copy_array(scene.grid, grids[places[task], 1])
        copy_array(text[last_start:end], text[end:])
        end += end - last_start
    return end


@helper
def _add(scene: Scene, max_blocks: int) -> bool:
    if scene.count == NUM_COLOURS:
        return False
    slots, colour = scene.slots, pick_free_colour(scene)
    is_relative = scene.count > 0 and below(scene, 4) > 0
    origin = relative_place(scene) if is_relative else absolute_place(scene)
    noun = _NOUNS[below(scene, len(_NOUNS))]
    length, side, way = 2 + below(scene, 4), 2 + below(scene, 2), below(scene, 4)
    turn = (NORTH if way % 2 else EAST) + 2 * below(scene, 2)
    slots[phrases.SENTENCE] = phrases.ADDITIONS + noun
    slots[phrases.VERB] = (phrases.PLACING if noun == BLOCK else phrases.BUILDING) + below(scene, 3)
    slots[phrases.LENGTH], slots[phrases.SIDE] = phrases.NUMBERS + length, phrases.NUMBERS + side
    slots[phrases.WAY], slots[phrases.TURN] = phrases.WAYS + way, phrases.WAYS + turn

    # Each shape is some lines side by side, except that an L has a foot at the end of its line.
    along, across = UP if noun == TOWER else way, UP if noun == WALL else turn
    length = 1 if noun == BLOCK else side if noun == SQUARE else length
    size = length + side if noun == L_SHAPE else length * (side if noun >= WALL else 1)
    if size > max_blocks:
        return False
    forward = sideways = 0
    for index in range(size):
        x, y, z = shifted(shifted(origin, along, forward), across, sideways)
        if not in_zone(x, y, z) or scene.grid[y - BOTTOM, x + RADIUS, z + RADIUS]:
            return False
        cell = scene.cells[colour, index]
        cell[0], cell[1], cell[2] = x, y, z
        if forward + 1 < length:
            forward += 1
        else:
            forward, sideways = forward if noun == L_SHAPE else 0, sideways + 1
    build(scene, colour, noun, size)
    return True


@helper
def _remove(scene: Scene, max_blocks: int) -> bool:
    colour = pick_shape(scene)
    scene.slots[phrases.VERB] = phrases.REMOVING + below(scene, 3)
    scene.slots[phrases.SENTENCE] = phrases.REMOVALS + below(scene, 2)
    if scene.sizes[colour] > max_blocks:
        return False
    cut(scene, colour, 0)
    return True


@helper
def _shorten(scene: Scene, max_blocks: int) -> bool:
    colour, count = pick_shape(scene), 1 + below(scene, 2)
    size = scene.sizes[colour] - count
    if scene.nouns[colour] != TOWER or size < 2 or count > max_blocks:
        return False
    scene.slots[phrases.SENTENCE] = phrases.SHORTENINGS + count - 1
    cut(scene, colour, size)
    return True


@helper
def _recolour(scene: Scene, max_blocks: int) -> bool:
    old = pick_shape(scene)
    if scene.count == NUM_COLOURS:
        return False
    new, size = pick_free_colour(scene), scene.sizes[old]
    if 2 * size > max_blocks:
        return False
    scene.slots[phrases.SENTENCE] = phrases.RECOLOURING
    for index in range(size):
        for axis in range(3):
            scene.cells[new, index, axis] = scene.cells[old, index, axis]
    cut(scene, old, 0)
    build(scene, new, scene.nouns[old], size)
    return True
