"""The start of an episode, and one step of it."""

import math

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import Cursor, claim, helper, kernel
from tiltyard.worlds.builder.engine.layout import (
    BACK,
    BOTTOM,
    BREAK,
    COLOUR,
    END,
    FULL_STOCK,
    HEIGHT,
    LIFT,
    PITCH,
    PLACE,
    RADIUS,
    RIGHT,
    WIDTH,
    YAW,
    Floats,
    Grid,
    Record,
    Records,
)
from tiltyard.worlds.builder.engine.matching import begin_matching, f1_of, set_cell
from tiltyard.worlds.builder.engine.physics import (
    DEGREES,
    JUMP_SPEED,
    aim,
    body_blocks,
    heading,
    in_zone,
    is_solid,
    move,
    sight,
)

_ROWS_PER_CLAIM = 64


@kernel
def restart(records: Records, index: int, start: Grid, target: Grid) -> None:
    """Begin an episode in one record."""
    episode: Record = records[index]
    episode.inventory[:] = FULL_STOCK
    for layer in range(HEIGHT):
        for row in range(WIDTH):
            for column in range(WIDTH):
                colour = start[layer, row, column]
                episode.start[layer, row, column] = episode.grid[layer, row, column] = colour
                episode.target[layer, row, column] = target[layer, row, column]
                if colour and (episode.legacy or episode.inventory[colour - 1] > 0):
                    episode.inventory[colour - 1] -= 1
    begin_matching(episode)
    episode.matched = episode.steps = 0
    episode.f1 = f1_of(0, episode.wanted, 0)
    episode.f1_change = episode.right_placements = episode.wrong_placements = 0.0
    episode.complete = episode.terminated = episode.truncated = False

    height = 0
    while not episode.legacy and (
        is_solid(start, 0, height, 0) or is_solid(start, 0, height - 1, 0)
    ):
        height += 1
    episode.x, episode.y, episode.z = 0.0, height, 0.0
    episode.yaw = episode.pitch = episode.rise = 0.0
    episode.substeps, episode.colour = 2, 1
    _show_pose(episode)
    if episode.legacy:
        episode.compass[0] = 0


@kernel
def step_rows(records: Records, controls: Floats, rows: NDArray[np.bool_], cursor: Cursor) -> None:
    """Advance each marked record by its row of controls."""
    while True:
        first = claim(cursor, _ROWS_PER_CLAIM)
        if first >= len(records):
            return
        for index in range(first, min(first + _ROWS_PER_CLAIM, len(records))):
            if rows[index]:
                _step(records[index], controls[index])


@kernel
def step_first(records: Records, controls: Floats) -> tuple[bool, bool]:
    """Advance the first record, and return `terminated` and `truncated`."""
    episode: Record = records[0]
    _step(episode, controls)
    return episode.terminated, episode.truncated


@kernel
def _step(episode: Record, controls: Floats) -> None:
    if controls[LIFT] != 0 and episode.rise == 0:
        episode.rise = JUMP_SPEED * controls[LIFT]
    breaks, places = controls[BREAK] != 0, controls[PLACE] != 0
    if controls[COLOUR] != 0:
        episode.colour = int(controls[COLOUR])
        if episode.select_and_place:
            breaks, places = False, True
    episode.yaw += controls[YAW]
    episode.pitch = min(max(episode.pitch + controls[PITCH], -90.0), 90.0)

    built_before = episode.built
    if breaks != places:
        _click(episode, places)

    eye = (episode.x, episode.y, episode.z)
    direction = heading(controls[BACK], controls[RIGHT], episode.yaw, episode.pitch, episode.flying)
    eye, episode.rise, episode.substeps = move(
        episode.grid, eye, direction, episode.rise, episode.substeps, episode.flying
    )
    episode.x, episode.y, episode.z = eye
    if episode.yaw > 360:
        episode.yaw -= 360
    elif episode.yaw < 0:
        episode.yaw += 360
    _show_pose(episode)

    _note_progress(episode, built_before)
    episode.complete = episode.matched == episode.wanted and (episode.legacy or episode.f1 == 1)
    episode.steps += 1
    episode.terminated = episode.complete or controls[END] != 0
    episode.truncated = episode.steps >= episode.max_steps and not episode.terminated


@kernel
def _click(episode: Record, places: bool) -> None:
    eye = (episode.x, episode.y, episode.z)
    hit, front = aim(episode.grid, eye, episode.yaw, episode.pitch)
    x, y, z = front if places else hit
    if not in_zone(x, y, z):
        return
    layer, row, column = y - BOTTOM, x + RADIUS, z + RADIUS
    colour = episode.colour if places else episode.grid[layer, row, column]
    if places and (episode.inventory[colour - 1] <= 0 or body_blocks(eye, front)):
        return
    episode.inventory[colour - 1] += -1 if places else 1
    set_cell(episode, layer, row, column, colour if places else 0)


@helper
def _note_progress(episode: Record, built_before: int) -> None:
    matched_before, f1_before = episode.matched, episode.f1
    # Under the 2022 rules a recolouring leaves `built` as it was, and so goes unnoticed.
    if episode.built != built_before:
        episode.matched = episode.best_match
        episode.f1 = f1_of(episode.matched, episode.wanted, episode.built)
    episode.f1_change = episode.f1 - f1_before
    episode.right_placements = episode.matched - matched_before
    episode.wrong_placements = 0 if episode.right_placements else episode.built - built_before


@helper
def _show_pose(episode: Record) -> None:
    episode.compass[0] = episode.yaw - 180
    pose = episode.pose
    pose[0], pose[1], pose[2] = episode.x, episode.y, episode.z
    pose[3], pose[4] = episode.pitch, episode.yaw


@kernel
def distances_to_work(records: Records) -> Floats:
    """Return each eye's distance to the nearest of the task's cells that is not yet right."""
    distances = np.zeros(len(records))
    for index in range(len(records)):
        episode: Record = records[index]
        least = math.inf
        for edit in episode.edits[: episode.wanted]:
            layer, row, column = edit[0], edit[1], edit[2]
            if episode.grid[layer, row, column] != episode.target[layer, row, column]:
                dx, dz = row - RADIUS - episode.x, column - RADIUS - episode.z
                dy = layer + BOTTOM - episode.y
                least = min(least, dx * dx + dy * dy + dz * dz)
        if least < math.inf:
            distances[index] = math.sqrt(least)
    return distances


@kernel
def angles_to_work(records: Records) -> Floats:
    """Return the least angle from each line of sight to the lowest cells that are not yet right."""
    angles = np.zeros(len(records))
    for index in range(len(records)):
        episode: Record = records[index]
        ahead = sight(episode.yaw, episode.pitch)
        lowest, closest = HEIGHT, -1.0
        for edit in episode.edits[: episode.wanted]:
            layer, row, column = edit[0], edit[1], edit[2]
            colour = episode.grid[layer, row, column]
            if layer <= lowest and colour != episode.target[layer, row, column]:
                dx, dz = row - RADIUS - episode.x, column - RADIUS - episode.z
                dy = layer + BOTTOM - episode.y - (0.0 if colour else 0.5)
                length = math.sqrt(dx * dx + dy * dy + dz * dz)
                along = dx * ahead[0] + dy * ahead[1] + dz * ahead[2]
                lowest, closest = layer, max(closest, along / length if length else 1.0)
        if lowest < HEIGHT:
            angles[index] = math.acos(min(closest, 1.0)) * DEGREES
    return angles
