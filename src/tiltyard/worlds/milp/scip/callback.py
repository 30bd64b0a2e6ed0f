"""The callbacks in which `Model.solve_iter` can pause, and the results that resume it."""

from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag
from typing import Any

__all__ = [
    "BranchruleCall",
    "BranchruleConstructor",
    "HeurTiming",
    "HeuristicCall",
    "HeuristicConstructor",
    "Result",
    "Type",
    "frequency_always",
    "frequency_offset_none",
    "max_bound_distance_none",
    "max_depth_none",
    "name",
    "priority_max",
]

PLUGIN = "tiltyard"
"""The name of each plugin that Tiltyard adds."""

priority_max = 536_870_911
max_depth_none = -1
max_bound_distance_none = 1.0
frequency_always = 1
frequency_offset_none = 0


class Type(Enum):
    """The kinds of callback."""

    Branchrule = 0
    Heuristic = 1


def name(kind: Type) -> str:
    """Return the name under which SCIP knows a callback. It is the same for each kind."""
    return PLUGIN


class Result(IntEnum):
    """What was done during a pause, in SCIP's terms."""

    DidNotRun = 1
    Delayed = 2
    DidNotFind = 3
    Feasible = 4
    Infeasible = 5
    Unbounded = 6
    CutOff = 7
    Separated = 8
    NewRound = 9
    ReducedDOM = 10
    ConsAdded = 11
    ConsChanged = 12
    Branched = 13
    SolveLP = 14
    FoundSol = 15
    Suspended = 16
    Success = 17
    DelayNode = 18


class HeurTiming(IntFlag):
    """When SCIP calls a heuristic."""

    BeforeNode = 0x1
    DuringLpLoop = 0x2
    AfterLpLoop = 0x4
    AfterLpNode = 0x8
    AfterPseudoNode = 0x10
    AfterLpPlunge = 0x20
    AfterPseudoPlunge = 0x40
    DuringPricingLoop = 0x80
    BeforePresol = 0x100
    DuringPresolLoop = 0x200
    AfterPropLoop = 0x400
    AfterNode = AfterLpNode | AfterPseudoNode
    AfterPlunge = AfterLpPlunge | AfterPseudoPlunge


@dataclass
class BranchruleConstructor:
    """Requests a pause wherever SCIP would call a branching rule with these settings."""

    priority: int = priority_max
    max_depth: int = max_depth_none
    max_bound_distance: float = max_bound_distance_none


@dataclass
class HeuristicConstructor:
    """Requests a pause wherever SCIP would call a heuristic with these settings."""

    priority: int = priority_max
    frequency: int = frequency_always
    frequency_offset: int = frequency_offset_none
    max_depth: int = max_depth_none
    timing_mask: int = HeurTiming.AfterNode


@dataclass(frozen=True)
class BranchruleCall:
    """A pause in a branching rule."""

    class Where(Enum):
        """The kind of solution to branch on."""

        LP = 0
        External = 1
        Pseudo = 2

    allow_add_constraints: bool
    where: Where

    def answers(self) -> list[Result]:
        """Internal. Return the results that SCIP accepts here."""
        answers = [Result.DidNotRun, Result.DidNotFind, Result.Branched]
        answers += [Result.CutOff, Result.ReducedDOM]
        answers += [Result.ConsAdded] * self.allow_add_constraints
        return answers + [Result.Separated] * (self.where is not self.Where.Pseudo)


@dataclass(frozen=True)
class HeuristicCall:
    """A pause in a heuristic."""

    heuristic_timing: HeurTiming
    node_infeasible: bool

    def answers(self) -> list[Result]:
        """Internal. Return the results that SCIP accepts here."""
        return [Result.DidNotRun, Result.DidNotFind, Result.FoundSol, Result.Delayed]


class NodeselConstructor:
    """Internal. Asks for a pause wherever SCIP chooses among several open nodes."""


class CutselConstructor:
    """Internal. Asks for a pause wherever SCIP chooses among cuts."""


@dataclass(frozen=True)
class NodeselCall:
    """Internal. A pause in a node selector. Unless `chosen[0]` is set, SCIP's own one chooses."""

    chosen: Any

    def answers(self) -> list[Result]:
        """Return the results that SCIP accepts here."""
        return [Result.DidNotRun, Result.Success]


@dataclass(frozen=True)
class CutselCall:
    """Internal. A pause in a cut selector. On success, the first `chosen[0]` cuts enter the LP.

    Attributes:
        cuts: The address of SCIP's array of `count` rows, which may be put in another order.
        limit: The most that may be chosen.
    """

    cuts: int
    count: int
    limit: int
    chosen: Any

    def answers(self) -> list[Result]:
        """Return the results that SCIP accepts here."""
        return [Result.DidNotRun, Result.Success]


Constructor = BranchruleConstructor | HeuristicConstructor | NodeselConstructor | CutselConstructor
Call = BranchruleCall | HeuristicCall | NodeselCall | CutselCall
