"""Computes the reward that a step would have had for another goal, for hindsight replay.

Most steps' rewards follow from the pair of goals in their observation. The other steps get the info
key `stretches`, which lists (milliseconds, achieved, desired) for each part of the step.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tiltyard.core.errors import InputError, show
from tiltyard.worlds.trifinger.engine.layout import CAMERA_PERIOD, CUBE, REACH
from tiltyard.worlds.trifinger.engine.scoring import add_rewards
from tiltyard.worlds.trifinger.observations import observe
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable.figures import Floats
from tiltyard.worlds.trifinger.skills import SKILLS, Numbers
from tiltyard.worlds.trifinger.state import State, arrays_of
from tiltyard.worlds.trifinger.trajectories import Trajectory, active_goal

Stretches = tuple[tuple[int, Numbers, Numbers], ...]


def stretches_of(
    state: State, history: Floats, trajectory: Trajectory, options: Options
) -> Stretches:
    """Return each part of the last step, and then the observation's goals with a duration of 0."""
    fields, skill = arrays_of(state), SKILLS[options.skill]
    start, end, delay = int(fields["step_start"]), state.time_index, state.camera_delay
    changes = {start, end}
    if skill.code != REACH:
        changes.update(range(start + (delay - start) % CAMERA_PERIOD, end, CAMERA_PERIOD))
        changes.update(int(-(-at // 1)) for at, _ in trajectory if start < at < end)
    stretches = []
    for first, last in pairwise(sorted(changes)):
        frame = max(first - delay, 0) // CAMERA_PERIOD % len(history)
        achieved = fields["tips"] if skill.code == REACH else history[frame, CUBE][: skill.size]
        desired = active_goal(trajectory, first).position
        stretches.append((last - first, tuple(achieved.tolist()), desired))
    seen = observe(options, fields)
    return *stretches, (0, tuple(seen["achieved_goal"].tolist()), tuple(state.goal.tolist()))


def step_rewards(options: Options, achieved: ArrayLike, desired: ArrayLike, info: Any) -> Any:
    """Return the default reward of steps that end in these goals, of shape (..., goal size)."""
    skill = SKILLS[options.skill]
    try:
        pairs = np.array(np.broadcast_arrays(achieved, desired), float)
    except (TypeError, ValueError):
        pairs = np.empty((2, 0))
    if pairs.ndim < 2 or pairs.shape[-1] != skill.size:
        raise InputError(
            f"the goals are {show(achieved)} and {show(desired)}, but must be numbers of one "
            f"shape (..., {skill.size})"
        )
    shape, pairs = pairs.shape[1:-1], pairs.reshape(2, -1, skill.size)
    totals, ticks = np.zeros(pairs.shape[1]), np.full(pairs.shape[1], options.step_size)

    def pay(goals: Floats, milliseconds: Any, into: Floats) -> None:
        add_rewards(skill.code, options.sparse, goals[0], goals[1], milliseconds, into)

    for row, stretches in enumerate(_stretches_in(info, len(totals))):
        if stretches:
            ticks[row], given = 0, pairs[:, row]
            # Replace the observation's own goals with the true ones. Keep a relabelled goal.
            is_own = (given == stretches[-1][1:]).all(axis=1, keepdims=True)
            for milliseconds, *held in stretches[:-1]:
                goals = np.where(is_own, held, given)[:, None]
                pay(goals, np.array([milliseconds]), totals[row : row + 1])
    pay(pairs, ticks, totals)
    return totals.reshape(shape)[()]


def _stretches_in(info: Any, count: int) -> Sequence[Stretches | None]:
    """Return each row's stretches, from one info, a batch's info, or a sequence of infos."""
    if isinstance(info, Mapping):
        found = info.get("stretches")
        rows = list(found) if isinstance(found, np.ndarray) else [found] * count
    elif isinstance(info, Sequence | np.ndarray):
        infos = np.array(info, object).flat
        rows = [each.get("stretches") if isinstance(each, Mapping) else None for each in infos]
    else:
        rows = []
    if any(rows) and len(rows) != count:
        raise InputError(f"got {len(rows)} infos for {count} pairs of goals. Give one for each")
    return rows
