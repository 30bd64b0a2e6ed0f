"""The features of Khalil et al. (2016). `Khalil2016Obs.Features` names the columns."""

import math

import numpy as np

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats, pointer_at, real_at
from tiltyard.worlds.milp.engine.node import Indices, fractional_part, has_lp_solution, is_equal

STATIC, DYNAMIC = 18, 54

_LEAST_PSEUDOCOST = 1e-5
# The columns of the table of LP rows. The four weights are NaN unless the row is tight.
_DEGREE, _LHS, _RHS, _POSITIVE_SUM, _NEGATIVE_SUM, _WEIGHTS = range(6)
_WEIGHT_COUNT = 4


@helper
def _ratio(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else 0.0


@helper
def _describe(values: Floats, count: int, out: Floats, at: int) -> float:
    """Write the mean, deviation, least and greatest of the first values, and return their sum."""
    total, squares = 0.0, 0.0
    least = greatest = values[0] if count else 0.0
    for k in range(count):
        total += values[k]
        least, greatest = min(least, values[k]), max(greatest, values[k])
    mean = _ratio(total, count)
    for k in range(count):
        squares += (values[k] - mean) ** 2
    out[at], out[at + 1] = mean, math.sqrt(_ratio(squares, count))
    out[at + 2], out[at + 3] = least, greatest
    return total


@helper
def _widen(out: Floats, at: int, value: float) -> None:
    out[at], out[at + 1] = min(out[at], value), max(out[at + 1], value)


@helper
def _read_column(variable: int, positions: Indices, factors: Floats) -> int:
    """Write the LP rows that a variable is in, and its coefficients. Return how many they are."""
    if not c.SCIPvarIsInLP(variable):
        return 0
    column = c.SCIPvarGetCol(variable)
    count: int = c.SCIPcolGetNLPNonz(column)
    rows, values = c.SCIPcolGetRows(column), c.SCIPcolGetVals(column)
    for k in range(count):
        positions[k], factors[k] = c.SCIProwGetLPPos(pointer_at(rows, k)), real_at(values, k)
    return count


@kernel
def static_features(scip: int) -> Floats:
    """Return the static features of all variables."""
    features, row_count = np.empty((c.SCIPgetNVars(scip), STATIC)), c.SCIPgetNLPRows(scip)
    positions, factors = np.empty(row_count, np.uint64), np.empty(row_count)
    degrees, scratch = np.empty(row_count), np.empty(row_count)
    for i in range(row_count):
        degrees[i] = c.SCIProwGetNLPNonz(pointer_at(c.SCIPgetLPRows(scip), i))
    for j in range(len(features)):
        variable, out = pointer_at(c.SCIPgetVars(scip), j), features[j]
        count, cost = _read_column(variable, positions, factors), c.SCIPvarGetObj(variable)
        out[0], out[1], out[2], out[3] = cost, max(cost, 0.0), min(cost, 0.0), count
        for k in range(count):
            scratch[k] = degrees[positions[k]]
        _describe(scratch, count, out, 4)
        for sign, at in ((1.0, 8), (-1.0, 13)):
            found = 0
            for k in range(count):
                if sign * factors[k] > 0:
                    scratch[found] = factors[k]
                    found += 1
            out[at] = found
            _describe(scratch, found, out, at + 1)
    return features


@helper
def _row_table(scip: int, unfixed: Indices) -> Floats:
    table = np.full((c.SCIPgetNLPRows(scip), _WEIGHTS + _WEIGHT_COUNT), np.nan)
    is_unfixed, rows = np.zeros(c.SCIPgetNVars(scip)), c.SCIPgetLPRows(scip)
    for index in unfixed:
        is_unfixed[index] = 1.0
    for i in range(len(table)):
        row = pointer_at(rows, i)
        size, factors = c.SCIProwGetNLPNonz(row), c.SCIProwGetVals(row)
        positive, negative = 0.0, 0.0
        for k in range(size):
            positive += max(real_at(factors, k), 0.0)
            negative += min(real_at(factors, k), 0.0)
        lhs, rhs = c.SCIProwGetLhs(row), c.SCIProwGetRhs(row)
        table[i, _DEGREE], table[i, _LHS], table[i, _RHS] = size, lhs, rhs
        table[i, _POSITIVE_SUM], table[i, _NEGATIVE_SUM] = positive, negative
        activity = c.SCIPgetRowLPActivity(scip, row)
        if is_equal(activity, lhs) or is_equal(activity, rhs):
            columns, free = c.SCIProwGetCols(row), 0.0
            for k in range(size):
                index = np.uint64(c.SCIPcolGetVarProbindex(pointer_at(columns, k)))
                free += abs(real_at(factors, k)) * is_unfixed[index]
            table[i, _WEIGHTS] = 1.0
            table[i, _WEIGHTS + 1] = 1 / (positive - negative) if size else 1.0
            table[i, _WEIGHTS + 2] = 1 / free if free else 1.0
            table[i, _WEIGHTS + 3] = abs(c.SCIProwGetDualsol(row))
    return table


@helper
def _write_history(scip: int, variable: int, out: Floats) -> None:
    fraction = fractional_part(c.SCIPvarGetLPSol(variable))
    up = (1 - fraction) * c.SCIPgetVarPseudocost(scip, variable, c.UPWARDS)
    down = fraction * c.SCIPgetVarPseudocost(scip, variable, c.DOWNWARDS)
    out[18], out[19], out[20], out[21] = min(fraction, 1 - fraction), 1 - fraction, up, down
    out[22] = max(min(up, down), _LEAST_PSEUDOCOST) / max(up, down, _LEAST_PSEUDOCOST)
    out[23], out[24] = up + down, up * down
    for at, direction in ((25, c.UPWARDS), (26, c.DOWNWARDS)):
        out[at] = c.SCIPvarGetCutoffSum(variable, direction)
        out[at + 2] = _ratio(out[at], c.SCIPvarGetNBranchings(variable, direction))


@helper
def _write_ratios(table: Floats, rows: Indices, factors: Floats, count: int, out: Floats) -> None:
    for at in range(36, 48, 2):
        out[at], out[at + 1] = 1.0, -1.0 if at < 40 else 0.0
    for k in range(count):
        row, factor = rows[k], factors[k]
        for a, b in ((-factor, -table[row, _LHS]), (factor, table[row, _RHS])):
            if b < c.INFINITY:
                _widen(out, 36 if b >= 0 else 38, _ratio(a, abs(a) + abs(b)))
        positive, negative = table[row, _POSITIVE_SUM], table[row, _NEGATIVE_SUM]
        if factor > 0:
            _widen(out, 40, factor / positive)
            _widen(out, 42, factor / (factor - negative))
        elif factor < 0:
            _widen(out, 44, factor / (factor - positive))
            _widen(out, 46, factor / negative)


@kernel
def all_features(scip: int, static: Floats, indices: Indices, unfixed: Indices) -> Floats:
    """Return `Khalil2016Obs.features`, which are NaN but for the given variables."""
    features = np.full((len(static), STATIC + DYNAMIC), np.nan)
    if not has_lp_solution(scip):
        return features
    table = _row_table(scip, unfixed)
    rows, factors = np.empty(len(table), np.uint64), np.empty(len(table))
    scratch = np.empty(len(table))
    for index in indices:
        variable, out = pointer_at(c.SCIPgetVars(scip), np.intp(index)), features[index]
        count = _read_column(variable, rows, factors)
        for at in range(STATIC):
            out[at] = static[index, at]
        _write_history(scip, variable, out)
        for k in range(count):
            scratch[k] = table[rows[k], _DEGREE]
        _describe(scratch, count, out, 29)
        for at, at_root, now in ((33, 4, 29), (34, 6, 31), (35, 7, 32)):
            out[at] = _ratio(out[now], out[at_root] + out[now])
        _write_ratios(table, rows, factors, count, out)
        tight = 0
        for k in range(count):
            rows[tight], factors[tight] = rows[k], abs(factors[k])
            tight += table[rows[k], _WEIGHTS] == 1.0
        for weight in range(_WEIGHT_COUNT):
            at, total = 48 + 6 * weight, 0.0
            for k in range(tight):
                total += table[rows[k], _WEIGHTS + weight]
                scratch[k] = table[rows[k], _WEIGHTS + weight] * factors[k]
            out[at], out[at + 1] = total, _describe(scratch, tight, out, at + 2)
    return features
