"""Reads what is on offer besides branching: open nodes, candidate cuts, and neighbourhoods.

It asks SCIP only for what is stored, since a value that SCIP computes and keeps changes the search.
"""

import math

import numpy as np

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats, Integers, keep_alive, pointer_at, real_at
from tiltyard.worlds.milp.engine.matrices import kind_of
from tiltyard.worlds.milp.engine.node import Indices, has_lp_solution, norm_of, read_objective


@kernel
def open_nodes(scip: int) -> Integers:
    """Return the address of each open node, the oldest first."""
    lists, counts = np.zeros(3, np.intp), np.zeros(3, np.int32)
    at, n = lists.ctypes.data, counts.ctypes.data
    c.SCIPgetOpenNodesData(scip, at, at + 8, at + 16, n, n + 4, n + 8)
    nodes = np.array([pointer_at(lists[k], i) for k in range(3) for i in range(counts[k])])
    return nodes[np.argsort(np.array([c.SCIPnodeGetNumber(each) for each in nodes]))]


@kernel
def node_features(scip: int) -> Floats:
    """Return `OpenNodesObs.features`."""
    nodes = open_nodes(scip)
    features = np.full((len(nodes), 12), np.nan)
    least, best = c.SCIPgetLowerbound(scip), c.SCIPgetUpperbound(scip)
    variable, bound, ints = np.zeros(1, np.intp), np.zeros(1), np.zeros(2, np.int32)
    outputs = variable.ctypes.data, bound.ctypes.data, ints.ctypes.data, ints[1:].ctypes.data
    for i, node in enumerate(nodes):
        row, kind = features[i], c.SCIPnodeGetType(node)
        row[0], row[1] = c.SCIPnodeGetNumber(node), c.SCIPnodeGetDepth(node)
        row[2], row[3] = c.SCIPnodeGetLowerbound(node), c.SCIPnodeGetEstimate(node)
        if best < c.INFINITY and best > least:
            row[4], row[5] = (row[2] - least) / (best - least), (row[3] - least) / (best - least)
        row[6], row[7], row[8] = kind == c.CHILD, kind == c.SIBLING, c.SCIPgetPlungeDepth(scip)
        c.SCIPnodeGetParentBranchings(node, *outputs, 1)
        if ints[1]:
            row[9], row[10] = c.SCIPvarGetProbindex(variable[0]), ints[0] == c.LOWER_BOUND
            row[11] = abs(bound[0] - c.SCIPvarGetRootSol(variable[0]))
    keep_alive((variable, bound, ints))
    return features


@kernel
def cut_features(scip: int, cuts: int, count: int) -> tuple[Floats, Indices, Floats]:
    """Return `CandidateCutsObs.features`, and its edges' indices and values."""
    total = sum([c.SCIProwGetNNonz(pointer_at(cuts, i)) for i in range(count)])
    features = np.empty((count, 10))
    indices, values = np.empty((2, total), np.uint64), np.empty(total)
    objective, objective_norm = read_objective(scip)
    point, way, is_whole = _point_and_way(scip)
    end = 0
    for i in range(count):
        cut = pointer_at(cuts, i)
        start, end = end, end + c.SCIProwGetNNonz(cut)
        activity, squares, cost, along, whole = c.SCIProwGetConstant(cut), 0.0, 0.0, 0.0, 0
        for k in range(end - start):
            j = c.SCIPcolGetVarProbindex(pointer_at(c.SCIProwGetCols(cut), k))
            factor = real_at(c.SCIProwGetVals(cut), k)
            indices[0, start + k], indices[1, start + k], values[start + k] = i, j, factor
            activity, squares = activity + factor * point[j], squares + factor * factor
            cost, along = cost + factor * objective[j], along + factor * way[j]
            whole += is_whole[j]
        left, right, norm = c.SCIProwGetLhs(cut), c.SCIProwGetRhs(cut), norm_of(squares)
        is_left = right >= c.INFINITY or left - activity > activity - right
        scale, side = (-1 / norm, left) if is_left else (1 / norm, right)
        values[start:end] *= scale
        row, efficacy, parallelism = features[i], (activity - side) * scale, abs(cost) / norm
        row[0], row[1], row[2] = efficacy, efficacy / (abs(along) / norm + c.EPSILON), parallelism
        row[3] = objective_norm * parallelism * efficacy
        row[4], row[5] = (end - start) / len(point), whole / max(end - start, 1)
        row[6], row[7] = (side - c.SCIProwGetConstant(cut)) * scale, c.SCIProwIsLocal(cut) != 0
        row[8], row[9] = c.SCIProwGetRank(cut), c.SCIPgetNSepaRounds(scip)
    return features, indices, values


@helper
def _point_and_way(scip: int) -> tuple[Floats, Floats, Integers]:
    """Return the LP solution, the direction from there to the incumbent, and who is integer."""
    count, incumbent, solved = c.SCIPgetNVars(scip), c.SCIPgetBestSol(scip), has_lp_solution(scip)
    point, way, is_whole = np.empty(count), np.empty(count), np.empty(count, np.int64)
    squares = 0.0
    for j in range(count):
        variable = pointer_at(c.SCIPgetVars(scip), j)
        point[j] = c.SCIPvarGetLPSol(variable) if solved else np.nan
        way[j] = c.SCIPgetSolVal(scip, incumbent, variable) - point[j] if incumbent else np.nan
        is_whole[j], squares = kind_of(variable) != c.CONTINUOUS, squares + way[j] ** 2
    for j in range(count):
        way[j] /= math.sqrt(squares)
    return point, way, is_whole


@kernel
def open_integers(scip: int) -> Indices:
    """Return the integer variables that are not fixed in the whole tree."""
    indices, count = np.empty(c.SCIPgetNVars(scip), np.uint64), 0
    for j in range(len(indices)):
        variable = pointer_at(c.SCIPgetVars(scip), j)
        width = c.SCIPvarGetUbGlobal(variable) - c.SCIPvarGetLbGlobal(variable)
        if kind_of(variable) in (c.BINARY, c.INTEGER) and width > 0.5:
            indices[count], count = j, count + 1
    return indices[:count]


@kernel
def incumbent_features(scip: int) -> Floats:
    """Return `IncumbentObs.features`."""
    objective, norm = read_objective(scip)
    features, incumbent = np.full((len(objective), 9), np.nan), c.SCIPgetBestSol(scip)
    solved = has_lp_solution(scip)
    for j in range(len(objective)):
        row, variable = features[j], pointer_at(c.SCIPgetVars(scip), j)
        row[0], row[1] = objective[j], c.SCIPvarGetLbGlobal(variable)
        row[2], row[3] = c.SCIPvarGetUbGlobal(variable), c.SCIPvarGetRootSol(variable)
        if incumbent:
            row[4], row[5] = (
                c.SCIPgetSolVal(scip, incumbent, variable),
                c.SCIPvarGetAvgSol(variable),
            )
        if solved and c.SCIPvarIsInLP(variable):
            row[6] = c.SCIPvarGetLPSol(variable)
            row[7] = abs(row[6] - row[4])
            row[8] = c.SCIPgetColRedcost(scip, c.SCIPvarGetCol(variable)) / norm
    return features


@kernel
def images(scip: int, mapping: int) -> Integers:
    """Return what a `SCIP_HASHMAP` has for each variable."""
    found = np.empty(c.SCIPgetNVars(scip), np.intp)
    for j in range(len(found)):
        found[j] = c.SCIPhashmapGetImage(mapping, pointer_at(c.SCIPgetVars(scip), j))
    return found
