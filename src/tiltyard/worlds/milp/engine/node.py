"""Reads the current node: its candidates, and its LP as a bipartite graph. It changes nothing."""

import math

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import (
    Floats,
    Integers,
    keep_alive,
    pointer_at,
    prefetch,
    real_at,
)
from tiltyard.worlds.milp.engine.matrices import kind_of

Indices = NDArray[np.uint64]

_AGE_OFFSET = 5
_CACHE_LINE = 64
_STRUCT_BYTES = 320


@helper
def has_lp_solution(scip: int) -> bool:
    """Return whether the node's LP is solved. After a limit or a cutoff, it may not be."""
    return bool(c.SCIPhasCurrentNodeLP(scip) and c.SCIPgetLPSolstat(scip) == c.LP_OPTIMAL)


@helper
def fractional_part(value: float) -> float:
    """Return the distance to the integer below, as SCIP's tolerance sees it."""
    return float(value - np.floor(value + c.FEASIBILITY_TOLERANCE))


@helper
def is_equal(first: float, second: float) -> bool:
    """Return whether SCIP takes two numbers for the same."""
    return abs(first - second) <= c.EPSILON


@helper
def norm_of(sum_of_squares: float) -> float:
    """Return a vector's length, or 1 for a vector of zeros."""
    return math.sqrt(sum_of_squares) if sum_of_squares > 0 else 1.0


@helper
def _load_early(address: int, size: int) -> None:
    """Each LP solve pushes SCIP's variables and rows out of the cache, and they lie scattered."""
    for offset in range(0, size, _CACHE_LINE):
        prefetch(address + offset)


@kernel
def candidates(scip: int, pseudo: bool) -> Indices:
    """Return the fractional variables or, if `pseudo`, all unfixed integer ones."""
    found, count = np.zeros(1, np.intp), np.zeros(1, np.int32)
    if pseudo:
        c.SCIPgetPseudoBranchCands(scip, found.ctypes.data, count.ctypes.data, 0)
    elif has_lp_solution(scip):
        c.SCIPgetLPBranchCands(scip, found.ctypes.data, 0, 0, count.ctypes.data, 0, 0)
    indices = np.empty(count[0], np.uint64)
    for k in range(count[0]):
        indices[k] = c.SCIPvarGetProbindex(pointer_at(found[0], k))
    keep_alive(found)
    return indices


@kernel
def variables_at(scip: int, indices: Indices) -> Integers:
    """Return the addresses of variables."""
    variables = c.SCIPgetVars(scip)
    return np.array([pointer_at(variables, np.intp(index)) for index in indices])


@kernel
def lp_values(scip: int, indices: Indices) -> Floats:
    """Return the given variables' values in the LP solution, or zeros if there is none."""
    values = np.zeros(len(indices))
    for k in range(len(indices) if has_lp_solution(scip) else 0):
        values[k] = c.SCIPvarGetLPSol(pointer_at(c.SCIPgetVars(scip), np.intp(indices[k])))
    return values


@kernel
def pseudocost_scores(scip: int, indices: Indices) -> Floats:
    """Return a score for each variable: NaN, but for the given ones."""
    scores = np.full(c.SCIPgetNVars(scip), np.nan)
    for index in indices:
        variable = pointer_at(c.SCIPgetVars(scip), np.intp(index))
        scores[index] = c.SCIPgetVarPseudocostScore(scip, variable, c.SCIPvarGetLPSol(variable))
    return scores


@kernel
def read_objective(scip: int) -> tuple[Floats, float]:
    """Return the transformed objective over its norm, and that norm."""
    objective, variables, squares = np.empty(c.SCIPgetNVars(scip)), c.SCIPgetVars(scip), 0.0
    for j in range(len(objective)):
        objective[j] = c.SCIPvarGetObj(pointer_at(variables, j))
        squares += objective[j] ** 2
    objective /= norm_of(squares)
    return objective, norm_of(squares)


@kernel
def variable_features(scip: int) -> tuple[Floats, Floats, float]:
    """Return `NodeBipartiteObs.variable_features`, and what `read_objective` does."""
    count, variables = c.SCIPgetNVars(scip), c.SCIPgetVars(scip)
    features, objective, squares = np.zeros((count, 19)), np.empty(count), 0.0
    solved, incumbent = has_lp_solution(scip), c.SCIPgetBestSol(scip)
    lps = c.SCIPgetNLPs(scip) + _AGE_OFFSET
    for j in range(count):
        if j + 8 < count:
            _load_early(pointer_at(variables, j + 8), _STRUCT_BYTES)
            soon = pointer_at(variables, j + 4)
            if c.SCIPvarIsInLP(soon):
                _load_early(c.SCIPvarGetCol(soon), _STRUCT_BYTES)
        variable = pointer_at(variables, j)
        lower, upper = c.SCIPvarGetLbLocal(variable), c.SCIPvarGetUbLocal(variable)
        kind, objective[j] = kind_of(variable), c.SCIPvarGetObj(variable)
        squares += objective[j] ** 2
        features[j, 1 + kind] = 1.0
        features[j, 5], features[j, 6] = lower > -c.INFINITY, upper < c.INFINITY
        if solved and c.SCIPvarIsInLP(variable):
            column, value = c.SCIPvarGetCol(variable), c.SCIPvarGetLPSol(variable)
            features[j, 7], features[j, 8] = c.SCIPgetColRedcost(scip, column), value
            features[j, 9] = 0.0 if kind == c.CONTINUOUS else fractional_part(value)
            features[j, 10], features[j, 11] = is_equal(value, lower), is_equal(value, upper)
            features[j, 12] = c.SCIPcolGetAge(column) / lps
            features[j, 15 + c.SCIPcolGetBasisStatus(column)] = 1.0
        else:
            features[j, 7], features[j, 8], features[j, 9] = np.nan, np.nan, np.nan
            features[j, 15 + c.BASIS_ZERO] = 1.0
        features[j, 13] = c.SCIPgetSolVal(scip, incumbent, variable) if incumbent else np.nan
        features[j, 14] = c.SCIPvarGetAvgSol(variable) if incumbent else np.nan
    norm = norm_of(squares)
    for j in range(count):
        objective[j] /= norm
        features[j, 0], features[j, 7] = objective[j], features[j, 7] / norm
    return features, objective, norm


@helper
def _count_sides(row: int) -> int:
    return int(c.SCIProwGetLhs(row) > -c.INFINITY) + int(c.SCIProwGetRhs(row) < c.INFINITY)


@kernel
def describe_rows(scip: int) -> Integers:
    """Return each LP row's unique number, count of finite sides, and count of nonzeros."""
    described, rows = np.empty((c.SCIPgetNLPRows(scip), 3), np.int64), c.SCIPgetLPRows(scip)
    for i in range(len(described)):
        if i + 8 < len(described):
            _load_early(pointer_at(rows, i + 8), _STRUCT_BYTES)
        row = pointer_at(rows, i)
        described[i, 0], described[i, 1] = c.SCIProwGetIndex(row), _count_sides(row)
        described[i, 2] = c.SCIProwGetNLPNonz(row)
    return described


@kernel
def edges(scip: int, described: Integers, objective: Floats) -> tuple[Indices, Floats, Floats]:
    """Return the edges' indices and values, and each unsplit row's norm and cosine."""
    total = np.sum(described[:, 1] * described[:, 2])
    indices, values = np.empty((2, total), np.uint64), np.empty(total)
    geometry, rows = np.empty((len(described), 2)), c.SCIPgetLPRows(scip)
    split_row, at = 0, 0
    for i in range(len(described)):
        row, sides, size = pointer_at(rows, i), described[i, 1], described[i, 2]
        if i + 2 < len(described):
            soon, span = pointer_at(rows, i + 2), min(8 * described[i + 2, 2], 16 * _CACHE_LINE)
            _load_early(c.SCIProwGetCols(soon), span)
            _load_early(c.SCIProwGetVals(soon), span)
        if not sides:
            continue
        columns, factors = c.SCIProwGetCols(row), c.SCIProwGetVals(row)
        # Loops over slices from 0 are the ones that the compiler turns into vector code.
        variables, squares, product = indices[1, at : at + size], 0.0, 0.0
        for k in range(size):
            variables[k] = c.SCIPcolGetVarProbindex(pointer_at(columns, k))
        # Apart from those calls, the sums can stay in registers.
        for k in range(size):
            factor = real_at(factors, k)
            squares += factor * factor
            product += factor * objective[variables[k]]
        norm = norm_of(squares)
        geometry[i, 0], geometry[i, 1] = norm, product / norm
        for side in range(sides):
            is_lhs = side == 0 and c.SCIProwGetLhs(row) > -c.INFINITY
            scale, scaled = (-1 if is_lhs else 1) / norm, values[at : at + size]
            for k in range(size):
                scaled[k] = real_at(factors, k) * scale
            indices[0, at : at + size] = split_row
            if side:
                indices[1, at : at + size] = variables
            split_row, at = split_row + 1, at + size
    return indices, values, geometry


@kernel
def row_features(scip: int, described: Integers, geometry: Floats, objective_norm: float) -> Floats:
    """Return `NodeBipartiteObs.row_features`."""
    features, rows = np.empty((np.sum(described[:, 1]), 5)), c.SCIPgetLPRows(scip)
    solved, lps, at = has_lp_solution(scip), c.SCIPgetNLPs(scip) + _AGE_OFFSET, 0
    for i in range(len(described)):
        row, norm = pointer_at(rows, i), geometry[i, 0]
        activity = c.SCIPgetRowLPActivity(scip, row) if solved else np.nan
        dual = c.SCIProwGetDualsol(row) if solved else np.nan
        for sign, side in ((-1.0, c.SCIProwGetLhs(row)), (1.0, c.SCIProwGetRhs(row))):
            if sign * side < c.INFINITY:
                features[at, 0] = sign * (side - c.SCIProwGetConstant(row)) / norm
                features[at, 1] = sign * geometry[i, 1]
                features[at, 2] = is_equal(activity, side)
                features[at, 3] = sign * dual / (norm * objective_norm)
                features[at, 4] = c.SCIProwGetAge(row) / lps
                at += 1
    return features


@kernel
def read_lp(scip: int) -> tuple[Floats, Floats, NDArray[np.int32], NDArray[np.int32], Floats]:
    """Return the node's LP by columns, as `SCIPlpiLoadColLP` takes it.

    That is: objective, lower and upper bounds; left and right sides; where each column starts;
    and the entries' rows and values.
    """
    count, columns = c.SCIPgetNLPCols(scip), c.SCIPgetLPCols(scip)
    by_column, starts = np.empty((3, count)), np.zeros(count + 1, np.int32)
    for j in range(count):
        column = pointer_at(columns, j)
        by_column[0, j] = c.SCIPcolGetObj(column)
        by_column[1, j], by_column[2, j] = c.SCIPcolGetLb(column), c.SCIPcolGetUb(column)
        starts[j + 1] = starts[j] + c.SCIPcolGetNLPNonz(column)
    positions, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    for j in range(count):
        column = pointer_at(columns, j)
        rows, factors = c.SCIPcolGetRows(column), c.SCIPcolGetVals(column)
        for k in range(starts[j + 1] - starts[j]):
            positions[starts[j] + k] = c.SCIProwGetLPPos(pointer_at(rows, k))
            values[starts[j] + k] = real_at(factors, k)
    sides = np.empty((2, c.SCIPgetNLPRows(scip)))
    for i in range(sides.shape[1]):
        row = pointer_at(c.SCIPgetLPRows(scip), i)
        sides[0, i] = c.SCIProwGetLhs(row) - c.SCIProwGetConstant(row)
        sides[1, i] = c.SCIProwGetRhs(row) - c.SCIProwGetConstant(row)
    return by_column, sides, starts, positions, values


@kernel
def read_basis(scip: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the status of each column and of each row of the node's LP."""
    columns = np.empty(c.SCIPgetNLPCols(scip), np.int32)
    rows = np.empty(c.SCIPgetNLPRows(scip), np.int32)
    for j in range(len(columns)):
        columns[j] = c.SCIPcolGetBasisStatus(pointer_at(c.SCIPgetLPCols(scip), j))
    for i in range(len(rows)):
        rows[i] = c.SCIProwGetBasisStatus(pointer_at(c.SCIPgetLPRows(scip), i))
    return columns, rows
