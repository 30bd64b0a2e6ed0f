"""The solver as a policy sees it: dicts of finite arrays, whose lengths vary, and their spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tiltyard.core.world import Spaces
from tiltyard.worlds.milp import observation
from tiltyard.worlds.milp.allowed import parameter_space
from tiltyard.worlds.milp.engine import node
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.options import Options
from tiltyard.worlds.milp.scip import Model

View = dict[str, NDArray[Any]]

_EXTRA_ACTIONS = {"primal": 0, "branching": 2}
"""The actions after the indices. Most modes have one, which leaves the choice to SCIP."""

_FEATURES = {
    "nodes": len(observation.OpenNodesObs.Features),
    "cuts": len(observation.CandidateCutsObs.Features),
    "neighborhood": len(observation.IncumbentObs.Features),
}
"""The modes that have features of their own, which come with the graph too."""

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def _numbers(*shape: int, dtype: type[np.floating[Any]] = np.float32) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape, dtype)


class _Stack(spaces.Sequence):
    """An array of any length. Gymnasium would check each of a graph's edges in Python."""

    def contains(self, x: Any) -> bool:
        item: Any = self.feature_space
        is_index = isinstance(item, spaces.Discrete)
        low, high = (0, item.n - 1) if is_index else (item.low, item.high)
        return (
            isinstance(x, np.ndarray)
            and (x.ndim, x.shape[1:]) == (len(item.shape) + 1, item.shape)
            and np.can_cast(x.dtype, item.dtype)
            and bool(np.all((low <= x) & (x <= high)))
        )


def _many(item: spaces.Space[Any]) -> spaces.Sequence:
    return _Stack(item, stack=True)


def _edge_spaces(name: str) -> dict[str, spaces.Space[Any]]:
    pair = spaces.Box(0, np.iinfo(np.int32).max, (2,), np.int32)
    return {f"{name}_indices": _many(pair), f"{name}_values": _many(_numbers())}


def seat_spaces(options: Options) -> Spaces:
    """Return new spaces."""
    mode, is_config = options.mode, options.mode == "config"
    parts: dict[str, spaces.Space[Any]] = {"progress": _numbers(3, dtype=np.float64)}
    if options.observation == "graph":
        parts["variable_features"] = _many(_numbers(9 if is_config else 19))
        parts["row_features"] = _many(_numbers(1 if is_config else 5))
        parts |= _edge_spaces("edge") | (_edge_spaces("cut") if mode == "cuts" else {})
    if _has_features(options):
        parts["features"] = _numbers(33) if is_config else _many(_numbers(_FEATURES.get(mode, 72)))
    if is_config:
        return Spaces(spaces.Dict(parts), parameter_space())
    count = options.max_variables + _EXTRA_ACTIONS.get(mode, 1)
    parts["action_set"] = _many(spaces.Discrete(options.max_variables))
    parts["action_mask"] = spaces.MultiBinary(count)
    if mode not in _FEATURES:
        parts["lp_values"] = _many(_numbers(dtype=np.float64))
    if mode == "branching":
        parts["pseudocosts"] = _many(_numbers(dtype=np.float64))
        parts["strong_scores"] = _many(_numbers(dtype=np.float64))
    action: spaces.Space[Any] = spaces.Discrete(count)
    if mode == "primal":
        action = spaces.Tuple((_many(action), _many(_numbers(dtype=np.float64))))
    elif mode in ("cuts", "neighborhood"):
        action = _many(action)
    return Spaces(spaces.Dict(parts), action)


def _has_features(options: Options) -> bool:
    is_brought_along = options.observation == "graph" and options.mode in _FEATURES
    return is_brought_along or options.observation == "features"


def blank(space: Any) -> View:
    """Return the observation after the last step: nothing, or zeros where sizes are fixed."""
    return {
        key: np.zeros((0, *(part.feature_space.shape or ())), part.feature_space.dtype)
        if isinstance(part, spaces.Sequence)
        else np.zeros(part.shape, part.dtype)
        for key, part in space.items()
    }


class Viewer:
    """Observes one episode. It changes nothing in the solver."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._features: Any = {
            "nodes": observation.OpenNodes(),
            "cuts": observation.CandidateCuts(),
            "neighborhood": observation.Incumbent(),
            "primal": observation.Khalil2016(pseudo_candidates=True),
        }.get(options.mode, observation.Khalil2016(options.pseudo_candidates))

    def progress(self, model: Model) -> Floats:
        """Return the share of the work that is spent, the primal bound and the dual bound."""
        spent = model.progress.counts().work / self._options.max_work
        return np.array([spent, *model.progress.bounds()])

    def of_problem(self, model: Model) -> View:
        """Return the view of a problem that is not being solved yet."""
        if self._options.observation == "graph":
            graph = observation.MilpBipartite().extract(model)
            assert graph
            return _graph(graph.variable_features, graph.constraint_features, graph.edge_features)
        if self._options.observation == "features":
            statistics = observation.Hutter2011().extract(model)
            assert statistics
            return {"features": _finite(statistics.features)}
        return {}

    def of_node(self, model: Model, actions: node.Indices, strong_scores: Floats | None) -> View:
        """Return the view of a paused search."""
        options, scip = self._options, model.address
        view: View = {"action_set": actions.astype(np.int64)}
        if options.mode not in _FEATURES:
            view["lp_values"] = node.lp_values(scip, actions)
        if options.mode == "branching":
            view["pseudocosts"] = node.pseudocost_scores(scip, actions)[actions]
            scores = np.empty(0) if strong_scores is None else strong_scores[actions]
            view["strong_scores"] = np.nan_to_num(scores)
        if options.observation == "graph":
            graph = observation.NodeBipartite().extract(model)
            assert graph
            view |= _graph(graph.variable_features, graph.row_features, graph.edge_features)
        if _has_features(options):
            described = self._features.extract(model)
            view["features"] = _finite(described.features[actions])
            if options.mode == "cuts" and options.observation == "graph":
                view |= _edges("cut", described.edge_features)
        return view


def _finite(values: Floats) -> NDArray[np.float32]:
    clipped = values.clip(-_LARGEST_FLOAT32, _LARGEST_FLOAT32).astype(np.float32)
    clipped[np.isnan(clipped)] = 0
    return clipped


def _graph(variables: Floats, rows: Floats, edges: observation.coo_matrix) -> View:
    view = {"variable_features": _finite(variables), "row_features": _finite(rows)}
    return view | _edges("edge", edges)


def _edges(name: str, matrix: observation.coo_matrix) -> View:
    pairs = np.stack(tuple(matrix.indices), axis=1, dtype=np.int32, casting="unsafe")
    return {f"{name}_indices": pairs, f"{name}_values": _finite(matrix.values)}
