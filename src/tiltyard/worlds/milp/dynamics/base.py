"""What all dynamics share: seeding, the action set, and the checks of actions."""

import operator
from collections.abc import Set
from typing import Any, TypeVar

import numpy as np

from tiltyard.core.errors import ActionError, show
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine import node
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.errors import ScipError
from tiltyard.worlds.milp.randomness import RandomGenerator
from tiltyard.worlds.milp.scip import Model, Stage, callback
from tiltyard.worlds.milp.scip.model import PerModel

CallT = TypeVar("CallT", bound=callback.Call)
Transition = tuple[bool, node.Indices | None]

offered: PerModel[node.Indices] = PerModel()
"""The variables on offer, for each model that waits for a decision among variables."""

_MAX_SEED = 2**31 - 1


class _ActionTypeError(ActionError, TypeError):
    pass


class Seeded:
    """Base of all dynamics."""

    def set_dynamics_random_state(self, model: Model, rng: RandomGenerator) -> None:
        """Make SCIP shuffle the problem, and draw its three seeds from `rng`."""
        values = dict.fromkeys(("permuteconss", "permutevars"), 1)
        for name in ("permutationseed", "randomseedshift", "lpseed"):
            values[name] = 1 + rng.below(_MAX_SEED)
        model.set_params({f"randomization/{name}": value for name, value in values.items()})


def pause_of(model: Model, kind: type[CallT]) -> CallT:
    """Return the callback in which the solver waits, which must be of the given kind."""
    call = model.paused_search().pause
    if not isinstance(call, kind) or model.stage is not Stage.Solving:
        raise ScipError("the solver is not paused where these dynamics act. Call reset_dynamics")
    return call


def offer(model: Model, variables: node.Indices | None) -> Transition:
    """Return the transition to a choice among variables, or with None to the end."""
    if variables is None:
        offered.pop(model, None)
        return True, None
    offered[model] = variables
    return False, variables.copy()


def checked_index(action: Any, action_set: node.Indices, noun: str) -> int:
    """Return an action that is one member of the action set, or raise `ActionError`."""
    try:
        index = -1 if isinstance(action, bool) else operator.index(action)
    except TypeError:
        index = -1
    if index < 0:
        raise _ActionTypeError(f"the action is {show(action)}, but must be an index or Default")
    if index not in action_set.tolist():
        raise ActionError(
            f"the {noun} {index} is not in the action set {show(action_set.tolist())}. "
            "For a position in that set, give action_set[position]"
        )
    return index


def checked_subset(action: Any, action_set: node.Indices, noun: str) -> node.Indices:
    """Return members of the action set, in their order and each once, or raise `ActionError`."""
    try:
        indices = np.asarray(sorted(action) if isinstance(action, Set) else action)
    except (TypeError, ValueError):
        indices = np.asarray(None)
    if indices.ndim != 1 or (len(indices) and indices.dtype.kind not in "iu"):
        hint = ". For a mask, give action_set[mask]" * (indices.dtype == bool)
        raise _ActionTypeError(
            f"the action is {show(action)}, but must be a list of indices or Default{hint}"
        )
    _require_offered(indices, action_set, noun)
    return np.array(list(dict.fromkeys(indices.tolist())), np.uint64)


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
    _require_offered(indices, action_set, "variable")
    if len(wild := values[~(np.abs(values) < c.INFINITY)]):
        raise ActionError(f"a value is {wild[0]}, but must be finite and below 1e20")
    return indices.astype(np.uint64), values


def _require_offered(indices: Any, action_set: node.Indices, noun: str) -> None:
    if len(strays := indices[~np.isin(indices.astype(np.uint64), action_set)]):
        raise ActionError(f"the {noun} {strays[0]} is not in the action set")
