"""Observation functions. Each returns None in a solver stage that it does not apply to."""

from tiltyard.worlds.milp.observation.choices import (
    CandidateCuts,
    CandidateCutsObs,
    Incumbent,
    IncumbentObs,
    OpenNodes,
    OpenNodesObs,
)
from tiltyard.worlds.milp.observation.node import Khalil2016, NodeBipartite
from tiltyard.worlds.milp.observation.plain import Nothing, VariableNames
from tiltyard.worlds.milp.observation.records import (
    Hutter2011Obs,
    Khalil2016Obs,
    MilpBipartiteObs,
    NodeBipartiteObs,
    coo_matrix,
)
from tiltyard.worlds.milp.observation.scores import Pseudocosts, StrongBranchingScores, best_action
from tiltyard.worlds.milp.observation.static import Hutter2011, MilpBipartite

__all__ = [
    "CandidateCuts",
    "CandidateCutsObs",
    "Hutter2011",
    "Hutter2011Obs",
    "Incumbent",
    "IncumbentObs",
    "Khalil2016",
    "Khalil2016Obs",
    "MilpBipartite",
    "MilpBipartiteObs",
    "NodeBipartite",
    "NodeBipartiteObs",
    "Nothing",
    "OpenNodes",
    "OpenNodesObs",
    "Pseudocosts",
    "StrongBranchingScores",
    "VariableNames",
    "best_action",
    "coo_matrix",
]
