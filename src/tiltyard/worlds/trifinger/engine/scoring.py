"""How far an achieved goal is from the desired one, and what a millisecond pays for that."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.trifinger.engine.layout import LIFT, PUSH, REACH
from tiltyard.worlds.trifinger.portable.figures import NUM_FINGERS, Floats

# The arena's width, and the highest goal.
HORIZONTAL_RANGE, VERTICAL_RANGE = 0.39, 0.1
# Within these a goal counts as reached.
DISTANCE_TOLERANCE, ANGLE_TOLERANCE = 0.02, math.radians(22)

Errors = tuple[float, float, float, float]
"""The cube's horizontal and vertical distance, its angle, and the tips' mean distance."""


@helper
def errors_of(skill: int, achieved: Floats, desired: Floats) -> Errors:
    """Return the errors. Those that the skill has no goal for are 0."""
    if skill == REACH:
        total = 0.0
        for at in range(0, 3 * NUM_FINGERS, 3):
            x, y = desired[at] - achieved[at], desired[at + 1] - achieved[at + 1]
            z = desired[at + 2] - achieved[at + 2]
            total += math.sqrt(x * x + y * y + z * z)
        return 0.0, 0.0, 0.0, total / NUM_FINGERS
    x, y = desired[0] - achieved[0], desired[1] - achieved[1]
    vertical = 0.0 if skill == PUSH else abs(desired[2] - achieved[2])
    angle = _angle(achieved, desired) if skill == LIFT else 0.0
    return math.sqrt(x * x + y * y), vertical, angle, 0.0


@helper
def is_reached(errors: Errors) -> bool:
    """Return whether all errors are within their tolerances."""
    horizontal, vertical, angle, reach = errors
    distance = math.sqrt(horizontal * horizontal + vertical * vertical) + reach
    return distance <= DISTANCE_TOLERANCE and angle <= ANGLE_TOLERANCE


@helper
def reward_for(skill: int, sparse: bool, errors: Errors) -> float:
    """Return one millisecond's reward."""
    horizontal, vertical, angle, reach = errors
    if sparse:
        return 0.0 if is_reached(errors) else -1.0
    if skill in (REACH, PUSH):
        return -(horizontal + reach) / HORIZONTAL_RANGE
    carrying: float = reward_at(horizontal, vertical)
    return (carrying - angle / math.pi) / 2 if skill == LIFT else carrying


@helper
def reward_at(horizontal_distance: Any, vertical_distance: Any) -> Any:
    """Return the challenge's reward for one millisecond with a cube so far from its goal."""
    return -(horizontal_distance / HORIZONTAL_RANGE + vertical_distance / VERTICAL_RANGE) / 2


@helper
def _angle(first: Floats, second: Floats) -> float:
    """Return the angle between two poses, from their quaternions, which may have any length."""
    a, b, c, d = first[3], first[4], first[5], first[6]
    e, f, g, h = second[3], second[4], second[5], second[6]
    x, y = (d * e - a * h) - (b * g - c * f), (d * f - b * h) - (c * e - a * g)
    z = (d * g - c * h) - (a * f - b * e)
    return 2 * math.atan2(math.sqrt(x * x + y * y + z * z), abs(a * e + b * f + c * g + d * h))


@kernel
def add_rewards(
    skill: int,
    sparse: bool,
    achieved: Floats,
    desired: Floats,
    ticks: NDArray[np.int64],
    totals: Floats,
) -> None:
    """Pay each row's total for its milliseconds one by one, so that it rounds as in a step."""
    for row in range(len(totals)):
        reward = reward_for(skill, sparse, errors_of(skill, achieved[row], desired[row]))
        for _ in range(ticks[row]):
            totals[row] += reward
