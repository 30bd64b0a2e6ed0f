"""Learning inside the MILP solver SCIP, with Ecole's interface. Needs the extra `milp`.

To run code written for Ecole, use `from tiltyard.worlds import milp as ecole`.
"""

from tiltyard.core.world import installed_version
from tiltyard.worlds.milp import (
    data,
    dynamics,
    environment,
    information,
    instance,
    observation,
    reward,
    rewards,
    scip,
    typing,
    version,
)
from tiltyard.worlds.milp.default import Default
from tiltyard.worlds.milp.env import MilpEnv
from tiltyard.worlds.milp.errors import MarkovError
from tiltyard.worlds.milp.randomness import RandomGenerator, seed, spawn_random_generator

__all__ = [
    "Default",
    "MarkovError",
    "MilpEnv",
    "RandomGenerator",
    "data",
    "dynamics",
    "environment",
    "information",
    "instance",
    "observation",
    "reward",
    "rewards",
    "scip",
    "seed",
    "spawn_random_generator",
    "typing",
    "version",
]
__version__ = installed_version("tiltyard")
