"""Decisions that look for solutions between two nodes: partial ones, and neighbourhoods."""

import ctypes
from functools import partial
from typing import Any

import numpy as np

from tiltyard.core.errors import InputError, show
from tiltyard.worlds.milp.default import is_default
from tiltyard.worlds.milp.dynamics.base import (
    Seeded,
    Transition,
    checked_assignment,
    checked_subset,
    offer,
    pause_of,
)
from tiltyard.worlds.milp.engine import choices, node
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.errors import check
from tiltyard.worlds.milp.scip import Model, callback, copies
from tiltyard.worlds.milp.scip.callback import PLUGIN, HeuristicCall, Result
from tiltyard.worlds.milp.scip.model import PerModel
from tiltyard.worlds.milp.scip.progress import Counts

_ALL_CHECKS = (False, False, True, True, True)
_LIMITS_OF_THE_WHOLE = ("nodes", "solutions", "bestsol", "gap", "absgap", "primal", "dual")


class _Trials(Seeded):
    """Pauses in a heuristic after a node, for a number of actions."""

    def __init__(
        self,
        trials_per_node: int = 1,
        depth_freq: int = 1,
        depth_start: int = 0,
        depth_stop: int = -1,
    ) -> None:
        self.trials_per_node = _at_least(-1, "trials_per_node", trials_per_node)
        self.depth_freq = _at_least(-1, "depth_freq", depth_freq)
        self.depth_start = _at_least(0, "depth_start", depth_start)
        self.depth_stop = _at_least(-1, "depth_stop", depth_stop)
        self._spent: PerModel[tuple[int, bool]] = PerModel()

    def reset_dynamics(self, model: Model) -> Transition:
        if not self.trials_per_node:
            model.solve()
            return True, None
        wanted = callback.HeuristicConstructor(
            frequency=self.depth_freq, frequency_offset=self.depth_start, max_depth=self.depth_stop
        )
        return self._to_decision(model, model.solve_iter(wanted))

    def _to_decision(self, model: Model, call: callback.Call | None) -> Transition:
        raise NotImplementedError

    def _go_on(self, model: Model, has_found: bool = False, is_last: bool = False) -> Transition:
        trials, had_found = self._spent.pop(model, (0, False))
        found, call = has_found or had_found, model.paused_search().pause
        if is_last or trials + 1 == self.trials_per_node or c.SCIPisStopped(model.address):
            call = model.solve_iter_continue(Result.FoundSol if found else Result.DidNotFind)
        else:
            self._spent[model] = trials + 1, found
        return self._to_decision(model, call)


class PrimalSearchDynamics(_Trials):
    """Pauses after a node, so that the agent can try partial solutions.

    The action set is the unfixed integer variables, and an action is `(indices, values)` for any
    subset of them. Those variables are fixed. If propagation and the LP then complete them to a
    feasible solution, SCIP receives it. An empty action still uses up a trial.

    Args:
        trials_per_node: The number of actions at each pause. -1 means no limit, and 0 no pauses.
        depth_freq: The interval between the depths of the tree at which to pause.
        depth_start: The first depth at which to pause.
        depth_stop: The last depth at which to pause. -1 means no limit.
    """

    def step_dynamics(self, model: Model, action: tuple[Any, Any]) -> Transition:
        pause_of(model, HeuristicCall)
        search, scip, found = model.paused_search(), model.address, False
        indices, values = checked_assignment(action, node.candidates(scip, True))
        model.progress.charge(Counts(trials=1))
        if len(indices):
            fixings = zip(node.variables_at(scip, indices).tolist(), values.tolist(), strict=True)
            found = search.during_pause(partial(_try_solution, scip, list(fixings)))
        return self._go_on(model, found)

    def _to_decision(self, model: Model, call: callback.Call | None) -> Transition:
        return offer(model, node.candidates(model.address, True) if call else None)


class NeighborhoodSearchDynamics(_Trials):
    """Pauses after a node, once there is an incumbent, so that the agent can search around it.

    The action set is the integer variables that are not globally fixed, and an action lists those
    to free. The others keep the incumbent's values, and a second solver looks for a better
    solution. Its nodes and LP iterations are added to the model's. `Default` ends the pause, and
    SCIP continues with its own heuristics and its next node.

    Args:
        trials_per_node: The number of actions at each pause. -1 means no limit, and 0 no pauses.
        depth_freq: The interval between the depths of the tree at which to pause.
        depth_start: The first depth at which to pause.
        depth_stop: The last depth at which to pause. -1 means no limit.
        max_nodes: The maximum number of nodes to solve in one neighbourhood. -1 means no limit.
    """

    def __init__(
        self,
        trials_per_node: int = 1,
        depth_freq: int = 1,
        depth_start: int = 0,
        depth_stop: int = -1,
        max_nodes: int = 50,
    ) -> None:
        super().__init__(trials_per_node, depth_freq, depth_start, depth_stop)
        self.max_nodes = _at_least(-1, "max_nodes", max_nodes)

    def step_dynamics(self, model: Model, action: Any) -> Transition:
        pause_of(model, HeuristicCall)
        if is_default(action):
            return self._go_on(model, is_last=True)
        integers = choices.open_integers(model.address)
        fixed = np.setdiff1d(integers, checked_subset(action, integers, "variable"))
        model.progress.charge(Counts(trials=1))
        return self._go_on(model, _search_around(model, fixed, self.max_nodes))

    def _to_decision(self, model: Model, call: callback.Call | None) -> Transition:
        while call and not c.SCIPgetBestSol(model.address):
            call = model.solve_iter_continue(Result.DidNotRun)
        return (False, choices.open_integers(model.address)) if call else (True, None)


def _at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} is {show(value)}, but must be a whole number of at least {least}")
    return int(value)


def _try_solution(scip: int, fixings: list[tuple[int, float]]) -> bool:
    """Return whether the fixings led to a solution that SCIP kept. The node stays as it was."""
    cutoff, failed, kept = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    solution, heuristic = ctypes.c_void_p(), c.SCIPfindHeur(scip, PLUGIN.encode())
    if not c.SCIPisLPConstructed(scip):
        check(c.SCIPconstructLP(scip, ctypes.byref(cutoff)))
        if cutoff:
            return False
        check(c.SCIPflushLP(scip))
    check(c.SCIPstartProbing(scip))
    try:
        for variable, value in fixings:
            whole = round(value)
            fits = c.SCIPvarGetLbLocal(variable) <= whole <= c.SCIPvarGetUbLocal(variable)
            if not fits or abs(value - whole) > c.FEASIBILITY_TOLERANCE:
                return False
            check(c.SCIPfixVarProbing(scip, variable, float(whole)))
        check(c.SCIPpropagateProbing(scip, 0, ctypes.byref(cutoff), None))
        if not cutoff:
            check(c.SCIPsolveProbingLP(scip, -1, ctypes.byref(failed), ctypes.byref(cutoff)))
        if cutoff or failed or c.SCIPgetLPSolstat(scip) != c.LP_OPTIMAL:
            return False
        check(c.SCIPcreateLPSol(scip, ctypes.byref(solution), heuristic))
        check(c.SCIPtrySolFree(scip, ctypes.byref(solution), *_ALL_CHECKS, ctypes.byref(kept)))
        return bool(kept)
    finally:
        check(c.SCIPendProbing(scip))


def _search_around(model: Model, fixed: node.Indices, max_nodes: int) -> bool:
    """Solve a copy with some variables at the incumbent's values. Return whether it improved."""
    scip, progress, part = model.address, model.progress, Model.prob_basic()
    if not c.SCIPgetBestSol(scip):
        return False
    _, lower, upper, _, values, *_ = choices.incumbent_features(scip)[fixed].T
    # SCIP may have excluded the incumbent's own value, if no better solution can have it.
    twins = copies.copy_fixed(scip, part.address, fixed, values.round().clip(lower, upper))
    solver, seconds = part.as_pyscipopt(), model.as_pyscipopt().getSolvingTime()
    solver.setObjlimit(c.SCIPgetCutoffbound(scip))
    # As in SCIP's own neighbourhood heuristics, finding a solution counts for more than a proof.
    solver.setPresolve(c.pyscipopt().SCIP_PARAMSETTING.FAST)
    part.disable_cuts()
    check(c.SCIPsetSubscipsOff(part.address, True))
    for name in _LIMITS_OF_THE_WHOLE:
        solver.resetParam(f"limits/{name}")
    part.set_params(
        {
            "limits/totalnodes": max_nodes,
            "limits/time": max(solver.getParam("limits/time") - seconds, 0),
            "branching/pscost/priority": callback.priority_max,
        }
    )
    part.watch_bounds().max_work = progress.max_work - progress.counts().work
    part.solve()
    progress.charge(part.progress.counts())
    if not (best := c.SCIPgetBestSol(part.address)):
        return False
    solution, kept, before = ctypes.c_void_p(), ctypes.c_int(), c.SCIPgetUpperbound(scip)
    heuristic, made = c.SCIPfindHeur(scip, PLUGIN.encode()), ctypes.byref(solution)
    check(c.SCIPtranslateSubSol(scip, part.address, best, heuristic, twins.ctypes, made))
    check(c.SCIPtrySolFree(scip, made, *_ALL_CHECKS, ctypes.byref(kept)))
    return bool(c.SCIPgetUpperbound(scip) < before)
