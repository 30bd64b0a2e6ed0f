"""The published figures of the TriFingerPro robot and of the 2021 task.

Units are SI, z is up, and the table is at z = 0. Each finger has an upper, a middle and a lower
joint, and a vector of nine goes finger by finger.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NUM_FINGERS = 3
NUM_JOINTS = 9
EPISODE_LENGTH = 120_000
GRAVITY = 9.81

# The fingers hang from one point, each turned about the vertical.
HOLDER_HEIGHT = 0.29
FINGER_YAWS = (0.0, -2 * math.pi / 3, -4 * math.pi / 3)
# Where each joint, and the centre of the tip, lies in the frame of the link before.
MIDDLE_JOINT = (0.01685, 0.0505, 0.0)
LOWER_JOINT = (0.05015, 0.0, -0.16)
TIP = (0.019, 0.0, -0.16)

LOWEST_JOINTS = np.tile((-0.33, 0.0, -2.7), NUM_FINGERS)
HIGHEST_JOINTS = np.tile((1.0, 1.57, 0.0), NUM_FINGERS)
START_JOINTS = np.tile(np.array((0.0, 0.9, -1.7), np.float32), NUM_FINGERS).astype(float)
# Actions may ask for a little more than the motors give.
MAX_ACTION_TORQUE = 0.397

TIP_RADIUS = 0.01
# The tip as the 2021 simulator had it: at its own origin, and heavier than the real one.
TIP_MASS = 0.031
TIP_INERTIA = 5.166666666666667e-07

CUBE_EDGE = 0.065
CUBE_MASS = 0.094
START_CUBE_POSE = (0.0, 0.0, CUBE_EDGE / 2, 0.0, 0.0, 0.0, 1.0)
# The original engine pads each mesh, so the cube acts as a larger one and rests higher.
PADDING = 0.001
CUBE_HALF_SIZE = CUBE_EDGE / 2 + PADDING

ARENA_RADIUS = 0.195
# The inside of the wall from the table up, as (radius, height).
WALL_PROFILE = ((ARENA_RADIUS, 0.0), (ARENA_RADIUS, 0.03), (0.278, 0.174))

# Goals keep the cube clear of the wall, however it is turned.
GOAL_RADIUS = ARENA_RADIUS - CUBE_EDGE * math.sqrt(3) / 2
LOWEST_GOAL, HIGHEST_GOAL = CUBE_EDGE / 2, 0.1
