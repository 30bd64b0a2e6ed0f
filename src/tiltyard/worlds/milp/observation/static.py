"""Observations of the whole problem, before the search begins."""

from dataclasses import dataclass, replace

import numpy as np

from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.engine import matrices
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats, Integers
from tiltyard.worlds.milp.observation.records import Hutter2011Obs, MilpBipartiteObs, coo_matrix
from tiltyard.worlds.milp.problem import Columns, Problem, Rows
from tiltyard.worlds.milp.scip import Model, Stage


@dataclass(eq=False)
class MilpBipartite(Stateless):
    """Observes the problem, as a `MilpBipartiteObs`. A nonlinear constraint raises `ScipError`.

    Attributes:
        normalize: Divide the objective by its norm, and each bias by the norm of its row.
    """

    normalize: bool = False

    def extract(self, model: Model, done: bool = False) -> MilpBipartiteObs | None:
        if model.stage >= Stage.Solving:
            return None
        problem = Problem.of(model)
        (objective, lower, upper, kinds), rows = problem.columns, problem.rows.split()
        bias, row_of_entries = rows.rhs, rows.row_of_entries()
        if problem.maximize:
            objective = -objective
        if self.normalize:
            norms = np.sqrt(np.bincount(row_of_entries, rows.values**2, len(bias)))
            bias = bias / np.where(norms, norms, 1.0)
            objective = objective / (np.linalg.norm(objective) or 1.0)
        bounds = np.stack((lower, upper), axis=1)
        is_finite = np.abs(bounds) < c.INFINITY
        indices = np.stack((row_of_entries, rows.indices)).astype(np.uint64)
        return MilpBipartiteObs(
            np.column_stack(
                (objective, np.eye(4)[kinds], is_finite, np.where(is_finite, bounds, 0))
            ),
            bias[:, None],
            coo_matrix(rows.values, indices, [len(bias), len(kinds)]),
            model.variable_names,
        )


@dataclass(eq=False)
class Hutter2011(Stateless):
    """Observes the problem, as a `Hutter2011Obs`. A separate solver solves the LP relaxation."""

    def extract(self, model: Model, done: bool = False) -> Hutter2011Obs | None:
        if model.stage >= Stage.Solving:
            return None
        problem = Problem.of(model)
        columns, rows = problem.columns, problem.rows.split()
        degrees = np.bincount(rows.indices, minlength=len(columns.kinds))
        features = [
            *(len(columns.kinds), len(rows.rhs), len(rows.values)),
            *_spread(degrees),
            *_spread(np.diff(rows.starts)),
            *_variable_graph(rows, len(columns.kinds)),
            *_relaxation(problem),
            *_objective(columns.objective, degrees, len(rows.rhs)),
            *_coefficients(rows),
            *_domains(columns),
        ]
        return Hutter2011Obs(np.array(features, float), model.variable_names)


def _mean_and_std(values: Floats | Integers) -> list[float]:
    return [values.mean(), values.std()] if len(values) else [0.0, 0.0]


def _spread(values: Integers) -> list[float]:
    return [values.mean(), values.max(), values.min(), values.std()] if len(values) else [0.0] * 4


def _variable_graph(rows: Rows, count: int) -> list[float]:
    degrees = np.sort(matrices.neighbour_counts(rows.starts, rows.indices, count))
    quartiles = degrees[[count // 4, 3 * count // 4]] if count else (0, 0)
    return [*_spread(degrees), *quartiles, degrees.sum() / max(count * (count - 1), 1)]


def _relaxation(problem: Problem) -> list[float]:
    kinds = problem.columns.kinds
    relaxed = problem.columns._replace(kinds=np.full_like(kinds, c.CONTINUOUS))
    model = replace(problem, columns=relaxed).to_model()
    model.solve()
    solver = model.as_pyscipopt()
    if solver.getStatus() != "optimal":
        return [np.nan] * 4
    # Continuous variables stay in the order in which they were added.
    solution = np.array([solver.getVal(each) for each in solver.getVars()])[kinds <= c.INTEGER]
    slacks = np.abs(solution - np.round(solution))
    norm = float(np.linalg.norm(slacks))
    return [_mean_and_std(slacks)[0], slacks.max(initial=0), norm, model.primal_bound]


def _objective(objective: Floats, degrees: Integers, row_count: int) -> list[float]:
    used, counts = objective[degrees > 0], degrees[degrees > 0]
    per_row = objective / row_count if row_count else objective[:0]
    return [_mean_and_std(each)[1] for each in (per_row, used / counts, used / np.sqrt(counts))]


def _coefficients(rows: Rows) -> list[float]:
    row_of_entries, count = rows.row_of_entries(), len(rows.rhs)
    has_bias = rows.rhs[row_of_entries] != 0
    owners = row_of_entries[has_bias]
    ratios = rows.values[has_bias] / rows.rhs[owners]
    sizes = np.maximum(np.bincount(owners, minlength=count), 1)
    means = np.bincount(owners, np.abs(ratios), count) / sizes
    variances = np.bincount(owners, (np.abs(ratios) - means[owners]) ** 2, count) / sizes
    return [*_mean_and_std(ratios), *_mean_and_std(np.sqrt(variances) / np.where(means, means, 1))]


def _domains(columns: Columns) -> list[float]:
    _, lower, upper, kinds = columns
    is_integer = kinds <= c.INTEGER
    is_bounded = is_integer & (lower > -c.INFINITY) & (upper < c.INFINITY)
    return [
        *_mean_and_std((upper - lower + 1)[is_bounded]),
        1 - is_bounded.sum() / max(is_integer.sum(), 1),
        (~is_integer).sum() / max(len(kinds), 1),
    ]
