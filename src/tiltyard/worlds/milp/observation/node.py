"""Observations of the current node of the search."""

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

_kept: WeakKeyDictionary[Search, tuple[node.Lasting, tuple[str, ...]]] = WeakKeyDictionary()


@dataclass(eq=False)
class NodeBipartite(Stateless):
    """Observes the node's LP, as a `NodeBipartiteObs`. LP values are NaN if the LP is not solved.

    Attributes:
        cache: Has no effect. The edges are always reused while the LP's rows stay the same.
    """

    cache: bool = False

    def extract(self, model: Model, done: bool = False) -> NodeBipartiteObs | None:
        if c.SCIPgetStage(scip := model.address) != Stage.Solving:
            return None
        search = model.search
        kept = _kept.get(search) if search else None
        while not kept or not (graph := node.graph(scip, *kept[0])):
            kept = node.lasting_part(scip), model.variable_names
            if search:
                _kept[search] = kept
        variables, rows, indices, values = graph
        edges = coo_matrix(values, indices, [len(rows), len(variables)])
        return NodeBipartiteObs(variables, rows, edges, kept[1])


@dataclass(eq=False)
class Khalil2016(Stateless):
    """Observes the branching candidates, as a `Khalil2016Obs`.

    The static features are taken at the first extraction, and again after a restart.

    Attributes:
        pseudo_candidates: Describe all unfixed integer variables instead of only fractional ones.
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
