"""What happens around each millisecond of physics, on any engine: camera, reward and motors.

A `history` has a snapshot for each frame of the camera. If it is short, it is used as a ring.
"""

import math
from typing import Any

import numpy as np

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.trifinger.engine.layout import (
    CAMERA_PERIOD,
    COMMAND_SIZE,
    FIRST_CUBE,
    FIRST_SPEED,
    FIRST_TARGET,
    SINGLE_PRECISION,
    SNAPSHOT_SIZE,
    Record,
    Records,
)
from tiltyard.worlds.trifinger.portable.figures import NUM_JOINTS, Floats

STEP_SECONDS = 0.001
MAX_JOINT_SPEED = 10.0

POSITION_GAINS = (15.0, 15.0, 9.0)
VELOCITY_GAINS = (0.5, 1.0, 0.5)
SAFETY_GAINS = (0.08, 0.08, 0.04)
MAX_TORQUE = 0.396

# The arena's width, and the highest goal.
HORIZONTAL_RANGE, VERTICAL_RANGE = 0.39, 0.1


@helper
def reward_at(horizontal_distance: Any, vertical_distance: Any) -> Any:
    """Return one millisecond's reward for a cube so far from its goal."""
    return -(horizontal_distance / HORIZONTAL_RANGE + vertical_distance / VERTICAL_RANGE) / 2


@helper
def take_command(record: Record, command: Floats) -> None:
    """Begin a step, which holds the command for some milliseconds."""
    record.reward = 0.0
    for index in range(COMMAND_SIZE):
        record.command[index] = command[index]


@helper
def before_physics(record: Record, history: Floats) -> None:
    """Pay for the millisecond to come, and set the motors' torques for it."""
    frame = max(record.time_index - record.camera_delay, 0) // CAMERA_PERIOD % len(history)
    for index in range(7):
        record.seen_pose[index] = history[frame, FIRST_CUBE + index]
    measure_distances(record)
    reward = reward_at(record.horizontal_distance, record.vertical_distance)
    record.reward += reward
    record.total_reward += reward
    record.total_horizontal_distance += record.horizontal_distance
    record.total_vertical_distance += record.vertical_distance
    for joint in range(NUM_JOINTS):
        record.torques[joint] = _motor_torque(record, joint)


@helper
def after_physics(record: Record, history: Floats) -> None:
    """Move the clock on, once the engine has filled in `record.snapshot`."""
    record.time_index += 1
    if record.time_index % CAMERA_PERIOD == 0:
        frame = record.time_index // CAMERA_PERIOD % len(history)
        for index in range(SNAPSHOT_SIZE):
            history[frame, index] = record.snapshot[index]
    while record.goals[record.goal_index + 1, 0] <= record.time_index:
        record.goal_index += 1
        for axis in range(3):
            record.goal[axis] = record.goals[record.goal_index, 1 + axis]


@helper
def measure_distances(record: Record) -> None:
    """Find how far the cube, as the camera reports it, is from the goal."""
    x, y = record.goal[0] - record.seen_pose[0], record.goal[1] - record.seen_pose[1]
    record.horizontal_distance = math.sqrt(x * x + y * y)
    record.vertical_distance = abs(record.goal[2] - record.seen_pose[2])


@helper
def _motor_torque(record: Record, joint: int) -> float:
    kind, single = joint % 3, record.command[SINGLE_PRECISION] != 0
    angle, speed = record.snapshot[joint], record.snapshot[FIRST_SPEED + joint]
    torque, target = record.command[joint], record.command[FIRST_TARGET + joint]
    if not math.isnan(target):
        torque += POSITION_GAINS[kind] * (target - angle) - VELOCITY_GAINS[kind] * speed
    return _limited(_limited(torque, single) - SAFETY_GAINS[kind] * speed, single)


@helper
def _limited(torque: float, single: bool) -> float:
    """The original works in place on the action's torques, and so in their precision."""
    torque = min(max(torque, -MAX_TORQUE), MAX_TORQUE)
    return np.float64(np.float32(torque)) if single else torque


@kernel
def begin_tick(records: Records, history: Floats) -> None:
    """Run `before_physics` on the first record, for an engine that is driven from Python."""
    before_physics(records[0], history)


@kernel
def end_tick(records: Records, history: Floats) -> None:
    """Run `after_physics` likewise."""
    after_physics(records[0], history)
