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
Lasting = tuple[Integers, NDArray[np.uint32], Floats, Floats]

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


@helper
def _variable_features(scip: int) -> tuple[Floats, float]:
    """Return `NodeBipartiteObs.variable_features`, and the objective's norm."""
    count, variables = c.SCIPgetNVars(scip), c.SCIPgetVars(scip)
    features, squares = np.zeros((count, 19)), 0.0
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
        kind, cost = kind_of(variable), c.SCIPvarGetObj(variable)
        features[j, 0], features[j, 1 + kind], squares = cost, 1.0, squares + cost**2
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
        features[j, 0], features[j, 7] = features[j, 0] / norm, features[j, 7] / norm
    return features, norm


@helper
def _count_sides(row: int) -> int:
    return int(c.SCIProwGetLhs(row) > -c.INFINITY) + int(c.SCIProwGetRhs(row) < c.INFINITY)


@kernel
def _shape_of_lp(scip: int) -> Integers:
    """Return each row's number, finite sides and nonzeros, then the variables, then the run.

    While these stay the same in one search, so do the coefficients: SCIP locks the LP's rows.
    """
    count, rows = c.SCIPgetNLPRows(scip), c.SCIPgetLPRows(scip)
    shape, variables = np.empty(3 * count + c.SCIPgetNVars(scip) + 1, np.int64), c.SCIPgetVars(scip)
    for i in range(count):
        if i + 8 < count:
            _load_early(pointer_at(rows, i + 8), _STRUCT_BYTES)
        row = pointer_at(rows, i)
        shape[3 * i], shape[3 * i + 1] = c.SCIProwGetIndex(row), _count_sides(row)
        shape[3 * i + 2] = c.SCIProwGetNLPNonz(row)
    for j in range(len(shape) - 3 * count - 1):
        shape[3 * count + j] = pointer_at(variables, j)
    shape[-1] = c.SCIPgetNRuns(scip)
    return shape


@kernel
def lasting_part(scip: int) -> Lasting:
    """Return what `graph` reuses: the LP's shape, its entries, and the rows' norms and cosines."""
    shape, count, rows = _shape_of_lp(scip), c.SCIPgetNLPRows(scip), c.SCIPgetLPRows(scip)
    objective, total, at = read_objective(scip)[0], 0, 0
    for i in range(count):
        total += shape[3 * i + 2]
    indices, values, geometry = np.empty(total, np.uint32), np.empty(total), np.empty((count, 2))
    for i in range(count):
        row, size = pointer_at(rows, i), shape[3 * i + 2]
        if i + 2 < count:
            soon, span = pointer_at(rows, i + 2), min(8 * shape[3 * i + 8], 16 * _CACHE_LINE)
            _load_early(c.SCIProwGetCols(soon), span)
            _load_early(c.SCIProwGetVals(soon), span)
        columns, factors = c.SCIProwGetCols(row), c.SCIProwGetVals(row)
        variables, entries, squares, product = indices[at:], values[at:], 0.0, 0.0
        for k in range(size):
            variables[k] = c.SCIPcolGetVarProbindex(pointer_at(columns, k))
        # Apart from those calls, the sums can stay in registers.
        for k in range(size):
            entries[k] = factor = real_at(factors, k)
            squares += factor * factor
            product += factor * objective[variables[k]]
        geometry[i, 0], geometry[i, 1], at = norm_of(squares), product / norm_of(squares), at + size
    return shape, indices, values, geometry


@kernel
def graph(
    scip: int, shape: Integers, columns: NDArray[np.uint32], entries: Floats, geometry: Floats
) -> tuple[Floats, Floats, Indices, Floats] | None:
    """Return the variables' features, the rows', and the edges' indices and values.

    The arguments are those of `lasting_part`. None means that they are out of date.
    """
    present, differences = _shape_of_lp(scip), 0
    for k in range(min(len(shape), len(present))):
        differences |= shape[k] ^ present[k]
    if differences or len(shape) != len(present):
        return None
    sides, total, rows = 0, 0, c.SCIPgetLPRows(scip)
    for i in range(len(geometry)):
        sides, total = sides + shape[3 * i + 1], total + shape[3 * i + 1] * shape[3 * i + 2]
    variables, objective_norm = _variable_features(scip)
    features, indices, values = (
        np.empty((sides, 5)),
        np.empty((2, total), np.uint64),
        np.empty(total),
    )
    solved, lps = has_lp_solution(scip), c.SCIPgetNLPs(scip) + _AGE_OFFSET
    # Unsigned offsets need no check for wrapping around, so the loops become vector code.
    at, read, written = 0, np.uint64(0), np.uint64(0)
    for i in range(len(geometry)):
        row, norm, size = pointer_at(rows, i), geometry[i, 0], np.uint64(shape[3 * i + 2])
        activity = c.SCIPgetRowLPActivity(scip, row) if solved else np.nan
        dual = c.SCIProwGetDualsol(row) if solved else np.nan
        for sign, side in ((-1.0, c.SCIProwGetLhs(row)), (1.0, c.SCIProwGetRhs(row))):
            if sign * side < c.INFINITY:
                features[at, 0] = sign * (side - c.SCIProwGetConstant(row)) / norm
                features[at, 1], features[at, 2] = sign * geometry[i, 1], is_equal(activity, side)
                features[at, 3] = sign * dual / (norm * objective_norm)
                features[at, 4], scale = c.SCIProwGetAge(row) / lps, sign / norm
                for n in range(size):
                    indices[0, written + n], indices[1, written + n] = at, columns[read + n]
                    values[written + n] = entries[read + n] * scale
                at, written = at + 1, written + size
        read += size
    return variables, features, indices, values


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
