"""The builder's rewards. Combine them with the arithmetic of `tiltyard.reward`."""

from typing import Any

from tiltyard.reward import RewardFunction, Score
from tiltyard.worlds.builder.options import Options
from tiltyard.worlds.builder.state import State

__all__ = [
    "Angle",
    "Completion",
    "Distance",
    "F1Change",
    "InPlace",
    "RightPlacements",
    "Steps",
    "WrongPlacements",
]


class RightPlacements(RewardFunction):
    """+1 for an edit that raises the best match with the target, and -1 for one that lowers it."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.right_placements

    extract_batch = extract


class WrongPlacements(RewardFunction):
    """+1 for an edit that does not help the best match, and -1 for undoing one. Subtract it."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.wrong_placements

    extract_batch = extract


class F1Change(RewardFunction):
    """The change in F1. Where there is something to build, it sums to the final F1."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.f1_change

    extract_batch = extract


class Completion(RewardFunction):
    """1 on the step that completes the task, and 0 if the episode ends in any other way."""

    is_condition = True

    def extract(self, state: State, done: Any = False) -> float:
        return float(state.complete)

    def extract_batch(self, states: State, done: Any, rows: Any) -> Any:
        return states.complete


class Steps(RewardFunction):
    """1 for each step, skipped ones included, and 0 at reset. Its `cumsum()` counts the steps."""

    def extract(self, state: State, done: Any = False) -> float:
        return float(state.steps_taken)

    def extract_batch(self, states: State, done: Any, rows: Any) -> Any:
        return states.steps_taken


class Distance(RewardFunction):
    """The distance in cells from the eye to the nearest cell still to change, or 0 if none."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.distance_to_work

    extract_batch = extract


class Angle(RewardFunction):
    """The angle in degrees from the line of sight to the lowest cells still to change, or 0."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.angle_to_work

    extract_batch = extract


class InPlace(RewardFunction):
    """The number of required edits made in exactly the right cells. Use its `diff()`."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.in_place

    extract_batch = extract


BUILT_IN = (RightPlacements, WrongPlacements, F1Change, Completion, Steps, Distance, Angle, InPlace)


def default_reward(options: Options) -> RewardFunction:
    """Return the original environment's reward or, if the agent can ask, the change in score."""
    if options.question_cost is not None or options.action_space == "questions":
        return Score().diff()
    right = options.right_placement_scale * RightPlacements()
    return right - options.wrong_placement_scale * WrongPlacements()
