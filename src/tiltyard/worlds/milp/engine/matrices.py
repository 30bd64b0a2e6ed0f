"""Moves a linear problem between arrays and SCIP."""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats, Integers, count_bits, keep_alive, pointer_at

Bytes = NDArray[np.uint8]


@helper
def kind_of(variable: int) -> int:
    """Return a variable's type. SCIP 10 keeps implied integrality apart from it."""
    return c.IMPLIED_INTEGER if c.SCIPvarIsImpliedIntegral(variable) else c.SCIPvarGetType(variable)


@helper
def _after_name(names: Bytes, at: int) -> int:
    while names[at]:
        at += 1
    return at + 1


@kernel
def add_problem(
    scip: int,
    columns: tuple[Floats, Floats, Floats, Integers],
    rows: tuple[Floats, Floats, Integers, Integers, Floats],
    names: Bytes,
) -> int:
    """Add variables and constraints, and return SCIP's code. Each name ends in a zero byte."""
    objective, lower, upper, kinds = columns
    lhs, rhs, starts, indices, values = rows
    variables, made = np.empty(len(kinds), np.intp), np.zeros(1, np.intp)
    out, name = made.ctypes.data, 0
    for j in range(len(kinds)):
        text = names[name:].ctypes.data
        code = c.SCIPcreateVarBasic(scip, out, text, lower[j], upper[j], objective[j], kinds[j])
        if code != c.OKAY:
            return int(code)
        variables[j] = made[0]
        code = c.SCIPaddVar(scip, made[0])
        c.SCIPreleaseVar(scip, out)
        if code != c.OKAY:
            return int(code)
        name = _after_name(names, name)
    members = variables[indices]
    for i in range(len(lhs)):
        first, size, text = starts[i], starts[i + 1] - starts[i], names[name:].ctypes.data
        used, factors = members[first:].ctypes.data, values[first:].ctypes.data
        code = c.SCIPcreateConsBasicLinear(scip, out, text, size, used, factors, lhs[i], rhs[i])
        if code != c.OKAY:
            return int(code)
        code = c.SCIPaddCons(scip, made[0])
        c.SCIPreleaseCons(scip, out)
        if code != c.OKAY:
            return int(code)
        name = _after_name(names, name)
    keep_alive((made, members))
    return c.OKAY


@kernel
def read_columns(scip: int) -> tuple[Floats, Floats, Floats, Integers]:
    """Return each variable's objective coefficient, bounds and type."""
    count, variables = c.SCIPgetNVars(scip), c.SCIPgetVars(scip)
    objective, lower, upper = np.empty(count), np.empty(count), np.empty(count)
    kinds = np.empty(count, np.int64)
    for j in range(count):
        variable = pointer_at(variables, j)
        objective[j], kinds[j] = c.SCIPvarGetObj(variable), kind_of(variable)
        lower[j], upper[j] = c.SCIPvarGetLbLocal(variable), c.SCIPvarGetUbLocal(variable)
    return objective, lower, upper, kinds


@kernel
def read_names(scip: int, is_transformed: bool) -> Integers:
    """Return the address of each variable's name: that of its original, or else its own."""
    texts = np.empty(c.SCIPgetNVars(scip), np.intp)
    for j in range(len(texts)):
        texts[j] = c.SCIPvarGetName(pointer_at(c.SCIPgetVars(scip), j))
    for j in range(c.SCIPgetNOrigVars(scip) if is_transformed else 0):
        original = pointer_at(c.SCIPgetOrigVars(scip), j)
        transformed = c.SCIPvarGetTransVar(original)
        if transformed and c.SCIPvarGetProbindex(transformed) >= 0:
            texts[c.SCIPvarGetProbindex(transformed)] = c.SCIPvarGetName(original)
    return texts


@kernel
def first_other_constraint(scip: int, handlers: Integers) -> int:
    """Return a constraint that belongs to none of the handlers, or 0."""
    for i in range(c.SCIPgetNConss(scip)):
        constraint = pointer_at(c.SCIPgetConss(scip), i)
        if c.SCIPconsGetHdlr(constraint) not in handlers:
            return int(constraint)
    return 0


@kernel
def read_rows(scip: int, is_transformed: bool) -> tuple[Floats, Floats, Integers, Integers, Floats]:
    """Return the sides and the sparse rows of linear constraints, over active variables."""
    count, constraints = c.SCIPgetNConss(scip), c.SCIPgetConss(scip)
    lhs, rhs, starts = np.empty(count), np.empty(count), np.zeros(count + 1, np.int64)
    indices, values = np.empty(0, np.int64), np.empty(0)
    members, factors = np.empty(0, np.intp), np.empty(0)
    size, needed, success = np.zeros(1, np.int32), np.zeros(1, np.int32), np.zeros(1, np.int32)
    constant = np.zeros(1)
    for i in range(count):
        constraint, flag, constant[0] = pointer_at(constraints, i), success.ctypes.data, 0.0
        c.SCIPgetConsNVars(scip, constraint, size.ctypes.data, flag)
        if len(members) < size[0] + c.SCIPgetNVars(scip):
            members = np.empty(2 * (size[0] + c.SCIPgetNVars(scip)), np.intp)
            factors = np.empty(len(members))
        terms, room = (members.ctypes.data, factors.ctypes.data), len(members)
        c.SCIPgetConsVars(scip, constraint, terms[0], room, flag)
        c.SCIPgetConsVals(scip, constraint, terms[1], room, flag)
        for k in range(size[0]):
            if c.SCIPvarGetProbindex(members[k]) >= 0:
                continue
            if is_transformed:
                outputs = (size.ctypes.data, room, constant.ctypes.data, needed.ctypes.data)
                c.SCIPgetProbvarLinearSum(scip, *terms, *outputs)
                break
            term = (members[k:].ctypes.data, factors[k:].ctypes.data)
            c.SCIPvarGetOrigvarSum(*term, constant.ctypes.data)
        left = c.SCIPconsGetLhs(scip, constraint, flag)
        right = c.SCIPconsGetRhs(scip, constraint, flag)
        lhs[i] = left - constant[0] if left > -c.INFINITY else left
        rhs[i] = right - constant[0] if right < c.INFINITY else right
        starts[i + 1] = end = starts[i] + size[0]
        if end > len(values):
            indices = np.concatenate((indices, np.empty(end, np.int64)))
            values = np.concatenate((values, np.empty(end)))
        for k in range(size[0]):
            indices[starts[i] + k] = c.SCIPvarGetProbindex(members[k])
            values[starts[i] + k] = factors[k]
    keep_alive((needed, success))
    return lhs, rhs, starts, indices[: starts[-1]].copy(), values[: starts[-1]].copy()


@kernel
def neighbour_counts(starts: Integers, indices: Integers, count: int) -> Integers:
    """Return, for each of `count` variables, how many others share a row with it."""
    lengths, words = np.diff(starts), (count + 63) // 64
    # A long row is merged as a bit set, or one row of all variables would take quadratic time.
    long_rows = np.flatnonzero(lengths > words)
    bits = np.zeros((len(long_rows), words), np.uint64)
    for slot, row in enumerate(long_rows):
        for j in indices[starts[row] : starts[row + 1]]:
            bits[slot, j >> 6] |= np.uint64(1) << np.uint64(j & 63)
    order = np.argsort(indices, kind="mergesort")
    rows = np.repeat(np.arange(len(lengths)), lengths)[order]
    firsts = np.searchsorted(indices[order], np.arange(count + 1))
    merged, seen_by = np.zeros(words, np.uint64), np.full(count, -1)
    degrees = np.zeros(count, np.int64)
    for j in range(count):
        own, has_long, found = rows[firsts[j] : firsts[j + 1]], False, 0
        for row in own:
            if lengths[row] > words:
                merged |= bits[np.searchsorted(long_rows, row)]
                has_long = True
        for row in own:
            for k in range(starts[row], starts[row + 1] if lengths[row] <= words else 0):
                other = indices[k]
                if seen_by[other] != j:
                    seen_by[other] = j
                    found += not (merged[other >> 6] >> np.uint64(other & 63)) & np.uint64(1)
        for word in range(words if has_long else 0):
            found += count_bits(merged[word])
            merged[word] = 0
        degrees[j] = max(found - 1, 0)
    return degrees
