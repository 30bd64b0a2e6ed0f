"""Rewards for the solver's effort. They combine like numbers: see `tiltyard.reward`.

Most return the change since their last extraction from that model, or since `before_reset`.

>>> -LpIterations() - 10 * NNodes() ** 2
-LpIterations() - 10 * NNodes() ** 2
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.reward import Constant, IsDone, RewardFunction
from tiltyard.reward.terms import Expression
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.errors import ScipError
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.scip.model import PerModel
from tiltyard.worlds.milp.scip.progress import Moment, gap

__all__ = [
    "Arithmetic",
    "Constant",
    "Cumulative",
    "DualIntegral",
    "Gap",
    "IsDone",
    "LpIterations",
    "NNodes",
    "PrimalDualIntegral",
    "PrimalIntegral",
    "SolvingTime",
    "StrongBranchingIterations",
    "Work",
]

Arithmetic = Cumulative = Expression
Clock = Literal["time", "nodes", "lp_iterations", "work"]


class _Change(RewardFunction):
    def __init__(self) -> None:
        self._last: PerModel[float] = PerModel()

    def _read(self, model: Model) -> float:
        raise NotImplementedError

    def before_reset(self, model: Model) -> None:
        self._last[model] = self._read(model)

    def extract(self, model: Model, done: bool = False) -> float:
        before, self._last[model] = self._last.get(model, 0), self._read(model)
        return float(self._last[model] - before)


class LpIterations(_Change):
    """The LP iterations, without those of strong branching."""

    def _read(self, model: Model) -> float:
        return model.progress.counts().lp_iterations


class StrongBranchingIterations(_Change):
    """The LP iterations of strong branching: SCIP's, and those of `StrongBranchingScores`."""

    def _read(self, model: Model) -> float:
        return model.progress.counts().strong_iterations


class NNodes(_Change):
    """The nodes processed, across restarts."""

    def _read(self, model: Model) -> float:
        return model.progress.counts().nodes


class Work(_Change):
    """The measure that the judge uses: all LP iterations, plus nodes, plus the agent's trials."""

    def _read(self, model: Model) -> float:
        return model.progress.counts().work


class Gap(RewardFunction):
    """The current relative gap between the bounds, from 1 to 0. Use `.diff()` for its change."""

    def extract(self, model: Model, done: bool = False) -> float:
        return 0.0 if model.is_solved else gap(*model.progress.bounds())


class SolvingTime(_Change):
    """The seconds spent, including the agent's: CPU time, or wall-clock time if `wall`."""

    def __init__(self, wall: bool = False) -> None:
        super().__init__()
        self.wall = wall

    def _read(self, model: Model) -> float:
        return time.monotonic() if self.wall else time.process_time()

    def extract(self, model: Model, done: bool = False) -> float:
        self._last.setdefault(model, self._read(model))
        return super().extract(model, done)


@dataclass
class _Integration:
    """How far an integral has got. `given` is what `bound_function` gave, as if minimising."""

    sense: int
    given: tuple[float, float]
    reached: Moment
    moments_used: int


class _Integral(RewardFunction):
    """The integral of a function of the bounds, which are constant between their changes."""

    _DEFAULTS: tuple[float, float]

    def __init__(
        self,
        wall: bool = False,
        bound_function: Callable[[Model], tuple[float, float]] | None = None,
        *,
        over: Clock = "time",
    ) -> None:
        if over not in get_args(Clock):
            raise InputError(unknown("clock", over, get_args(Clock)))
        if wall and over != "time":
            raise InputError(f"wall=True is for time. Leave it out with over={over!r}")
        if bound_function is not None and not callable(bound_function):
            raise InputError(f"bound_function is {show(bound_function)}, but must be a function")
        self.wall, self.bound_function, self.over = wall, bound_function, over
        self._episodes: PerModel[_Integration] = PerModel()

    def _integrand(self, primal: float, dual: float, given: tuple[float, float]) -> float:
        raise NotImplementedError

    def before_reset(self, model: Model) -> None:
        bounds = self.bound_function(model) if self.bound_function else None
        progress = model.watch_bounds()
        sense = c.SCIPgetObjsense(model.address)
        given = self._DEFAULTS
        if self.bound_function:
            try:
                first, second = (sense * float(each) for each in bounds or ())
            except (TypeError, ValueError):
                raise InputError(f"bound_function gave {show(bounds)}, not two numbers") from None
            given = first, second
        self._episodes[model] = _Integration(sense, given, progress.now(), len(progress.trail))

    def extract(self, model: Model, done: bool = False) -> float:
        if model not in self._episodes:
            raise ScipError(f"{self!r} is not prepared for this model. Call before_reset first")
        state, progress, total = self._episodes[model], model.progress, 0.0
        for moment in (*progress.trail[state.moments_used :], progress.now()):
            primal, dual = state.sense * state.reached.primal, state.sense * state.reached.dual
            if elapsed := self._clock(moment) - self._clock(state.reached):
                total += elapsed * self._integrand(primal, dual, state.given)
            state.reached = moment
        state.moments_used = len(progress.trail)
        return total

    def _clock(self, moment: Moment) -> float:
        if self.over == "time":
            return moment.wall_seconds if self.wall else moment.cpu_seconds
        return float(getattr(moment.counts, self.over))


class PrimalIntegral(_Integral):
    """The integral of the primal bound's distance from an offset, such as the optimum.

    Args:
        wall: Integrate over wall-clock time instead of the process's CPU time.
        bound_function: Takes the model before each episode, and returns the offset and an initial
            primal bound. By default, the offset is 0 and the bound is the worst possible, ±1e20.
        over: What to integrate over: `"time"`, or one of the reproducible counts `"nodes"`,
            `"lp_iterations"` and `"work"`.
    """

    _DEFAULTS = (0.0, c.INFINITY)

    def _integrand(self, primal: float, dual: float, given: tuple[float, float]) -> float:
        offset, first_primal = given
        return min(primal, first_primal) - offset


class DualIntegral(_Integral):
    """The integral of the dual bound's distance from an offset, such as the optimum.

    It takes the arguments of `PrimalIntegral`, but `bound_function` returns the offset and an
    initial dual bound.
    """

    _DEFAULTS = (0.0, -c.INFINITY)

    def _integrand(self, primal: float, dual: float, given: tuple[float, float]) -> float:
        offset, first_dual = given
        return offset - max(dual, first_dual)


class PrimalDualIntegral(_Integral):
    """The integral of the distance between the primal and the dual bound.

    It takes the arguments of `PrimalIntegral`, but `bound_function` returns an initial primal bound
    and an initial dual bound.
    """

    _DEFAULTS = (c.INFINITY, -c.INFINITY)

    def _integrand(self, primal: float, dual: float, given: tuple[float, float]) -> float:
        first_primal, first_dual = given
        return min(primal, first_primal) - max(dual, first_dual)


BUILT_IN = (
    *(LpIterations, StrongBranchingIterations, NNodes, Work, Gap, SolvingTime),
    *(PrimalIntegral, DualIntegral, PrimalDualIntegral),
)


def default_reward(seeks_solutions: bool) -> RewardFunction:
    """Return the reward of the Gymnasium environment, and of the tracks that reveal one."""
    return -Gap().diff() if seeks_solutions else -Work()
