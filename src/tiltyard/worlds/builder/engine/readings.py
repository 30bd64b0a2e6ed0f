"""What observations and rewards read from many records at once."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import bare_kernel, copy_array, helper, kernel
from tiltyard.worlds.builder.engine.layout import (
    BOTTOM,
    HEIGHT,
    RADIUS,
    Floats,
    Record,
    Records,
)
from tiltyard.worlds.builder.engine.physics import DEGREES, sight

COPIED_FIELDS = ("inventory", "compass", "pose", "grid", "target")
Copies = tuple[NDArray[Any], ...]


@helper
def copy_row(episode: Record, copies: Copies, index: int) -> None:
    """Do as `copy_fields` does for one record."""
    inventory, compass, pose, grid, target = copies
    copy_array(episode.inventory, inventory[index])
    copy_array(episode.compass, compass[index])
    if len(pose):
        copy_array(episode.pose, pose[index])
    if len(grid):
        copy_array(episode.grid, grid[index])
    if len(target):
        copy_array(episode.target, target[index])


@bare_kernel
def copy_fields(records: Records, copies: Copies) -> None:
    """Copy each of `COPIED_FIELDS` into its array. Any of the last three may have no rows."""
    for index in range(len(records)):
        copy_row(records[index], copies, index)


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
