"""Counts a solver's work, limits it, and records how its bounds move."""

import ctypes
import math
import operator
import time
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import address_of
from tiltyard.worlds.milp.errors import check
from tiltyard.worlds.milp.scip.callback import PLUGIN
from tiltyard.worlds.milp.scip.stage import Stage

_COUNTING_STAGES = (Stage.Presolved, Stage.Solving, Stage.Solved)

_watched: WeakValueDictionary[int, "Progress"] = WeakValueDictionary()


class Counts(NamedTuple):
    """The work done so far, across restarts. It is the same in every replay.

    Attributes:
        strong_iterations: The LP iterations of strong branching, SCIP's and observations' alike.
            `lp_iterations` has all others.
        trials: The partial solutions and neighbourhoods that an agent has tried.
    """

    nodes: int = 0
    lp_iterations: int = 0
    strong_iterations: int = 0
    trials: int = 0

    @property
    def work(self) -> int:
        """All counts together, so that nothing is free, not even a node without an LP."""
        return sum(self)


class Moment(NamedTuple):
    """The clocks and the bounds at one point of a solve."""

    cpu_seconds: float
    wall_seconds: float
    counts: Counts
    primal: float
    dual: float


def gap(primal: float, dual: float) -> float:
    """Return the primal-dual gap of Berthold (2013): from 0 to 1, and 1 without a solution.

    >>> gap(100, 90), gap(1e20, 90), gap(1, -1), gap(0, 0)
    (0.1, 1.0, 1.0, 0.0)
    """
    larger = max(abs(primal), abs(dual))
    if larger >= c.INFINITY:
        return 1.0
    return 0.0 if abs(primal - dual) <= c.EPSILON else min(abs(primal - dual) / larger, 1.0)


class Progress:
    """Follows one solver.

    Attributes:
        trail: Once `watch` is called, a moment for each change of a bound. The primal bound is
            read at each new incumbent, and the dual bound whenever an LP is solved.
        max_work: While watched, SCIP is interrupted at the first LP or node that reaches it.
    """

    def __init__(self, solver: Any) -> None:
        self._solver, self._scip = solver, address_of(solver)  # The first keeps the second valid.
        self._iterations = self._strong_iterations = 0
        self.trail: list[Moment] = []
        self.max_work = math.inf
        self._outside = Counts()

    def charge(self, counts: Counts) -> None:
        """Add work that SCIP does not count: an agent's trials, and what is solved on copies."""
        self._outside = Counts(*map(operator.add, self._outside, counts))

    def counts(self) -> Counts:
        """Return the work done so far."""
        scip = self._scip
        if (stage := c.SCIPgetStage(scip)) <= Stage.Transformed:
            return Counts()
        # Between two runs SCIP does not give these, so the last ones hold.
        if stage in _COUNTING_STAGES:
            self._strong_iterations = c.SCIPgetNStrongbranchLPIterations(scip)
        if stage in _COUNTING_STAGES or stage == Stage.Presolving:
            self._iterations = c.SCIPgetNLPIterations(scip)
        nodes, iterations, strong, trials = self._outside
        nodes += c.SCIPgetNTotalNodes(scip)
        return Counts(
            nodes, iterations + self._iterations, strong + self._strong_iterations, trials
        )

    def is_exhausted(self) -> bool:
        """Return whether the work has reached its limit."""
        return self.counts().work >= self.max_work

    def bounds(self) -> tuple[float, float]:
        """Return the primal and the dual bound. One that does not exist is the worst, ±1e20."""
        scip = self._scip
        stage = c.SCIPgetStage(scip)
        if Stage.Transformed <= stage <= Stage.Solved:
            return c.SCIPgetPrimalbound(scip), c.SCIPgetDualbound(scip)
        sense = c.SCIPgetObjsense(scip) if stage == Stage.Problem else c.MINIMIZE
        return sense * c.INFINITY, -sense * c.INFINITY

    def now(self) -> Moment:
        """Return the present clocks, with the latest bounds of the trail."""
        return self._moment(self.trail[-1].primal, self.trail[-1].dual)

    def watch(self) -> None:
        """Begin the trail. Without it, SCIP never has to wait for the GIL between two pauses."""
        scip = self._scip
        primal, dual = self.bounds()
        is_transformed = c.SCIPgetStage(scip) > Stage.Problem
        if not self.trail:
            _watched[scip] = self
            if is_transformed:
                check(_on_transformed(scip, c.SCIPfindEventhdlr(scip, PLUGIN.encode())))
        self.record(primal if is_transformed else c.SCIPgetObjlimit(scip), dual)

    def record(self, primal: float, dual: float) -> None:
        """Add a moment to the trail, if a bound has changed."""
        if not self.trail or (primal, dual) != self.trail[-1][-2:]:
            self.trail.append(self._moment(primal, dual))

    def _moment(self, primal: float, dual: float) -> Moment:
        return Moment(time.process_time(), time.monotonic(), self.counts(), primal, dual)

    def _notice(self, kind: int) -> None:
        scip, events, last = self._scip, c.pyscipopt().SCIP_EVENTTYPE, self.trail[-1]
        if kind & events.BESTSOLFOUND:
            # SCIP moves its primal bound only after this event.
            self.record(c.SCIPgetSolOrigObj(scip, c.SCIPgetBestSol(scip)), last.dual)
            return
        if kind & events.LPEVENT:
            self.record(last.primal, c.SCIPgetDualbound(scip))
        if self.is_exhausted():
            c.SCIPinterruptSolve(scip)


def _on_transformed(scip: int, handler: int) -> int:
    if scip not in _watched:
        return c.OKAY
    events = c.pyscipopt().SCIP_EVENTTYPE
    kinds = events.BESTSOLFOUND | events.LPEVENT | events.NODESOLVED
    return int(c.SCIPcatchEvent(scip, kinds, handler, None, None))


def _on_event(scip: int, handler: int, event: int, data: int) -> int:
    if progress := _watched.get(scip):
        progress._notice(c.SCIPeventGetType(event))
    return c.OKAY


_ON_TRANSFORMED = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 2)(_on_transformed)
_ON_EVENT = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 4)(_on_event)


def include_watcher(scip: int) -> None:
    """Add an event handler that lies idle until `Progress.watch` is called."""
    handler, about = ctypes.c_void_p(), b"records the bounds"
    made = ctypes.byref(handler)
    check(c.SCIPincludeEventhdlrBasic(scip, made, PLUGIN.encode(), about, _ON_EVENT, None))
    check(c.SCIPsetEventhdlrInit(scip, handler, _ON_TRANSFORMED))
