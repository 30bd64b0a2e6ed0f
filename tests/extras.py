"""Skips a test whose extras are not installed, without importing them."""

from importlib.util import find_spec

import pytest

MODULES = {
    "atari": "multi_agent_ale_py",
    "clients": "torchrl",
    "milp": "pyscipopt",
    "minari": "minari",
    "rllib": "tree",
    "sb3": "stable_baselines3",
    "server": "django",
    "trifinger": "mujoco",
}


def require(*extras, at_import=False):
    for extra in extras:
        if extra in MODULES and not find_spec(MODULES[extra]):
            pytest.skip(f"needs the extra {extra}", allow_module_level=at_import)
