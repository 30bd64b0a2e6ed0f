"""Aiming and moving.

Exact ties are common, so the order of every floating-point operation here is part of the rules.
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from tiltyard.core.jit import helper
from tiltyard.worlds.builder.engine.layout import (
    BOTTOM,
    FLOOR_RADIUS,
    FLOOR_Y,
    RADIUS,
    TOP,
    Cell,
    Grid,
    Vector,
)

RADIANS = math.pi / 180
DEGREES = 180 / math.pi
JUMP_SPEED = math.sqrt(48)
STEP_SECONDS = 0.05
MAX_TURN = 5.0
WALKING_SPEED, FLYING_SPEED = 5.0, 15.0
GRAVITY, TERMINAL_SPEED = 20.0, 50.0
BODY_PADDING = 0.25
BORDER, LOWEST, HIGHEST = 7, -3, 10
SIGHT_SAMPLES, SAMPLES_PER_CELL = 40, 5
NOWHERE = (0, -100, 0)

# Discrete actions leave every angle at a multiple of 5 degrees, so a table spares most sines.
_TABLE_START = -180
_COS_SIN = np.array(
    [
        (math.cos(angle * RADIANS), math.sin(angle * RADIANS))
        for angle in range(_TABLE_START, 550, 5)
    ]
)


@helper
def cos_sin(degrees: float) -> tuple[float, float]:
    """Return the cosine and sine of an angle, to the last bit as `math` does."""
    row = int((degrees - _TABLE_START) * 0.2)
    if 0 <= row < len(_COS_SIN) and _TABLE_START + 5 * row == degrees:
        return float(_COS_SIN[row, 0]), float(_COS_SIN[row, 1])
    return math.cos(degrees * RADIANS), math.sin(degrees * RADIANS)


def nearest(value: float) -> int:
    """Return the nearest integer, with ties to even. Kernels can call it too."""
    return round(value)


@numba.extending.type_callable(nearest)  # type: ignore[untyped-decorator]
def _type_nearest(context: Any) -> Any:
    return lambda value: numba.int64


@numba.extending.lower_builtin(nearest, numba.float64)  # type: ignore[untyped-decorator]
def _lower_nearest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    # This is one instruction on x86, and Numba's `round` is two.
    kind = ir.FunctionType(ir.IntType(64), [ir.DoubleType()])
    function = builder.module.declare_intrinsic("llvm.llrint", [kind.return_type, *kind.args], kind)
    return builder.call(function, arguments)


@helper
def in_zone(x: int, y: int, z: int) -> bool:
    """Return whether blocks can stand in a cell."""
    return -RADIUS <= x <= RADIUS and -RADIUS <= z <= RADIUS and BOTTOM <= y <= TOP


@helper
def may_be_at(x: float, y: float, z: float) -> bool:
    """Return whether an eye is within the border."""
    return abs(x) <= BORDER and abs(z) <= BORDER and LOWEST <= y < HIGHEST


@helper
def is_solid(grid: Grid, x: int, y: int, z: int) -> bool:
    """Return whether a cell is floor, or holds a block."""
    if in_zone(x, y, z):
        # Unsigned indices spare Numba the check for negative ones.
        return bool(grid[np.uintp(y - BOTTOM), np.uintp(x + RADIUS), np.uintp(z + RADIUS)] != 0)
    return y == FLOOR_Y and abs(x) <= FLOOR_RADIUS and abs(z) <= FLOOR_RADIUS


@helper
def sight(yaw: float, pitch: float) -> Vector:
    """Return the unit vector along which the agent looks."""
    level, climb = cos_sin(pitch)
    east, south = cos_sin(yaw - 90)
    return east * level, climb, south * level


@helper
def aim(grid: Grid, eye: Vector, yaw: float, pitch: float) -> tuple[Cell, Cell]:
    """Return the first solid cell in reach, and the cell sampled before it, or `NOWHERE`."""
    dx, dy, dz = sight(yaw, pitch)
    dx, dy, dz = dx / SAMPLES_PER_CELL, dy / SAMPLES_PER_CELL, dz / SAMPLES_PER_CELL
    x, y, z = eye
    front = NOWHERE
    for _ in range(SIGHT_SAMPLES):
        cell = (nearest(x), nearest(y), nearest(z))
        if is_solid(grid, cell[0], cell[1], cell[2]):
            return cell, front
        if not in_zone(cell[0], cell[1], cell[2]) and (
            (abs(cell[0]) > RADIUS and x * dx >= 0) or (abs(cell[2]) > RADIUS and z * dz >= 0)
        ):
            break  # It has left the zone for good, so no click could change a thing.
        front = cell
        x, y, z = x + dx, y + dy, z + dz
    return NOWHERE, NOWHERE


@helper
def body_blocks(eye: Vector, cell: Cell) -> bool:
    """Return whether the agent's body keeps a block out of a cell."""
    x, y, z = cell
    feet = (eye[1] - 1) + BODY_PADDING
    beside = not (x - 0.5 <= eye[0] <= x + 0.5 and z - 0.5 <= eye[2] <= z + 0.5)
    return not beside and (y <= feet <= y + 1 or y <= feet + 1 <= y + 1)


@helper
def heading(back: float, right: float, yaw: float, pitch: float, flying: bool) -> Vector:
    """Return the unit vector along which the controls move the agent, or zeros."""
    if back == 0 and right == 0:
        return 0.0, 0.0, 0.0
    east, south = cos_sin(yaw + _bearing(back, right))
    if not flying or right != 0:
        return east, 0.0, south
    level, climb = cos_sin(pitch)
    return east * level, -climb if back > 0 else climb, south * level


@helper
def _bearing(back: float, right: float) -> float:
    """Return the degrees from the agent's right to its motion. The axes need no `atan2`."""
    if right == 0:
        return 90.0 if back > 0 else -90.0
    if back == 0:
        return 0.0 if right > 0 else 180.0
    return math.atan2(back, right) * DEGREES


@helper
def move(
    grid: Grid, eye: Vector, direction: Vector, rise: float, substeps: int, flying: bool
) -> tuple[Vector, float, int]:
    """Move for one step. Return the eye, the vertical speed, and the next step's substeps."""
    seconds = STEP_SECONDS / substeps
    length = seconds * (FLYING_SPEED if flying else WALKING_SPEED)
    for _ in range(substeps):
        if not flying:
            rise -= seconds * GRAVITY
            substeps = 12 if rise < -14 else 8 if rise < -10 else 4 if rise < -5 else 2
            rise = max(rise, -TERMINAL_SPEED)
        x = eye[0] + direction[0] * length
        y = eye[1] + (direction[1] * length + rise * seconds)
        z = eye[2] + direction[2] * length
        if not may_be_at(x, y, z):
            if flying:
                continue
            x, z = eye[0], eye[2]
        eye, stopped = _collide(grid, x, y, z)
        if stopped:
            rise = 0.0
    return eye, 0.0 if flying else rise, substeps


@helper
def _collide(grid: Grid, x: float, y: float, z: float) -> tuple[Vector, bool]:
    """Push the body out of its six neighbours. Return it, and whether it hit floor or ceiling."""
    cell_x, cell_y, cell_z = nearest(x), nearest(y), nearest(z)
    off_x, off_y, off_z = x - np.rint(x), y - np.rint(y), z - np.rint(z)
    # The body can lean into only one side of each axis.
    side_x, side_y, side_z = _leaning(off_x), _leaning(off_y), _leaning(off_z)
    stopped = side_y != 0 and _stops_body(grid, cell_x, cell_y + side_y, cell_z)
    if stopped:
        y -= off_y - math.copysign(BODY_PADDING, off_y)
    # The rarer condition comes first, since the processor predicts it better.
    if _stops_body(grid, cell_x + side_x, cell_y, cell_z) and side_x != 0:
        x -= off_x - math.copysign(BODY_PADDING, off_x)
    if _stops_body(grid, cell_x, cell_y, cell_z + side_z) and side_z != 0:
        z -= off_z - math.copysign(BODY_PADDING, off_z)
    return (x, y, z), stopped


@helper
def _leaning(offset: float) -> int:
    return int(offset >= BODY_PADDING) - int(offset <= -BODY_PADDING)


@helper
def _stops_body(grid: Grid, x: int, y: int, z: int) -> bool:
    return is_solid(grid, x, y, z) or is_solid(grid, x, y - 1, z)
