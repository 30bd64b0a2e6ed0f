"""Ecole's name for `rewards`."""

from tiltyard.worlds.milp.rewards import *  # noqa: F403
from tiltyard.worlds.milp.rewards import __all__ as __all__
