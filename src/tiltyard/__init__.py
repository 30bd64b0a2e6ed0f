"""Fast reinforcement-learning environments, and a judge whose scores anyone can replay.

Importing this package registers the Gymnasium ids. It loads no engine.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

import gymnasium

from tiltyard.core.errors import (
    ActionError,
    CancelledError,
    InputError,
    InUseError,
    JudgeError,
    ResetNeededError,
    TiltyardError,
)

if TYPE_CHECKING:
    from tiltyard.api import (
        Event,
        Grants,
        Handle,
        Judge,
        check,
        compare,
        copies,
        doctor,
        evaluate,
        evaluate_entrants,
        export,
        init,
        leaderboard,
        rescore,
        seal,
        tournament,
        tracks,
        verify,
        view,
    )
    from tiltyard.envs import make_env, make_parallel, make_vec

__all__ = [
    "ActionError",
    "CancelledError",
    "Event",
    "Grants",
    "Handle",
    "InUseError",
    "InputError",
    "Judge",
    "JudgeError",
    "ResetNeededError",
    "TiltyardError",
    "check",
    "compare",
    "copies",
    "doctor",
    "evaluate",
    "evaluate_entrants",
    "export",
    "init",
    "leaderboard",
    "make_env",
    "make_parallel",
    "make_vec",
    "rescore",
    "seal",
    "tournament",
    "tracks",
    "verify",
    "view",
]
__version__ = version("tiltyard")

gymnasium.register(
    "tiltyard/Builder-v0",
    entry_point="tiltyard.worlds.builder.env:BuilderEnv",
    vector_entry_point="tiltyard.worlds.builder.vector:BuilderVectorEnv",
)
gymnasium.register("tiltyard/Atari-v0", entry_point="tiltyard.worlds.atari.env:AtariEnv")
for _name, _options in {
    "": {},
    "Reach": {"skill": "reach", "episode_length": 2000},
    "Push": {"skill": "push", "episode_length": 5000},
    "Lift": {"skill": "lift", "episode_length": 20_000},
}.items():
    gymnasium.register(
        f"tiltyard/TriFinger{_name}-v0",
        entry_point="tiltyard.worlds.trifinger.env:TriFingerEnv",
        vector_entry_point="tiltyard.worlds.trifinger.vector:TriFingerVectorEnv",
        kwargs=_options and {"step_size": 20, "flat_observations": True, **_options},
    )
gymnasium.register("tiltyard/Milp-v0", entry_point="tiltyard.worlds.milp.env:MilpEnv")
gymnasium.register(
    "tiltyard/Track-v0",
    entry_point="tiltyard.envs:make_env",
    vector_entry_point="tiltyard.envs:make_vec",
)


def __getattr__(name: str) -> object:
    # Import lazily, so that programs that only train do not load the judge.
    if name in __all__:
        return getattr(import_module("tiltyard.envs" if "make_" in name else "tiltyard.api"), name)
    if name in ("adapters", "envs", "results", "reward", "testing", "worlds"):
        return import_module(f"tiltyard.{name}")
    raise AttributeError(f"module 'tiltyard' has no attribute {name!r}")
