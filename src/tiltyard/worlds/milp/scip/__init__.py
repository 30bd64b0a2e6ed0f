"""A SCIP solver that can be paused, read in any stage, and abandoned."""

from tiltyard.worlds.milp.errors import ScipError
from tiltyard.worlds.milp.scip import callback
from tiltyard.worlds.milp.scip.callback import HeurTiming
from tiltyard.worlds.milp.scip.model import Model
from tiltyard.worlds.milp.scip.stage import Stage

__all__ = ["HeurTiming", "Model", "ScipError", "Stage", "callback"]
