"""What the agent sees, under the original environment's keys."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from tiltyard.worlds.trifinger.actions import action_space, read_actions
from tiltyard.worlds.trifinger.engine.rules import MAX_JOINT_SPEED
from tiltyard.worlds.trifinger.options import ActionType
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.figures import Floats

# A joint's limit gives a little when it is struck.
_OVERSHOOT = 0.2


def observation_space(action_type: ActionType) -> spaces.Dict:
    """Return a new space. The cube's position has no bounds, since it can be thrown out."""
    lowest, highest = figures.LOWEST_JOINTS - _OVERSHOOT, figures.HIGHEST_JOINTS + _OVERSHOOT
    radius = figures.ARENA_RADIUS
    robot = {
        "position": _box(lowest, highest),
        "velocity": _within(MAX_JOINT_SPEED, figures.NUM_JOINTS),
        "torque": _within(figures.MAX_ACTION_TORQUE, figures.NUM_JOINTS),
    }
    # A unit quaternion's rounding can carry a part just past 1.
    cube = {"position": _within(np.inf, 3), "orientation": _within(1 + 1e-6, 4)}
    return spaces.Dict(
        {
            "robot_observation": spaces.Dict(robot),
            "object_observation": spaces.Dict(cube),
            "action": action_space(action_type),
            "desired_goal": _box((-radius, -radius, 0), (radius, radius, figures.HIGHEST_GOAL)),
            "achieved_goal": _within(np.inf, 3),
        }
    )


def observe(action_type: ActionType, fields: Mapping[str, Floats]) -> dict[str, Any]:
    """Return a new observation of one episode or of a batch, given the state's arrays."""
    return {
        "robot_observation": {
            "position": fields["joint_positions"].copy(),
            "velocity": fields["joint_velocities"].copy(),
            "torque": fields["torques"].copy(),
        },
        "object_observation": {
            "position": fields["seen_position"].copy(),
            "orientation": fields["seen_orientation"].copy(),
        },
        "action": read_actions(action_type, fields["command"]),
        "desired_goal": fields["goal"].copy(),
        "achieved_goal": fields["seen_position"].copy(),
    }


def _box(low: ArrayLike, high: ArrayLike) -> spaces.Space[Any]:
    return spaces.Box(np.array(low, float), np.array(high, float), dtype=np.float64)


def _within(bound: float, size: int) -> spaces.Space[Any]:
    return spaces.Box(-bound, bound, (size,), np.float64)
