"""Where each kind of episode pauses, and what its actions do.

An action that is refused raises an `ActionError`, and leaves the episode as it was.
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
