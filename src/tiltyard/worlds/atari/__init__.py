"""Multi-player Atari 2600 games, in which all players act at once. Needs the extra `atari`."""

from tiltyard.worlds.atari import rewards
from tiltyard.worlds.atari.constructors import (
    multi_agent_env,
    parallel_env,
    single_agent_env,
    state_names,
    vector_env,
)
from tiltyard.worlds.atari.games import GAMES
from tiltyard.worlds.atari.state import State

__all__ = [
    "GAMES",
    "State",
    "multi_agent_env",
    "parallel_env",
    "rewards",
    "single_agent_env",
    "state_names",
    "vector_env",
]
