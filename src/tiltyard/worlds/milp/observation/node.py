"""Observations of the node at which the search stands."""

from dataclasses import dataclass, field

from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.engine import khalil, node
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.observation.records import Khalil2016Obs, NodeBipartiteObs, coo_matrix
from tiltyard.worlds.milp.observation.scores import warn_of_gaps
from tiltyard.worlds.milp.scip import Model, Stage
from tiltyard.worlds.milp.scip.model import PerModel

_Edges = tuple[node.Indices, Floats, Floats]


@dataclass(eq=False)
class NodeBipartite(Stateless):
    """The node's LP, as a `NodeBipartiteObs`. Where that LP is not solved, its values are NaN.

    Attributes:
        cache: Keep the edges for as long as the LP's rows stay the same.
    """

    cache: bool = False
    _kept: PerModel[tuple[bytes, _Edges]] = field(default_factory=PerModel, init=False, repr=False)

    def extract(self, model: Model, done: bool = False) -> NodeBipartiteObs | None:
        if model.stage is not Stage.Solving:
            return None
        graph = self._with_kept_edges(model) if self.cache else node.graph(model.address)
        variables, rows, indices, values = graph
        edges = coo_matrix(values, indices, [len(rows), len(variables)])
        return NodeBipartiteObs(variables, rows, edges, model.variable_names)

    def _with_kept_edges(self, model: Model) -> tuple[Floats, Floats, node.Indices, Floats]:
        scip = model.address
        (objective, norm), rows = node.read_objective(scip), node.describe_rows(scip)
        key = rows.tobytes() + objective.tobytes()
        if model not in self._kept or self._kept[model][0] != key:
            self._kept[model] = key, node.edges(scip, rows, objective)
        indices, values, geometry = self._kept[model][1]
        variables = node.variable_features(scip, objective, norm)
        return (
            variables,
            node.row_features(scip, rows, geometry, norm),
            indices.copy(),
            values.copy(),
        )


@dataclass(eq=False)
class Khalil2016(Stateless):
    """The branching candidates, as a `Khalil2016Obs`.

    The static features are taken at the first extraction, and again after a restart.

    Attributes:
        pseudo_candidates: Describe all unfixed integer variables, and not only fractional ones.
    """

    pseudo_candidates: bool = False
    _static: PerModel[tuple[object, Floats]] = field(
        default_factory=PerModel, init=False, repr=False
    )

    def extract(self, model: Model, done: bool = False) -> Khalil2016Obs | None:
        if model.stage is not Stage.Solving:
            return None
        scip, names = model.address, model.variable_names
        run = c.SCIPgetNRuns(scip), names
        if model not in self._static or self._static[model][0] != run:
            self._static[model] = run, khalil.static_features(scip)
        unfixed = node.candidates(scip, True)
        described = unfixed if self.pseudo_candidates else node.candidates(scip, False)
        features = khalil.all_features(scip, self._static[model][1], described, unfixed)
        warn_of_gaps(self, model, features[:, 0])
        return Khalil2016Obs(features, names)
