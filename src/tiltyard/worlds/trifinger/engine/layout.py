"""The record that holds one episode, and the rows of numbers that the kernels take and keep."""

from typing import Annotated, Any

import numpy as np

from tiltyard.core.jit import record_dtype
from tiltyard.worlds.trifinger.portable.figures import NUM_JOINTS, Floats

# So many starts and coordinates, as JSON, still fit in one command-line argument.
MAX_GOAL_NUMBERS = 4800
CAMERA_PERIOD = 100
MAX_CAMERA_DELAY, MAX_ACTION_DELAY = 1000, 100

CARRY, REACH, PUSH, LIFT = range(4)

# A snapshot has the joints' angles and speeds, and the cube's position and xyzw quaternion.
JOINTS, SPEEDS, CUBE = slice(0, 9), slice(9, 18), slice(18, 25)
FIRST_SPEED, FIRST_CUBE, SNAPSHOT_SIZE = SPEEDS.start, CUBE.start, CUBE.stop

# Every action becomes one command. A target of NaN switches off that joint's position control.
TORQUES, TARGETS, SINGLE_PRECISION = slice(0, 9), slice(9, 18), 18
FIRST_TARGET, COMMAND_SIZE = TARGETS.start, SINGLE_PRECISION + 1


class Record:
    """The fields of one episode, as the kernels see them. `RECORD` is the dtype."""

    skill: int
    goal_size: int
    sparse: bool
    episode_length: int
    camera_delay: int
    action_delay: int
    cube_mass: float
    friction: float
    camera_noise: float
    joint_noise: float
    noise_key: Annotated[Any, np.uint8, (16,)]

    time_index: int
    seen_frame: int
    next_goal: int
    step_start: int
    # Whether the last step paid for more, or less, than its observation shows.
    is_uneven: bool
    is_success: bool
    reward: float
    total_reward: float
    horizontal_distance: float
    vertical_distance: float
    angle: float
    reach_distance: float
    total_horizontal_distance: float
    total_vertical_distance: float
    total_angle: float
    total_reach_distance: float

    snapshot: Annotated[Floats, np.float64, (SNAPSHOT_SIZE,)]
    command: Annotated[Floats, np.float64, (COMMAND_SIZE,)]
    torques: Annotated[Floats, np.float64, (NUM_JOINTS,)]
    seen_pose: Annotated[Floats, np.float64, (7,)]
    tips: Annotated[Floats, np.float64, (9,)]
    goal: Annotated[Floats, np.float64, (9,)]

    # A ring with the command of each recent millisecond.
    commands: Annotated[Floats, np.float64, (MAX_ACTION_DELAY + 1, COMMAND_SIZE)]
    # Each goal's start and numbers, which `next_goal` indexes. A start of infinity ends them.
    goals: Annotated[Floats, np.float64, (MAX_GOAL_NUMBERS + 1,)]


RECORD = record_dtype(Record)

Records = Any
"""An array of dtype `RECORD`, whose items kernels read as `Record`."""
