"""What happens around each millisecond of physics, on any engine: camera, reward and motors.

A `history` has a snapshot for each frame of the camera. If it is short, it is used as a ring.
"""

import math

import numpy as np

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.trifinger.engine.layout import (
    CAMERA_PERIOD,
    COMMAND_SIZE,
    FIRST_CUBE,
    FIRST_SPEED,
    FIRST_TARGET,
    REACH,
    SINGLE_PRECISION,
    SNAPSHOT_SIZE,
    Record,
    Records,
)
from tiltyard.worlds.trifinger.engine.scoring import errors_of, is_reached, reward_for
from tiltyard.worlds.trifinger.portable.figures import (
    FINGER_YAWS,
    HOLDER_HEIGHT,
    MAX_TORQUE,
    MIDDLE_JOINT,
    NUM_FINGERS,
    NUM_JOINTS,
    POSITION_GAINS,
    SAFETY_GAINS,
    VELOCITY_GAINS,
    Floats,
)
from tiltyard.worlds.trifinger.portable.kinematics import LINK_LENGTH, SIDEWAYS

STEP_SECONDS = 0.001
MAX_JOINT_SPEED = 10.0


@helper
def before_step(record: Record, command: Floats) -> None:
    """Begin a step, which holds the command for some milliseconds."""
    record.reward, record.step_start = 0.0, record.time_index
    record.is_uneven = (record.joint_noise if record.skill == REACH else record.camera_noise) > 0
    for index in range(COMMAND_SIZE):
        record.command[index] = command[index]


@helper
def before_physics(record: Record, history: Floats) -> None:
    """Pay for the cube in the millisecond to come, and set the motors' torques for it."""
    frame = max(record.time_index - record.camera_delay, 0) // CAMERA_PERIOD
    if frame != record.seen_frame:
        record.seen_frame = frame
        record.is_uneven |= record.skill != REACH and record.time_index != record.step_start
        for index in range(7):
            record.seen_pose[index] = history[frame % len(history), FIRST_CUBE + index]
    if record.skill != REACH:
        _pay(record, 1)
    command = record.command[:]
    if record.action_delay:
        ring = record.commands
        for index in range(COMMAND_SIZE):
            ring[(record.time_index + record.action_delay) % len(ring), index] = command[index]
        command = ring[record.time_index % len(ring)]
    for joint in range(NUM_JOINTS):
        record.torques[joint] = _motor_torque(record, command, joint)


@helper
def after_physics(record: Record, history: Floats) -> None:
    """Move the clock on, once the engine has filled in `record.snapshot`."""
    record.time_index += 1
    if record.time_index % CAMERA_PERIOD == 0:
        frame = record.time_index // CAMERA_PERIOD % len(history)
        for index in range(SNAPSHOT_SIZE):
            history[frame, index] = record.snapshot[index]
    if record.skill != REACH:
        _update_goal(record)


@helper
def after_step(record: Record, step_size: int) -> None:
    """End a step. No camera holds the tips, so it pays for them only now, where they have come."""
    ticks = record.time_index - record.step_start
    record.is_uneven |= ticks != step_size
    if record.skill == REACH:
        _locate_tips(record)
        _pay(record, ticks)
        _update_goal(record)


@helper
def _pay(record: Record, ticks: int) -> None:
    reward = _measure(record)
    for _ in range(ticks):
        record.reward += reward
        record.total_reward += reward
    record.total_horizontal_distance += ticks * record.horizontal_distance
    record.total_vertical_distance += ticks * record.vertical_distance
    record.total_angle += ticks * record.angle
    record.total_reach_distance += ticks * record.reach_distance


@helper
def _measure(record: Record) -> float:
    """Note the errors, and return a millisecond's reward for them."""
    achieved = record.tips[:] if record.skill == REACH else record.seen_pose[:]
    errors = errors_of(record.skill, achieved, record.goal)
    record.horizontal_distance, record.vertical_distance = errors[0], errors[1]
    record.angle, record.reach_distance = errors[2], errors[3]
    record.is_success = is_reached(errors)
    return reward_for(record.skill, record.sparse, errors)


@helper
def _update_goal(record: Record) -> None:
    while record.goals[record.next_goal] <= record.time_index:
        for index in range(record.goal_size):
            record.goal[index] = record.goals[record.next_goal + 1 + index]
        record.next_goal += 1 + record.goal_size
        record.is_uneven = True


@helper
def _locate_tips(record: Record) -> None:
    """Do as `forward_kinematics` does."""
    for finger in range(NUM_FINGERS):
        at, yaw = 3 * finger, FINGER_YAWS[finger]
        upper, middle = record.snapshot[at], record.snapshot[at + 1]
        lower = middle + record.snapshot[at + 2]
        depth = LINK_LENGTH * (math.cos(middle) + math.cos(lower))
        x = SIDEWAYS * math.cos(upper) - depth * math.sin(upper)
        y = MIDDLE_JOINT[1] + LINK_LENGTH * (math.sin(middle) + math.sin(lower))
        record.tips[at] = math.cos(yaw) * x - math.sin(yaw) * y
        record.tips[at + 1] = math.sin(yaw) * x + math.cos(yaw) * y
        record.tips[at + 2] = HOLDER_HEIGHT - SIDEWAYS * math.sin(upper) - depth * math.cos(upper)


@helper
def _motor_torque(record: Record, command: Floats, joint: int) -> float:
    kind, single = joint % 3, command[SINGLE_PRECISION] != 0
    angle, speed = record.snapshot[joint], record.snapshot[FIRST_SPEED + joint]
    torque, target = command[joint], command[FIRST_TARGET + joint]
    if not math.isnan(target):
        torque += POSITION_GAINS[kind] * (target - angle) - VELOCITY_GAINS[kind] * speed
    return _limited(_limited(torque, single) - SAFETY_GAINS[kind] * speed, single)


@helper
def _limited(torque: float, single: bool) -> float:
    """The original works in place on the action's torques, and so in their precision."""
    torque = min(max(torque, -MAX_TORQUE), MAX_TORQUE)
    return np.float64(np.float32(torque)) if single else torque


@kernel
def begin_episode(records: Records, row: int) -> None:
    """Take up the first goal of a record that has just been filled in."""
    record = records[row]
    _update_goal(record)
    _locate_tips(record)
    _measure(record)
    record.is_uneven = False


@kernel
def begin_tick(records: Records, history: Floats) -> None:
    """Run `before_physics` on the first record, for an engine that is driven from Python."""
    before_physics(records[0], history)


@kernel
def end_tick(records: Records, history: Floats) -> None:
    """Run `after_physics` likewise."""
    after_physics(records[0], history)


@kernel
def begin_step(records: Records, command: Floats) -> None:
    """Run `before_step` likewise."""
    before_step(records[0], command)


@kernel
def end_step(records: Records, step_size: int) -> None:
    """Run `after_step` likewise."""
    after_step(records[0], step_size)
