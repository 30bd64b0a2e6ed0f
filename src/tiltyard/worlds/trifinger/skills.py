"""The four skills: what a goal is in each, which goals are allowed, and how one is drawn."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.worlds.trifinger.engine import layout
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.figures import GOAL_RADIUS, HIGHEST_GOAL, LOWEST_GOAL
from tiltyard.worlds.trifinger.portable.kinematics import forward_kinematics, inverse_kinematics

Numbers = tuple[float, ...]
Random = np.random.RandomState | np.random.Generator

# The cube's centre when it stands on a corner.
_CLEAR_OF_TABLE = figures.CUBE_HALF_SIZE * math.sqrt(3)
# Each tip's goals fill a part of a ring that is clear of the cube, the wall and the other fingers.
_TIP_RADII, _TIP_BEARINGS, _TIP_HEIGHTS = (0.07, 0.14), (0.3, 1.7), (0.025, 0.13)
# No tip gets farther from the axis, or from the table.
_LONGEST_REACH = 0.7


class Skill(NamedTuple):
    """One kind of goal.

    Attributes:
        code: The skill's number in the kernels.
        form: How error messages show the format of a goal.
        lowest: The lower bound of each number in a goal.
        highest: The upper bound of each.
        starts: The milliseconds at which the goals of a random trajectory begin.
        draw: Returns a random goal.
        check: Raises `InputError` for a goal that is not allowed.
        errors: The fields of the state whose means over time are the skill's metrics.
    """

    code: int
    form: str
    lowest: Numbers
    highest: Numbers
    starts: tuple[int, ...]
    draw: Callable[[Random], Numbers]
    check: Callable[[Numbers], None]
    errors: tuple[str, ...]

    @property
    def size(self) -> int:
        """How many numbers a goal has."""
        return len(self.lowest)


def _draw_place(random: Random) -> Numbers:
    radius = GOAL_RADIUS * math.sqrt(random.random())
    angle = random.uniform(0, 2 * math.pi)
    return radius * math.cos(angle), radius * math.sin(angle)


def _draw_position(random: Random) -> Numbers:
    return *_draw_place(random), random.uniform(LOWEST_GOAL, HIGHEST_GOAL)


def _draw_on_table(random: Random) -> Numbers:
    return *_draw_place(random), LOWEST_GOAL


def _draw_pose(random: Random) -> Numbers:
    position = *_draw_place(random), random.uniform(_CLEAR_OF_TABLE, HIGHEST_GOAL)
    parts = random.standard_normal(4).tolist()
    return *position, *(part / math.hypot(*parts) for part in parts)


def _draw_tips(random: Random) -> Numbers:
    numbers: list[float] = []
    for yaw in figures.FINGER_YAWS:
        radius, angle = random.uniform(*_TIP_RADII), yaw + random.uniform(*_TIP_BEARINGS)
        numbers += radius * math.cos(angle), radius * math.sin(angle), random.uniform(*_TIP_HEIGHTS)
    return tuple(numbers)


def _check_position(goal: Numbers, highest: float = HIGHEST_GOAL) -> None:
    x, y, z = goal[:3]
    if (radius := math.sqrt(x * x + y * y)) > GOAL_RADIUS:
        raise InputError(
            f"it is {radius:.5g} m from the centre, but the limit is {GOAL_RADIUS:.5g}"
        )
    if not LOWEST_GOAL <= z <= highest:
        raise InputError(f"z is {z}, but must be from {LOWEST_GOAL} to {highest}")


def _check_on_table(goal: Numbers) -> None:
    _check_position(goal, figures.CUBE_HALF_SIZE)


def _check_pose(goal: Numbers) -> None:
    _check_position(goal)
    if abs((length := math.hypot(*goal[3:])) - 1) > 0.01:
        raise InputError(f"its quaternion has the length {length:.4g}, but must have 1")


def _check_tips(goal: Numbers) -> None:
    tips = np.reshape(goal, (figures.NUM_FINGERS, 3))
    misses = np.linalg.norm(forward_kinematics(inverse_kinematics(tips)) - tips, axis=1)
    for finger, (tip, miss) in enumerate(zip(tips.tolist(), misses, strict=True)):
        if miss > 0.001 or tip[2] < 0:
            raise InputError(
                f"finger {finger} cannot reach {tip}. Take the goal from forward_kinematics, "
                "and keep it above the table"
            )


_LOWEST = (-figures.ARENA_RADIUS, -figures.ARENA_RADIUS, 0.0)
_HIGHEST = (figures.ARENA_RADIUS, figures.ARENA_RADIUS, HIGHEST_GOAL)
_DISTANCES = ("horizontal_distance", "vertical_distance")

CARRY = Skill(
    code=layout.CARRY,
    form="[x, y, z]",
    lowest=_LOWEST,
    highest=_HIGHEST,
    starts=(0, *range(30_000, figures.EPISODE_LENGTH, 10_000)),
    draw=_draw_position,
    check=_check_position,
    errors=_DISTANCES,
)
SKILLS = {
    "carry": CARRY,
    "reach": Skill(
        code=layout.REACH,
        form="[x, y, z, x, y, z, x, y, z]",
        lowest=(-_LONGEST_REACH, -_LONGEST_REACH, 0.0) * figures.NUM_FINGERS,
        highest=(_LONGEST_REACH,) * 3 * figures.NUM_FINGERS,
        starts=(0,),
        draw=_draw_tips,
        check=_check_tips,
        errors=("reach_distance",),
    ),
    "push": CARRY._replace(
        code=layout.PUSH,
        starts=(0,),
        draw=_draw_on_table,
        check=_check_on_table,
        errors=("horizontal_distance",),
    ),
    "lift": Skill(
        code=layout.LIFT,
        form="[x, y, z, qx, qy, qz, qw]",
        lowest=(*_LOWEST, *(-1.01,) * 4),
        highest=(*_HIGHEST, *(1.01,) * 4),
        starts=(0,),
        draw=_draw_pose,
        check=_check_pose,
        errors=(*_DISTANCES, "angle"),
    ),
}
