"""The TriFinger's rewards. Combine them with the arithmetic of `tiltyard.reward`."""

from typing import Any

import numpy as np

from tiltyard.reward import RewardFunction
from tiltyard.worlds.trifinger.portable.figures import CUBE_HALF_SIZE
from tiltyard.worlds.trifinger.state import State

__all__ = [
    "Angle",
    "ChallengeReward",
    "FingertipDistance",
    "HorizontalDistance",
    "Lift",
    "ReachDistance",
    "Success",
    "Torque",
    "VerticalDistance",
]


class ChallengeReward(RewardFunction):
    """The skill's reward, summed over the step's milliseconds. It adds up to the score."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.reward

    extract_batch = extract


class HorizontalDistance(RewardFunction):
    """The horizontal distance from the cube's reported position to its goal, in m."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.horizontal_distance

    extract_batch = extract


class VerticalDistance(RewardFunction):
    """The vertical distance from the cube's reported position to its goal, in m."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.vertical_distance

    extract_batch = extract


class Angle(RewardFunction):
    """The angle between the cube's reported orientation and its goal in `lift`, in rad."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.angle

    extract_batch = extract


class ReachDistance(RewardFunction):
    """The mean distance from the three tips to their goals in `reach`, in m."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.reach_distance

    extract_batch = extract


class Success(RewardFunction):
    """1 while the goal counts as reached, and otherwise 0."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.is_success * 1.0

    extract_batch = extract


class FingertipDistance(RewardFunction):
    """The mean distance from the three tips to the cube's true centre, in m."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        offsets = state.fingertips - state.cube_position[..., None, :]
        return np.linalg.norm(offsets, axis=-1).mean(axis=-1)

    extract_batch = extract


class Torque(RewardFunction):
    """The Euclidean norm of the nine torques applied in the last millisecond, in N m."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return np.linalg.norm(state.torques, axis=-1)

    extract_batch = extract


class Lift(RewardFunction):
    """The height of the cube's true centre above its resting position, in m. It is at least 0."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return np.maximum(state.cube_position[..., 2] - CUBE_HALF_SIZE, 0.0)

    extract_batch = extract


BUILT_IN = (
    ChallengeReward,
    HorizontalDistance,
    VerticalDistance,
    Angle,
    ReachDistance,
    Success,
    FingertipDistance,
    Torque,
    Lift,
)
