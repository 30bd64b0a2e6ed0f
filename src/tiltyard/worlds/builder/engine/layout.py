"""The build zone's geometry, and the record that holds one episode."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import record_dtype

Grid = NDArray[np.int8]
Floats = NDArray[np.float64]
Vector = tuple[float, float, float]
Cell = tuple[int, int, int]

HEIGHT, WIDTH = 9, 11
SHAPE = (HEIGHT, WIDTH, WIDTH)
CELLS = HEIGHT * WIDTH * WIDTH
# The cell (x, y, z) is grid[y - BOTTOM, x + RADIUS, z + RADIUS].
BOTTOM, TOP, RADIUS = -1, 7, 5
FLOOR_Y, FLOOR_RADIUS = -2, 18
NUM_COLOURS = 6
FULL_STOCK = 20

ROTATIONS = 4
SHIFTS = 2 * WIDTH - 1
MAX_EDITS = 2 * CELLS

# Every action becomes one row of these controls.
BACK, RIGHT, LIFT, YAW, PITCH, COLOUR, BREAK, PLACE, END = range(9)
NUM_CONTROLS = 9


class Record:
    """The fields of one episode, as the kernels see them. `RECORD` is the dtype."""

    # The options.
    legacy: bool
    flying: bool
    select_and_place: bool
    max_steps: int
    frame_skip: int

    # The agent.
    x: float
    y: float
    z: float
    yaw: float
    pitch: float
    rise: float
    substeps: int
    resting: bool  # Standing still is known to change nothing.
    colour: int
    steps: int
    steps_taken: int
    complete: bool
    terminated: bool
    truncated: bool

    # Progress, counted in edits. See `matching`.
    wanted: int
    built: int
    matched: int
    best_match: int
    f1: float
    f1_change: float
    right_placements: float
    wrong_placements: float

    # Kept in the form in which they are observed.
    inventory: Annotated[NDArray[np.float32], np.float32, (NUM_COLOURS,)]
    compass: Annotated[NDArray[np.float32], np.float32, (1,)]
    pose: Annotated[NDArray[np.float32], np.float32, (5,)]

    grid: Annotated[Grid, np.int8, SHAPE]
    start: Annotated[Grid, np.int8, SHAPE]
    target: Annotated[Grid, np.int8, SHAPE]

    # The wanted edits as (layer, row, column, code), sorted, and where each layer begins.
    layer_starts: Annotated[NDArray[np.int16], np.int16, (HEIGHT + 1,)]
    edits: Annotated[NDArray[np.int8], np.int8, (MAX_EDITS, 4)]
    # For each rotation, the admissible shifts: least and most in rows, then in columns.
    shift_limits: Annotated[NDArray[np.int8], np.int8, (ROTATIONS, 4)]
    # How many edits match under each alignment.
    matches: Annotated[NDArray[np.int16], np.int16, (ROTATIONS * SHIFTS * SHIFTS,)]


RECORD = record_dtype(Record)

Records = Any
"""An array of dtype `RECORD`, whose items kernels read as `Record`."""
