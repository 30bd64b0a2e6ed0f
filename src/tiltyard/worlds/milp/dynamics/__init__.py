"""Dynamics define where the solver pauses for a decision, and what an action does.

An invalid action raises `ActionError` and leaves the episode unchanged.
"""

from tiltyard.worlds.milp.dynamics.heuristics import (
    NeighborhoodSearchDynamics,
    PrimalSearchDynamics,
)
from tiltyard.worlds.milp.dynamics.search import (
    BranchingDynamics,
    ConfiguringDynamics,
    CutSelectionDynamics,
    NodeSelectionDynamics,
)

__all__ = [
    "BranchingDynamics",
    "ConfiguringDynamics",
    "CutSelectionDynamics",
    "NeighborhoodSearchDynamics",
    "NodeSelectionDynamics",
    "PrimalSearchDynamics",
]
