"""The record that holds one episode, and the rows of numbers that the kernels take and keep."""

from typing import Annotated, Any

import numpy as np

from tiltyard.core.jit import record_dtype
from tiltyard.worlds.trifinger.portable.figures import NUM_JOINTS, Floats

# So many goals, as JSON, still fit in one command-line argument.
MAX_GOALS = 1200
CAMERA_PERIOD = 100
MAX_CAMERA_DELAY = 1000

# A snapshot has the joints' angles and speeds, and the cube's position and xyzw quaternion.
JOINTS, SPEEDS, CUBE = slice(0, 9), slice(9, 18), slice(18, 25)
FIRST_SPEED, FIRST_CUBE, SNAPSHOT_SIZE = SPEEDS.start, CUBE.start, CUBE.stop

# Every action becomes one command. A target of NaN switches off that joint's position control.
TORQUES, TARGETS, SINGLE_PRECISION = slice(0, 9), slice(9, 18), 18
FIRST_TARGET, COMMAND_SIZE = TARGETS.start, SINGLE_PRECISION + 1


class Record:
    """The fields of one episode, as the kernels see them. `RECORD` is the dtype."""

    episode_length: int
    camera_delay: int
    cube_mass: float
    friction: float

    time_index: int
    goal_index: int
    reward: float
    total_reward: float
    horizontal_distance: float
    vertical_distance: float
    total_horizontal_distance: float
    total_vertical_distance: float

    snapshot: Annotated[Floats, np.float64, (SNAPSHOT_SIZE,)]
    command: Annotated[Floats, np.float64, (COMMAND_SIZE,)]
    torques: Annotated[Floats, np.float64, (NUM_JOINTS,)]
    seen_pose: Annotated[Floats, np.float64, (7,)]
    goal: Annotated[Floats, np.float64, (3,)]

    # Each goal's start and position. One more, which never starts, ends the list.
    goals: Annotated[Floats, np.float64, (MAX_GOALS + 1, 4)]


RECORD = record_dtype(Record)

Records = Any
"""An array of dtype `RECORD`, whose items kernels read as `Record`."""
