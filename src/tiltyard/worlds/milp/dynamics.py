"""Where each kind of episode pauses, and what its actions do.

An action that is refused raises an `ActionError`, and leaves the episode as it was.
"""

import ctypes
import operator
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from tiltyard.core.errors import ActionError, InputError, show
from tiltyard.worlds.milp.default import Default, DefaultType
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine import node
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.errors import ScipError, ScipInputError, check
from tiltyard.worlds.milp.randomness import RandomGenerator
from tiltyard.worlds.milp.scip import Model, Stage, callback
from tiltyard.worlds.milp.scip.callback import PLUGIN, BranchruleCall, HeuristicCall, Result
from tiltyard.worlds.milp.scip.model import PerModel
from tiltyard.worlds.milp.scip.parameters import Value
from tiltyard.worlds.milp.scip.search import Search

__all__ = ["BranchingDynamics", "ConfiguringDynamics", "PrimalSearchDynamics"]

Transition = tuple[bool, node.Indices | None]

offered: PerModel[node.Indices] = PerModel()
"""The action set of each model that waits for a decision."""

_MAX_SEED = 2**31 - 1


class _ActionTypeError(ActionError, TypeError):
    pass


class _ParameterError(ActionError, ScipError):
    pass


class _Seeded:
    def set_dynamics_random_state(self, model: Model, rng: RandomGenerator) -> None:
        """Have SCIP shuffle the problem, and draw its three seeds."""
        values = dict.fromkeys(("permuteconss", "permutevars"), 1)
        for name in ("permutationseed", "randomseedshift", "lpseed"):
            values[name] = 1 + rng.below(_MAX_SEED)
        model.set_params({f"randomization/{name}": value for name, value in values.items()})


class ConfiguringDynamics(_Seeded):
    """One action, a dict of SCIP's parameters, under which the problem is then solved."""

    def reset_dynamics(self, model: Model) -> Transition:
        return False, None

    def step_dynamics(self, model: Model, action: Mapping[str, Value]) -> Transition:
        try:
            model.set_params(action)
        except ScipInputError as error:
            raise _ParameterError(str(error)) from None
        model.solve()
        return True, None


class BranchingDynamics(_Seeded):
    """Pauses wherever SCIP would branch on an LP solution.

    An action is a variable of the action set, or `Default` to let SCIP's own rules decide once.

    Args:
        pseudo_candidates: Offer all unfixed integer variables, and not only fractional ones.
    """

    def __init__(self, pseudo_candidates: bool = False) -> None:
        self.pseudo_candidates = bool(pseudo_candidates)

    def reset_dynamics(self, model: Model) -> Transition:
        return self._to_decision(model, model.solve_iter(callback.BranchruleConstructor()))

    def step_dynamics(self, model: Model, action: int | DefaultType) -> Transition:
        _search_paused_in(BranchruleCall, model)
        result = Result.DidNotRun
        if action is not Default:
            index = _checked_index(action, _on_offer(model, self.pseudo_candidates))
            variable = node.variables_at(model.address, np.array([index], np.uint64)).item()
            check(c.SCIPbranchVar(model.address, variable, None, None, None))
            result = Result.Branched
        return self._to_decision(model, model.solve_iter_continue(result))

    def _to_decision(self, model: Model, call: callback.Call | None) -> Transition:
        while isinstance(call, BranchruleCall) and call.where is not BranchruleCall.Where.LP:
            call = model.solve_iter_continue(Result.DidNotRun)
        return _offer(model, call, self.pseudo_candidates)


class PrimalSearchDynamics(_Seeded):
    """Pauses after a node, for the agent to try partial solutions.

    An action is `(indices, values)`, for any part of the action set, which has the unfixed integer
    variables. They are fixed, and if propagation and the LP complete them to a solution, SCIP gets
    it. An empty action spends a trial.

    Args:
        trials_per_node: The actions at each pause. -1 is no limit, and 0 means no pauses.
        depth_freq: Pause at every so many depths of the tree,
        depth_start: from this depth on,
        depth_stop: and down to this one. -1 is no limit.
    """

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
        return _offer(model, model.solve_iter(wanted), pseudo=True)

    def step_dynamics(self, model: Model, action: tuple[Any, Any]) -> Transition:
        search, scip = _search_paused_in(HeuristicCall, model), model.address
        indices, values = checked_assignment(action, _on_offer(model, pseudo=True))
        trials, found = self._spent.pop(model, (0, False))
        model.progress.trials += 1
        if len(indices):
            fixings = zip(node.variables_at(scip, indices).tolist(), values.tolist(), strict=True)
            found |= search.during_pause(partial(_try_solution, scip, list(fixings)))
        call = search.pause
        if trials + 1 == self.trials_per_node or c.SCIPisStopped(scip):
            call = model.solve_iter_continue(Result.FoundSol if found else Result.DidNotFind)
        else:
            self._spent[model] = trials + 1, found
        return _offer(model, call, pseudo=True)


def _at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} is {show(value)}, but must be a whole number from {least} on")
    return int(value)


def _search_paused_in(kind: type[callback.Call], model: Model) -> Search:
    search = model.paused_search()
    if not isinstance(search.pause, kind) or model.stage is not Stage.Solving:
        raise ScipError("the solver is not paused where these dynamics act. Call reset_dynamics")
    return search


def _offer(model: Model, call: callback.Call | None, pseudo: bool) -> Transition:
    if call is None:
        offered.pop(model, None)
        return True, None
    offered[model] = actions = node.candidates(model.address, pseudo)
    return False, actions.copy()


def _on_offer(model: Model, pseudo: bool) -> node.Indices:
    # Asked afresh, since the user may have changed bounds during the pause.
    return node.candidates(model.address, pseudo)


def _checked_index(action: Any, action_set: node.Indices) -> int:
    try:
        index = -1 if isinstance(action, bool) else operator.index(action)
    except TypeError:
        index = -1
    if index < 0:
        raise _ActionTypeError(f"the action is {show(action)}, but must be an index or Default")
    if index not in action_set.tolist():
        raise ActionError(
            f"the variable {index} is not in the action set {show(action_set.tolist())}. "
            "For a position in that set, give action_set[position]"
        )
    return index


def checked_assignment(action: Any, action_set: node.Indices) -> tuple[node.Indices, Floats]:
    """Return an action of `PrimalSearch` as two arrays, or raise `ActionError`."""
    try:
        indices, values = map(np.asarray, action)
        values = values.astype(float)
    except (TypeError, ValueError):
        raise _ActionTypeError(f"the action is {show(action)}, not (indices, values)") from None
    if indices.ndim != 1 or indices.shape != values.shape:
        raise ActionError(
            f"the action has indices of shape {indices.shape} and values of shape {values.shape}. "
            "Give one value for each index"
        )
    if len(indices) and indices.dtype.kind not in "iu":
        raise _ActionTypeError(f"the indices are {show(indices.tolist())}, but must be integers")
    if len(strays := indices[~np.isin(indices.astype(np.uint64), action_set)]):
        raise ActionError(f"the variable {strays[0]} is not in the action set")
    if len(wild := values[~(np.abs(values) < c.INFINITY)]):
        raise ActionError(f"a value is {wild[0]}, but must be finite and below 1e20")
    return indices.astype(np.uint64), values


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
        checks = (False, False, True, True, True)
        check(c.SCIPtrySolFree(scip, ctypes.byref(solution), *checks, ctypes.byref(kept)))
        return bool(kept)
    finally:
        check(c.SCIPendProbing(scip))
