"""Finds a flying agent's quickest way to one of several clicks, by search over the real physics."""

import math

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.builder.engine.layout import Cell, Floats, Grid, Vector
from tiltyard.worlds.builder.engine.physics import (
    BORDER,
    DEGREES,
    HIGHEST,
    JUMP_SPEED,
    MAX_TURN,
    RADIANS,
    aim,
    body_blocks,
    is_solid,
    move,
    nearest,
)

# Each move is (bearing in degrees from east, speed 0 or 1, lift). The odd bearings keep the agent
# off the edges of cells, where a pose observed in float32 could mispredict the physics.
MOVES = np.array(
    [(11.0 + 45 * turn, 1, lift) for turn in range(8) for lift in (0, 1, -1)]
    + [(0, 0, 1), (0, 0, -1)]
)

_REACH = 7.5
_STANDING_HEIGHT = -0.26
# Places that share a bin count as one. A bin is smaller than a move: 0.75 along, or 0.35 up.
_BIN_WIDTH, _BIN_HEIGHT = 0.5, 0.33
_BINS = 40


@kernel
def plan_click(
    grid: Grid, pose: Floats, cells: NDArray[np.int64], points: Floats
) -> tuple[int, float, float, NDArray[np.int64]]:
    """Return the click that takes the fewest steps of flying and turning at once.

    Args:
        grid: The blocks.
        pose: x, y, z, pitch and yaw.
        cells: For each candidate, the cell to fill if it is empty, or else to break.
        points: For each candidate, where to look.

    Returns:
        The candidate's index or -1, the yaw and pitch to turn to, and the rows of `MOVES` to take.
    """
    seen = np.zeros((_BINS, _BINS, _BINS), np.bool_)
    places = np.empty((_BINS**3 + 1, 3))
    # For each place: the one before it, the move from there, and the number of moves.
    links = np.empty((_BINS**3 + 1, 3), np.int64)
    places[0, 0], places[0, 1], places[0, 2] = pose[0], pose[1], pose[2]
    links[0, 2], count, node = 0, 1, 0
    best, best_node, best_steps, best_yaw, best_pitch = -1, 0, math.inf, 0.0, 0.0
    while node < count and links[node, 2] + 1 < best_steps:
        eye = (places[node, 0], places[node, 1], places[node, 2])
        for index in range(len(cells)):
            yaw, pitch, distance = _towards(eye, points[index])
            turn = max(abs(shortest_turn(pose[4], yaw)), abs(pitch - pose[3]))
            steps = max(links[node, 2] + 1, math.ceil(turn / MAX_TURN))
            cell = (cells[index, 0], cells[index, 1], cells[index, 2])
            if (
                steps < best_steps
                and distance < _REACH
                and would_click(grid, eye, yaw, pitch, cell)
            ):
                best, best_node, best_steps, best_yaw, best_pitch = index, node, steps, yaw, pitch
        for index in range(len(MOVES) if links[node, 2] + 2 < best_steps else 0):
            x, y, z = _fly(grid, eye, MOVES[index])
            if y < min(_STANDING_HEIGHT, eye[1]) or _is_buried(grid, (x, y, z)) > _is_buried(
                grid, eye
            ):
                continue
            bin_index = (
                _bin(BORDER - x, _BIN_WIDTH),
                _bin(HIGHEST - y, _BIN_HEIGHT),
                _bin(BORDER - z, _BIN_WIDTH),
            )
            if not seen[bin_index]:
                seen[bin_index] = True
                places[count, 0], places[count, 1], places[count, 2] = x, y, z
                links[count, 0], links[count, 1], links[count, 2] = node, index, links[node, 2] + 1
                count += 1
        node += 1
    route = np.empty(links[best_node, 2], np.int64)
    for position in range(len(route) - 1, -1, -1):
        best_node, route[position] = links[best_node, 0], links[best_node, 1]
    return best, best_yaw, best_pitch, route


@helper
def shortest_turn(yaw: float, wanted: float) -> float:
    """Return the change of yaw, from -180 to 180, that leads to the wanted one."""
    return (wanted - yaw + 180) % 360 - 180


@helper
def would_click(grid: Grid, eye: Vector, yaw: float, pitch: float, cell: Cell) -> bool:
    """Return whether a click would break the block in a cell or, if there is none, fill it."""
    hit, front = aim(grid, eye, yaw, pitch)
    if is_solid(grid, cell[0], cell[1], cell[2]):
        return hit == cell
    return front == cell and not body_blocks(eye, cell)


@helper
def _towards(eye: Vector, point: Floats) -> Vector:
    """Return the yaw, pitch and distance of a point."""
    dx, dy, dz = point[0] - eye[0], point[1] - eye[1], point[2] - eye[2]
    level = math.sqrt(dx * dx + dz * dz)
    distance = math.sqrt(level * level + dy * dy)
    return math.atan2(dz, dx) * DEGREES + 90, math.atan2(dy, level) * DEGREES, distance


@helper
def _fly(grid: Grid, eye: Vector, how: Floats) -> Vector:
    direction = (math.cos(how[0] * RADIANS) * how[1], 0.0, math.sin(how[0] * RADIANS) * how[1])
    return move(grid, eye, direction, JUMP_SPEED * how[2], 2, True)[0]


@helper
def _is_buried(grid: Grid, eye: Vector) -> bool:
    x, y, z = nearest(eye[0]), nearest(eye[1]), nearest(eye[2])
    return is_solid(grid, x, y, z) or is_solid(grid, x, y - 1, z)


@helper
def _bin(offset: float, size: float) -> int:
    return min(max(int(offset / size), 0), _BINS - 1)
