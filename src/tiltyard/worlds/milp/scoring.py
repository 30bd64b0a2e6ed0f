"""What an episode costs, in units of work. It depends on no clock."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tiltyard.core.world import Outcome, weighted_mean
from tiltyard.worlds.milp.engine.native import INFINITY
from tiltyard.worlds.milp.options import Options
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.scip.progress import Moment, gap

SHIFT = 100
"""Added to each cost in a geometric mean, so that trivial instances do not decide it."""

FORFEIT_METRICS = {"solved": 0.0, "has_solution": 0.0, "gap": 1.0}


class Standing(NamedTuple):
    """What was achieved within the limit of work.

    Attributes:
        integral: Of the gap over work, up to the limit. After the end, the last gap holds.
    """

    is_solved: bool
    has_solution: bool
    gap: float
    integral: float


def gap_steps(trail: Sequence[Moment], max_work: int) -> list[tuple[int, float]]:
    """Return the work at which each gap was reached, as far as the limit."""
    within = (moment for moment in trail if moment.counts.work <= max_work)
    return [(moment.counts.work, gap(moment.primal, moment.dual)) for moment in within]


def standing(model: Model, max_work: int) -> Standing:
    """Return how far a model has got, whose bounds were watched from the start."""
    trail, work = model.progress.trail, model.progress.counts().work
    steps = gap_steps(trail, max_work)
    has_solution = abs(trail[len(steps) - 1].primal) < INFINITY
    if is_solved := work <= max_work and (model.is_solved or steps[-1][1] == 0):
        steps.append((work, 0.0))
    areas = (
        (end - start) * height for (start, height), (end, _) in pairwise([*steps, (max_work, 0)])
    )
    return Standing(is_solved, has_solution, steps[-1][1], math.fsum(areas))


def cost(options: Options, reached: Standing, work: int) -> float:
    """Return at most `max_work` for a success, and from that to twice as much for a failure."""
    if reached.is_solved or (options.seeks_solutions and reached.has_solution):
        return float(work) if options.ranks_on_work else reached.integral
    return options.max_work + reached.integral


def shifted_geometric_mean(values: Sequence[float], weights: Sequence[float]) -> float:
    """Return the mean by which solvers are compared (Achterberg, 2007).

    >>> round(shifted_geometric_mean([0, 300], [1, 1]), 9)
    100.0
    """
    logs = [math.log(max(value, 0) + SHIFT) for value in values]
    return math.exp(weighted_mean(logs, weights)) - SHIFT


def forfeit(options: Options) -> Outcome:
    """Return the outcome of a failed episode, which is worse than that of any other."""
    return Outcome(-2.0 * options.max_work, FORFEIT_METRICS)
