"""Observation functions. Each gives None in a stage that it does not describe."""

from tiltyard.worlds.milp.observation.node import Khalil2016, NodeBipartite
from tiltyard.worlds.milp.observation.plain import Nothing, VariableNames
from tiltyard.worlds.milp.observation.records import (
    Hutter2011Obs,
    Khalil2016Obs,
    MilpBipartiteObs,
    NodeBipartiteObs,
    coo_matrix,
)
from tiltyard.worlds.milp.observation.scores import Pseudocosts, StrongBranchingScores
from tiltyard.worlds.milp.observation.static import Hutter2011, MilpBipartite

__all__ = [
    "Hutter2011",
    "Hutter2011Obs",
    "Khalil2016",
    "Khalil2016Obs",
    "MilpBipartite",
    "MilpBipartiteObs",
    "NodeBipartite",
    "NodeBipartiteObs",
    "Nothing",
    "Pseudocosts",
    "StrongBranchingScores",
    "VariableNames",
    "coo_matrix",
]
