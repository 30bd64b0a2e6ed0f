"""The plugins in which a search pauses. Each lies idle until its priority is raised."""

import ctypes
from functools import partial
from typing import Any

from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.errors import check
from tiltyard.worlds.milp.scip.callback import (
    PLUGIN,
    BranchruleCall,
    CutselCall,
    HeuristicCall,
    HeurTiming,
    NodeselCall,
    Result,
    priority_max,
)
from tiltyard.worlds.milp.scip.search import ask

_INT, _POINTER, _RESULT = ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int)
_Select = ctypes.CFUNCTYPE(_INT, _POINTER, _POINTER, ctypes.POINTER(_POINTER))
_Compare = ctypes.CFUNCTYPE(_INT, _POINTER, _POINTER, _POINTER, _POINTER)


class _Nodesel(ctypes.Structure):
    """The start of `SCIP_Nodesel`. SCIP has no function that calls a node selector."""

    _fields_ = (("others", _POINTER * 8), ("select", _Select), ("compare", _Compare))


def _on_branching(where: BranchruleCall.Where, _: int, __: int, may_add: int, result: Any) -> int:
    result[0] = ask(BranchruleCall(bool(may_add), where))
    return c.OKAY


def _on_heuristic(_: int, __: int, timing: int, node_infeasible: int, result: Any) -> int:
    result[0] = ask(HeuristicCall(HeurTiming(timing), bool(node_infeasible)))
    return c.OKAY


def _on_cuts(scip: int, _: int, cuts: int, count: int, *rest: Any) -> int:
    *_others, limit, chosen, result = rest
    chosen[0] = 0
    is_chosen = not c.SCIPinProbing(scip) and (
        ask(CutselCall(cuts, count, min(limit, count), chosen)) is Result.Success
    )
    result[0] = Result.Success if is_chosen else Result.DidNotFind
    return c.OKAY


def _runner_up(scip: int, ours: int) -> int:
    """Return the node selector that SCIP would use without ours."""
    selectors = (_POINTER * c.SCIPgetNNodesels(scip)).from_address(c.SCIPgetNodesels(scip))
    return int(max((each for each in selectors if each != ours), key=c.SCIPnodeselGetStdPriority))


def _on_nodes(scip: int, ours: int, chosen: Any) -> int:
    chosen[0] = None
    if c.SCIPgetNNodesLeft(scip) > 1:
        ask(NodeselCall(chosen))
    if chosen[0]:
        return c.OKAY
    other = c.SCIPnodeselGetData(ours)
    return int(_Nodesel.from_address(other).select(scip, other, chosen))


def _on_comparison(scip: int, ours: int, first: int, second: int) -> int:
    other = c.SCIPnodeselGetData(ours)
    return int(_Nodesel.from_address(other).compare(scip, other, first, second))


def _on_solving(scip: int, ours: int) -> int:
    c.SCIPnodeselSetData(ours, _runner_up(scip, ours))
    return c.OKAY


_HEURISTIC = ctypes.CFUNCTYPE(_INT, _POINTER, _POINTER, _INT, _INT, _RESULT)(_on_heuristic)
_BRANCHING = [
    (setter, ctypes.CFUNCTYPE(_INT, _POINTER, _POINTER, _INT, _RESULT)(partial(_on_branching, at)))
    for setter, at in (
        (c.SCIPsetBranchruleExecLp, BranchruleCall.Where.LP),
        (c.SCIPsetBranchruleExecExt, BranchruleCall.Where.External),
        (c.SCIPsetBranchruleExecPs, BranchruleCall.Where.Pseudo),
    )
]
_CUTS = ctypes.CFUNCTYPE(_INT, *[_POINTER] * 3, _INT, _POINTER, *[_INT] * 3, _RESULT, _RESULT)(
    _on_cuts
)
_NODES = _Select(_on_nodes), _Compare(_on_comparison)
_SOLVING = ctypes.CFUNCTYPE(_INT, _POINTER, _POINTER)(_on_solving)


def include_pauses(scip: int) -> None:
    """Add a branching rule, a heuristic, a cut selector and a node selector."""
    name, about, plugin = PLUGIN.encode(), b"hands control to the caller", ctypes.c_void_p()
    made, last = ctypes.byref(plugin), -priority_max
    check(c.SCIPincludeBranchruleBasic(scip, made, name, about, last, -1, 1.0, None))
    for setter, function in _BRANCHING:
        check(setter(scip, plugin, function))
    never = (last, -1, 0, -1, HeurTiming.AfterNode)
    check(c.SCIPincludeHeurBasic(scip, made, name, about, ord("_"), *never, 0, _HEURISTIC, None))
    check(c.SCIPincludeCutselBasic(scip, made, name, about, last, _CUTS, None))
    check(c.SCIPincludeNodeselBasic(scip, made, name, about, last, last, *_NODES, None))
    check(c.SCIPsetNodeselInitsol(scip, plugin, _SOLVING))
