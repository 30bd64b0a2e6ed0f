"""Branching scores. There is one for each variable, which is NaN if it is not a candidate."""

import ctypes
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from tiltyard.core.errors import InputError, show
from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.dynamics.base import offered
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine import node
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.errors import check
from tiltyard.worlds.milp.scip import Model, Stage
from tiltyard.worlds.milp.scip.progress import Counts

_ALL_ITERATIONS = 2**31 - 1
_LP_INFINITY = 1e100
_PRESOLVING, _FEASIBILITY_TOLERANCE, _DUAL_TOLERANCE, _OBJECTIVE_LIMIT = 3, 6, 7, 9


@dataclass(eq=False)
class Pseudocosts(Stateless):
    """Returns SCIP's pseudocost score for each fractional variable, and NaN for the others."""

    def extract(self, model: Model, done: bool = False) -> Floats | None:
        if model.stage is not Stage.Solving:
            return None
        scores = node.pseudocost_scores(model.address, node.candidates(model.address, False))
        warn_of_gaps(self, model, scores)
        return scores


@dataclass(eq=False)
class StrongBranchingScores(Stateless):
    """Returns each candidate's strong branching score, and NaN for the other variables.

    The LPs of both children are solved to optimality, and SCIP's score function combines the two
    gains. This uses a copy of the LP, so it does not change the search. The iterations count
    towards `reward.StrongBranchingIterations` and `reward.Work`.

    Attributes:
        pseudo_candidates: Score all unfixed integer variables instead of only fractional ones.
    """

    pseudo_candidates: bool = False

    def extract(self, model: Model, done: bool = False) -> Floats | None:
        if model.stage is not Stage.Solving:
            return None
        scores = strong_branch(model, node.candidates(model.address, self.pseudo_candidates))
        warn_of_gaps(self, model, scores)
        return scores


def best_action(scores: Floats, action_set: node.Indices | None = None) -> int:
    """Return the index with the highest score, in the action set if given. NaN counts as lowest.

    >>> best_action(np.array([np.nan, 0.5, 2.0, 1.0]), [0, 1, 3])
    3
    """
    scores = np.asarray(scores, float)
    actions = np.arange(scores.size) if action_set is None else np.asarray(action_set)
    if scores.ndim != 1 or not actions.size or actions.max() >= len(scores):
        raise InputError(
            f"the scores have the shape {scores.shape}, and the action set is "
            f"{show(actions.tolist())}. Give one score for each index, and at least one action"
        )
    return int(actions[np.fmax(scores[actions], -np.inf).argmax()])


def warn_of_gaps(function: object, model: Model, scores: Floats) -> None:
    """Warn if an action on offer has no score: `argmax` takes the first NaN for the best."""
    actions = offered.get(model)
    if actions is None or not (missing := np.count_nonzero(np.isnan(scores[actions]))):
        return
    can_cover = not getattr(function, "pseudo_candidates", True)
    fix = (
        "Give it pseudo_candidates=True"
        if can_cover
        else "Use observation.best_action, or numpy.nanargmax"
    )
    if missing < len(actions) or can_cover:
        warnings.warn(
            f"{type(function).__name__} leaves part of the action set NaN, which argmax takes "
            f"for the best score. {fix}",
            RuntimeWarning,
            stacklevel=3,
        )


def strong_branch(model: Model, indices: node.Indices) -> Floats:
    """Score the given variables, as far as the model's limit of work allows."""
    scip, progress = model.address, model.progress
    scores = np.full(c.SCIPgetNVars(scip), np.nan)
    if not len(indices) or not node.has_lp_solution(scip):
        return scores
    value, loose = c.SCIPgetLPObjval(scip), c.SCIPgetLPLooseObjval(scip)
    cutoff = c.SCIPgetCutoffbound(scip)
    children, iterations = (ctypes.c_double(), ctypes.c_double()), ctypes.c_int()
    outputs = [
        ctypes.byref(each) for each in (*children, ctypes.c_int(), ctypes.c_int(), iterations)
    ]
    with _copy_of_lp(model, cutoff - loose) as lp:
        for index, variable in zip(indices, node.variables_at(scip, indices).tolist(), strict=True):
            if progress.is_exhausted():
                break
            if not c.SCIPvarIsInLP(variable):
                continue
            column, at = c.SCIPcolGetLPPos(c.SCIPvarGetCol(variable)), c.SCIPvarGetLPSol(variable)
            is_integral = abs(at - round(at)) <= c.FEASIBILITY_TOLERANCE
            solve = c.SCIPlpiStrongbranchInt if is_integral else c.SCIPlpiStrongbranchFrac
            # As in SCIP, a child whose LP fails counts as no better than its parent.
            solved = solve(lp, column, at, _ALL_ITERATIONS, *outputs) == c.OKAY
            progress.charge(Counts(strong_iterations=iterations.value))
            gains = [solved * max(min(each.value + loose, cutoff) - value, 0) for each in children]
            if is_integral:
                three = (ctypes.c_double * 3)(gains[0], 0.0, gains[1])
                scores[index] = c.SCIPgetBranchScoreMultiple(scip, variable, 3, three)
            else:
                scores[index] = c.SCIPgetBranchScore(scip, variable, *gains)
    return scores


@contextmanager
def _copy_of_lp(model: Model, cutoff: float) -> Iterator[ctypes.c_void_p]:
    """Give an LP solver that holds the node's LP and its optimal basis."""
    scip, lp, iterations = model.address, ctypes.c_void_p(), ctypes.c_int()
    columns, sides, starts, rows, values = node.read_lp(scip)
    for bounds in (columns[1:], sides):
        bounds[np.abs(bounds) >= c.INFINITY] *= _LP_INFINITY / c.INFINITY
    arguments = (
        *(columns.shape[1], *(each.ctypes for each in columns), None),
        *(sides.shape[1], *(each.ctypes for each in sides), None),
        *(len(values), starts.ctypes, rows.ctypes, values.ctypes),
    )
    check(c.SCIPlpiCreate(ctypes.byref(lp), None, b"strong branching", c.MINIMIZE))
    try:
        check(c.SCIPlpiLoadColLP(lp, c.MINIMIZE, *arguments))
        check(c.SCIPlpiSetIntpar(lp, _PRESOLVING, False))
        for key, name in ((_FEASIBILITY_TOLERANCE, "feastol"), (_DUAL_TOLERANCE, "dualfeastol")):
            check(c.SCIPlpiSetRealpar(lp, key, model.get_param(f"numerics/{name}")))
        if c.SCIPisLPSolBasic(scip):
            check(c.SCIPlpiSetBase(lp, *(each.ctypes for each in node.read_basis(scip))))
        if c.SCIPlpiSolveDual(lp) == c.OKAY:
            check(c.SCIPlpiGetIterations(lp, ctypes.byref(iterations)))
            model.progress.charge(Counts(strong_iterations=iterations.value))
        if cutoff < c.INFINITY:
            check(c.SCIPlpiSetRealpar(lp, _OBJECTIVE_LIMIT, cutoff))
        check(c.SCIPlpiStartStrongbranch(lp))
        yield lp
        check(c.SCIPlpiEndStrongbranch(lp))
    finally:
        c.SCIPlpiFree(ctypes.byref(lp))
