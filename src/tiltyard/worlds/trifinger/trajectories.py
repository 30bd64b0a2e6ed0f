"""Trajectories of goals: drawing, checking and scoring them."""

import json
import numbers
from bisect import bisect_right
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import blaming
from tiltyard.core.seeds import checked_seed
from tiltyard.worlds.trifinger.engine.layout import MAX_GOAL_NUMBERS
from tiltyard.worlds.trifinger.engine.scoring import reward_at
from tiltyard.worlds.trifinger.skills import CARRY, Numbers, Random, Skill

_EXAMPLE = "[[0, [0.1, 0, 0.05]], [30000, [0, 0, 0.08]]]"


class Goal(NamedTuple):
    """One goal of a trajectory.

    Attributes:
        start: The millisecond at which the goal becomes active.
        position: The desired position of the cube's centre. For `lift`, it is followed by an xyzw
            quaternion. For `reach`, it holds the positions of the three fingertips instead.
    """

    start: float
    position: Numbers


Trajectory = tuple[Goal, ...]


def goal_generator(seed: int | None) -> np.random.RandomState:
    """Return the challenge's random generator. A seed of over 32 bits is hashed first."""
    seed = checked_seed(seed)
    wide = seed is not None and seed >= 2**32
    return np.random.RandomState(np.random.SeedSequence(seed).generate_state(4) if wide else seed)


def sample_trajectory(
    seed: int | np.random.RandomState | np.random.Generator | None = None,
) -> Trajectory:
    """Draw a trajectory of ten goals. A seed gives the same goals as it did in the challenge.

    >>> sample_trajectory(0)[1]
    Goal(start=30000, position=(-0.0908..., 0.0472..., 0.0760...))
    """
    return draw_trajectory(seed if isinstance(seed, Random) else goal_generator(seed), CARRY)


def draw_trajectory(random: Random, skill: Skill) -> Trajectory:
    """Draw the goals of one episode."""
    return tuple(Goal(start, skill.draw(random)) for start in skill.starts)


def validate_trajectory(given: Any) -> Trajectory:
    """Check `[[start, [x, y, z]], ...]`, or its JSON, and return it as a tuple of `Goal`.

    >>> validate_trajectory("[[0, [0, 0, 0.2]]]")
    Traceback (most recent call last):
    tiltyard.core.errors.InputError: goal 0: z is 0.2, but must be from 0.0325 to 0.1

    Raises:
        InputError: The trajectory breaks the challenge's rules, or has more than 1,200 goals.
    """
    return checked_trajectory(given, CARRY)


def checked_trajectory(given: Any, skill: Skill) -> Trajectory:
    """Like `validate_trajectory`, but for any skill."""
    if isinstance(given, str):
        given = parse_json(given)
    if not _is_list(given) or not len(given):
        example = _EXAMPLE if skill == CARRY else f"[[0, {skill.form}]]"
        raise InputError(f"the trajectory is {show(given)}, but must be a list such as {example}")
    if len(given) > (limit := MAX_GOAL_NUMBERS // (1 + skill.size)):
        raise InputError(f"the trajectory has {len(given):,} goals. The limit is {limit:,}")
    goals: list[Goal] = []
    for index, item in enumerate(given):
        with blaming(f"goal {index}"):
            goal = _checked_goal(item, skill)
            if not goals and goal.start != 0:
                raise InputError(f"it starts at {goal.start}, but the first must start at 0")
            if goals and goal.start <= goals[-1].start:
                raise InputError(f"it starts at {goal.start}, but must follow {goals[-1].start}")
        goals.append(goal)
    return tuple(goals)


def active_goal(trajectory: Trajectory, time_index: int) -> Goal:
    """Return the last goal that has started by `time_index`, in milliseconds."""
    started = bisect_right([goal[0] for goal in trajectory], time_index)
    return trajectory[max(started - 1, 0)]


def goal_reward(position: ArrayLike, goal: ArrayLike) -> Any:
    """Return one millisecond's reward for a cube's position and a goal, both of shape (..., 3).

    >>> float(goal_reward([0, 0, 0.05], [0.039, 0, 0.1]))
    -0.3
    """
    x, y, z = np.moveaxis(np.subtract(goal, position, dtype=float), -1, 0)
    return reward_at(np.sqrt(x * x + y * y), abs(z))


def parse_json(text: str) -> Any:
    """Return the plain data in a text, or raise `InputError`."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{show(text)} is not JSON such as {_EXAMPLE}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).most_common(1):
        if count > 1:
            raise InputError(f"the name {show(name)} is used twice")
    return dict(pairs)


def _checked_goal(item: Any, skill: Skill) -> Goal:
    is_pair = _is_list(item) and len(item) == 2 and _is_list(item[1])
    if not is_pair or len(item[1]) != skill.size or not all(map(_is_finite, (item[0], *item[1]))):
        raise InputError(f"it is {show(item)}, but must be [start, {skill.form}] in finite numbers")
    start, position = float(item[0]), tuple(map(float, item[1]))
    skill.check(position)
    return Goal(int(start) if start.is_integer() else start, position)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _is_finite(value: Any) -> bool:
    # Unlike `math.isfinite`, the comparison takes integers of any size.
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and bool(abs(value) < 2**53)
