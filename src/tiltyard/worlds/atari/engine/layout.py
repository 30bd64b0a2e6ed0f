"""The records that hold one game, and the settings of one observation."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import record_dtype

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]

PORTS = 4
SCREEN_WIDTH, MAX_HEIGHT, RAM_SIZE = 160, 256, 128
NO_OP = 0
PLAYING, TERMINATED, TRUNCATED = range(3)


class Record:
    """The fields of one game, as the kernels see them. `RECORD` is the dtype."""

    # The options.
    players: int
    max_cycles: int
    frame_skip: int
    sticky_actions: float
    noop_max: int
    mends_flag_capture: bool
    referee: int
    # Whether anyone looks at the screen before the last.
    max_pool: bool
    # What each port sends once its player has left.
    resting: Annotated[Ints, np.int32, (PORTS,)]

    random: np.uint64
    frames: int
    steps: int
    over: bool
    flags_captured: int

    # The referee's: whose button and whose move the game waits for, and since how many frames.
    awaited: int
    waited: int
    mover: int
    turn_frames: int
    overtime: Annotated[Ints, np.int32, (2,)]

    # For each port. `held` and `earned` are the emulator's input and output of one frame.
    held: Annotated[Ints, np.int32, (PORTS,)]
    earned: Annotated[Ints, np.int32, (PORTS,)]
    lives: Annotated[Ints, np.int32, (PORTS,)]
    points: Annotated[Ints, np.int32, (PORTS,)]
    total_points: Annotated[Ints, np.int32, (PORTS,)]
    # PLAYING, TERMINATED or TRUNCATED.
    status: Annotated[Ints, np.int32, (PORTS,)]

    ram: Annotated[Bytes, np.uint8, (RAM_SIZE,)]


class Lens:
    """How to turn a game's history into an observation. `LENS` is the dtype."""

    is_ram: bool
    max_pool: bool
    channels_first: bool
    height: int
    width: int
    colours: int
    frame_stack: int
    marker_size: int
    # Where each row and each column goes, which is elsewhere if the picture is mirrored.
    is_mirrored: bool
    rows: Annotated[Ints, np.int32, (MAX_HEIGHT,)]
    columns: Annotated[Ints, np.int32, (SCREEN_WIDTH,)]
    # The left edge of each column lies in this pixel of the screen, so many `width`ths into it.
    edges: Annotated[Ints, np.int32, (SCREEN_WIDTH + 1,)]
    shares: Annotated[Ints, np.int32, (SCREEN_WIDTH + 1,)]
    # For each colour, its brightness by the value of a pixel.
    palette: Annotated[Bytes, np.uint8, (3, 256)]


RECORD, LENS = record_dtype(Record), record_dtype(Lens)

Records = Any
"""An array of dtype `RECORD` or `LENS`, whose items kernels read as `Record` or `Lens`."""
