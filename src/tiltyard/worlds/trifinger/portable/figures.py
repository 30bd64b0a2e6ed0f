"""The published constants of the TriFingerPro robot and of the 2021 task.

Units are SI, z is up, and the table is at z = 0. Each finger has an upper, a middle and a lower
joint, and a vector of nine values lists them finger by finger.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NUM_FINGERS = 3
NUM_JOINTS = 9
EPISODE_LENGTH = 120_000
GRAVITY = 9.81
UP = np.array((0.0, 0.0, 1.0))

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
# The motors' controller, for each kind of joint.
POSITION_GAINS = (15.0, 15.0, 9.0)
VELOCITY_GAINS = (0.5, 1.0, 0.5)
SAFETY_GAINS = (0.08, 0.08, 0.04)
MAX_TORQUE = 0.396
# Actions may ask for a little more than the motors give.
MAX_ACTION_TORQUE = 0.397

# Each link's mass, centre of mass and inertia (xx, yy, zz, xy, xz, yz), as its makers publish them.
LINK_MASSES = (0.26689, 0.27163, 0.05569)
LINK_CENTRES = (
    (0.006, 0.122, 0.0),
    (0.03935008, -0.00012438, -0.08666705),
    (0.016327, -0.00001095, -0.04284052),
)
LINK_INERTIAS = (
    (1.02362e-3, 6.450e-5, 1.02225e-3, 8.89e-6, -1.9e-7, 1.06e-6),
    (9.4060e-4, 9.4824e-4, 7.573e-5, -4.6e-7, -3.479e-5, 1.64e-6),
    (1.3626e-4, 1.3372e-4, 6.67e-6, 0.0, -6.62e-6, 4e-8),
)
# It stands in for the original engine's drag on each link.
JOINT_DAMPING = (0.0065, 0.0055, 0.0005)

TIP_RADIUS = 0.01
# The tip as the 2021 simulator had it: at its own origin, and heavier than the real one.
TIP_MASS = 0.031
TIP_INERTIA = 5.166666666666667e-07

CUBE_EDGE = 0.065
CUBE_MASS = 0.094
CUBE_INERTIA = 7.8976e-5
START_CUBE_POSE = (0.0, 0.0, CUBE_EDGE / 2, 0.0, 0.0, 0.0, 1.0)
# The original engine pads each mesh, so the cube acts as a larger one and rests higher.
PADDING = 0.001
CUBE_HALF_SIZE = CUBE_EDGE / 2 + PADDING
TIP_REACH = TIP_RADIUS + PADDING
# From the cube's centre to that of a tip on its side.
TOUCHING = CUBE_HALF_SIZE + PADDING + TIP_RADIUS

ARENA_RADIUS = 0.195
# The inside of the wall from the table up, as (radius, height).
WALL_PROFILE = ((ARENA_RADIUS, 0.0), (ARENA_RADIUS, 0.03), (0.278, 0.174))

# Goals keep the cube clear of the wall, however it is turned.
GOAL_RADIUS = ARENA_RADIUS - CUBE_EDGE * math.sqrt(3) / 2
LOWEST_GOAL, HIGHEST_GOAL = CUBE_EDGE / 2, 0.1
