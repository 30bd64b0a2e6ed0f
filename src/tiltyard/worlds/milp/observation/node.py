"""Observations of the node at which the search stands."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.engine import khalil, node
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.observation.records import Khalil2016Obs, NodeBipartiteObs, coo_matrix
from tiltyard.worlds.milp.observation.scores import warn_of_gaps
from tiltyard.worlds.milp.scip import Model, Stage
from tiltyard.worlds.milp.scip.model import PerModel
from tiltyard.worlds.milp.scip.search import Search

_Edges = tuple[node.Indices, Floats, Floats]

_kept: WeakKeyDictionary[Search, tuple[object, _Edges]] = WeakKeyDictionary()


@dataclass(eq=False)
class NodeBipartite(Stateless):
    """The node's LP, as a `NodeBipartiteObs`. Where that LP is not solved, its values are NaN.

    Attributes:
        cache: Has no effect. The edges are always kept for as long as the LP's rows stay the same.
    """

    cache: bool = False

    def extract(self, model: Model, done: bool = False) -> NodeBipartiteObs | None:
        if model.stage is not Stage.Solving:
            return None
        scip, names = model.address, model.variable_names
        (variables, objective, norm), rows = node.variable_features(scip), node.describe_rows(scip)
        # Within one run of one search, a row's number is unique and its coefficients are locked.
        search, key = model.search, (c.SCIPgetNRuns(scip), names, rows.tobytes(), norm)
        kept = _kept.get(search) if search else None
        if not kept or kept[0] != key:
            kept = key, node.edges(scip, rows, objective)
            if search:
                _kept[search] = kept
        indices, values, geometry = kept[1]
        sides = node.row_features(scip, rows, geometry, norm)
        edges = coo_matrix(values.copy(), indices.copy(), [len(sides), len(variables)])
        return NodeBipartiteObs(variables, sides, edges, names)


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
