"""What the agent sees: under the original environment's keys, or flat."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from tiltyard.worlds.trifinger.actions import action_space, read_actions
from tiltyard.worlds.trifinger.engine.rules import MAX_JOINT_SPEED
from tiltyard.worlds.trifinger.noise import noisy_cube, noisy_joints
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.kinematics import forward_kinematics
from tiltyard.worlds.trifinger.skills import SKILLS

# A joint can overshoot its limit a little when it hits it.
_OVERSHOOT = 0.2
_LOWEST, _HIGHEST = figures.LOWEST_JOINTS - _OVERSHOOT, figures.HIGHEST_JOINTS + _OVERSHOOT


def observation_space(options: Options) -> spaces.Dict:
    """Return a new space. The cube's position has no bounds, since it can be thrown out."""
    skill = SKILLS[options.skill]
    robot = {
        "position": _box(_LOWEST, _HIGHEST),
        "velocity": _within(MAX_JOINT_SPEED, figures.NUM_JOINTS),
        "torque": _within(figures.MAX_ACTION_TORQUE, figures.NUM_JOINTS),
    }
    # A unit quaternion's rounding can carry a part just past 1.
    cube = {"position": _within(np.inf, 3), "orientation": _within(1 + 1e-6, 4)}
    parts: dict[str, spaces.Space[Any]] = {
        "desired_goal": _box(skill.lowest, skill.highest),
        "achieved_goal": _within(np.inf, skill.size),
    }
    if options.flat_observations:
        bounds = [(box.low, box.high) for box in (*robot.values(), *cube.values())]
        parts["observation"] = _box(*np.concatenate(bounds, axis=1))
    else:
        parts["robot_observation"] = spaces.Dict({**robot})
        parts["object_observation"] = spaces.Dict({**cube})
        parts["action"] = action_space(options.action_type)
    return spaces.Dict(parts)


def observe(options: Options, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return a new observation of one episode or of a batch, given the state's arrays."""
    if options.joint_noise:
        angles, speeds = noisy_joints(fields)
        angles = angles.clip(_LOWEST, _HIGHEST)
        speeds = speeds.clip(-MAX_JOINT_SPEED, MAX_JOINT_SPEED)
    else:
        angles, speeds = fields["joint_positions"].copy(), fields["joint_velocities"].copy()
    if options.camera_noise:
        position, orientation = noisy_cube(fields)
    else:
        position, orientation = fields["seen_position"].copy(), fields["seen_orientation"].copy()

    if options.skill == "lift":
        achieved = np.concatenate((position, orientation), axis=-1)
    elif options.skill != "reach":
        achieved = position.copy()
    elif options.joint_noise:
        achieved = forward_kinematics(angles).reshape(angles.shape)
    else:
        achieved = fields["tips"].copy()

    torques, desired = fields["torques"].copy(), fields["goal"].copy()
    if options.flat_observations:
        flat = np.concatenate((angles, speeds, torques, position, orientation), axis=-1)
        return {"observation": flat, "desired_goal": desired, "achieved_goal": achieved}
    return {
        "robot_observation": {"position": angles, "velocity": speeds, "torque": torques},
        "object_observation": {"position": position, "orientation": orientation},
        "action": read_actions(options.action_type, fields["command"]),
        "desired_goal": desired,
        "achieved_goal": achieved,
    }


def _box(low: ArrayLike, high: ArrayLike) -> spaces.Box:
    return spaces.Box(np.array(low, float), np.array(high, float), dtype=np.float64)


def _within(bound: float, size: int) -> spaces.Box:
    return spaces.Box(-bound, bound, (size,), np.float64)
