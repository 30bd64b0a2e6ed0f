"""Observations for choosing nodes, cuts and neighbourhoods. `docs/milp-decisions.md` has more."""

from dataclasses import dataclass, field
from typing import ClassVar

from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.engine import choices
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.observation.records import columns, coo_matrix
from tiltyard.worlds.milp.scip import Model, Stage
from tiltyard.worlds.milp.scip.callback import CutselCall


@dataclass(eq=False)
class OpenNodesObs:
    """The open nodes, the oldest first. Bounds are those of the transformed, minimised problem.

    Attributes:
        features: Shape (nodes, 12). The two relative features are NaN without an incumbent.
    """

    Features: ClassVar = columns(
        "OpenNodesObs.Features",
        *("number", "depth", "lower_bound", "estimate", "relative_bound", "relative_estimate"),
        *("is_child", "is_sibling", "plunge_depth"),
        *("branching_variable", "is_up_branch", "root_distance"),
    )

    features: Floats


@dataclass(eq=False)
class CandidateCutsObs:
    """The cuts on offer, each as `a.x <= b` with `|a| = 1`.

    Attributes:
        features: Shape (cuts, 10). `directed_cutoff_distance` is NaN without an incumbent.
        edge_features: Shape (cuts, variables). Each row is one cut's `a`.
        max_selected: The maximum number of cuts that can enter the LP in this round.
    """

    Features: ClassVar = columns(
        "CandidateCutsObs.Features",
        *("efficacy", "directed_cutoff_distance", "objective_parallelism", "expected_improvement"),
        *("support", "integer_support", "bias", "is_local", "rank", "round"),
    )

    features: Floats
    edge_features: coo_matrix
    max_selected: int
    variable_names: tuple[str, ...] = field(repr=False)


@dataclass(eq=False)
class IncumbentObs:
    """Each variable in the best solution so far, beside its value in the node's LP.

    Attributes:
        features: Shape (variables, 9). Features of a missing incumbent or LP solution are NaN.
    """

    Features: ClassVar = columns(
        "IncumbentObs.Features",
        *("objective", "lower_bound", "upper_bound", "root_solution_value"),
        *("incumbent_value", "average_incumbent_value"),
        *("solution_value", "distance", "normed_reduced_cost"),
    )

    features: Floats
    variable_names: tuple[str, ...] = field(repr=False)


@dataclass(eq=False)
class OpenNodes(Stateless):
    """Observes the open nodes, as an `OpenNodesObs`."""

    def extract(self, model: Model, done: bool = False) -> OpenNodesObs | None:
        if model.stage is not Stage.Solving:
            return None
        return OpenNodesObs(choices.node_features(model.address))


@dataclass(eq=False)
class CandidateCuts(Stateless):
    """Observes the cuts that `CutSelection` chooses from, as a `CandidateCutsObs`."""

    def extract(self, model: Model, done: bool = False) -> CandidateCutsObs | None:
        call = model.search and model.search.pause
        if model.stage is not Stage.Solving or not isinstance(call, CutselCall):
            return None
        features, indices, values = choices.cut_features(model.address, call.cuts, call.count)
        names = model.variable_names
        edges = coo_matrix(values, indices, [call.count, len(names)])
        return CandidateCutsObs(features, edges, call.limit, names)


@dataclass(eq=False)
class Incumbent(Stateless):
    """Observes the best solution so far, as an `IncumbentObs`."""

    def extract(self, model: Model, done: bool = False) -> IncumbentObs | None:
        if model.stage is not Stage.Solving:
            return None
        return IncumbentObs(choices.incumbent_features(model.address), model.variable_names)
