"""Decisions that steer SCIP's own search: its parameters, branchings, nodes and cuts."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from tiltyard.core.errors import ActionError
from tiltyard.worlds.milp.default import DefaultType, is_default
from tiltyard.worlds.milp.dynamics.base import (
    Seeded,
    Transition,
    checked_index,
    checked_subset,
    offer,
    pause_of,
)
from tiltyard.worlds.milp.engine import choices, node
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.errors import ScipError, ScipInputError, check
from tiltyard.worlds.milp.scip import Model, callback
from tiltyard.worlds.milp.scip.callback import BranchruleCall, CutselCall, NodeselCall, Result
from tiltyard.worlds.milp.scip.parameters import Value


class _ParameterError(ActionError, ScipError):
    pass


class ConfiguringDynamics(Seeded):
    """Takes one action, a dict of SCIP parameters, and then solves the problem with them."""

    def reset_dynamics(self, model: Model) -> Transition:
        return False, None

    def step_dynamics(self, model: Model, action: Mapping[str, Value]) -> Transition:
        try:
            model.set_params(action)
        except ScipInputError as error:
            raise _ParameterError(str(error)) from None
        model.solve()
        return True, None


class BranchingDynamics(Seeded):
    """Pauses wherever SCIP would branch on an LP solution.

    An action is a variable of the action set, or `Default` to let SCIP's own rules decide once.

    Args:
        pseudo_candidates: Offer all unfixed integer variables instead of only fractional ones.
    """

    def __init__(self, pseudo_candidates: bool = False) -> None:
        self.pseudo_candidates = bool(pseudo_candidates)

    def reset_dynamics(self, model: Model) -> Transition:
        return self._to_decision(model, model.solve_iter(callback.BranchruleConstructor()))

    def step_dynamics(self, model: Model, action: int | DefaultType) -> Transition:
        pause_of(model, BranchruleCall)
        result = Result.DidNotRun
        if not is_default(action):
            # Read them again, since the user may have changed bounds during the pause.
            candidates = node.candidates(model.address, self.pseudo_candidates)
            index = checked_index(action, candidates, "variable")
            variable = node.variables_at(model.address, np.array([index], np.uint64)).item()
            check(c.SCIPbranchVar(model.address, variable, None, None, None))
            result = Result.Branched
        return self._to_decision(model, model.solve_iter_continue(result))

    def _to_decision(self, model: Model, call: callback.Call | None) -> Transition:
        while isinstance(call, BranchruleCall) and call.where is not BranchruleCall.Where.LP:
            call = model.solve_iter_continue(Result.DidNotRun)
        return offer(
            model, node.candidates(model.address, self.pseudo_candidates) if call else None
        )


class NodeSelectionDynamics(Seeded):
    """Pauses wherever SCIP would choose among two or more open nodes.

    The action set numbers them from 0, oldest first, like the rows of `observation.OpenNodes`.
    An action is one of them, or `Default` to let SCIP's own selector decide once.
    """

    def reset_dynamics(self, model: Model) -> Transition:
        return self._to_decision(model, model.solve_iter(callback.NodeselConstructor()))

    def step_dynamics(self, model: Model, action: int | DefaultType) -> Transition:
        call, result = pause_of(model, NodeselCall), Result.DidNotRun
        if not is_default(action):
            nodes = choices.open_nodes(model.address)
            call.chosen[0] = int(nodes[checked_index(action, _numbers(len(nodes)), "node")])
            result = Result.Success
        return self._to_decision(model, model.solve_iter_continue(result))

    def _to_decision(self, model: Model, call: callback.Call | None) -> Transition:
        return (False, _numbers(c.SCIPgetNNodesLeft(model.address))) if call else (True, None)


class CutSelectionDynamics(Seeded):
    """Pauses after each separation round that has found cuts.

    The action set numbers the cuts from 0, like the rows of `observation.CandidateCuts`. An action
    is a list of them, best first, or `Default` to let SCIP's own selector decide once. They are
    added to the LP up to the limit `separating/maxcuts` or `separating/maxcutsroot`. SCIP always
    adds the cuts that it needs for correctness.
    """

    def reset_dynamics(self, model: Model) -> Transition:
        return self._to_decision(model.solve_iter(callback.CutselConstructor()))

    def step_dynamics(self, model: Model, action: Any) -> Transition:
        call, result = pause_of(model, CutselCall), Result.DidNotRun
        if not is_default(action):
            everything = _numbers(call.count)
            first = checked_subset(action, everything, "cut")[: call.limit]
            cuts = np.ctypeslib.as_array((ctypes.c_size_t * call.count).from_address(call.cuts))
            cuts[:] = cuts[np.concatenate((first, np.delete(everything, first)))]
            call.chosen[0], result = len(first), Result.Success
        return self._to_decision(model.solve_iter_continue(result))

    def _to_decision(self, call: callback.Call | None) -> Transition:
        return (False, _numbers(call.count)) if isinstance(call, CutselCall) else (True, None)


def _numbers(count: int) -> node.Indices:
    return np.arange(count, dtype=np.uint64)
