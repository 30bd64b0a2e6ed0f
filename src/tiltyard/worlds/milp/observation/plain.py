"""Observations that need no solving."""

from dataclasses import dataclass

from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.scip import Model


@dataclass(eq=False)
class Nothing(Stateless):
    """Always returns None."""

    def extract(self, model: Model, done: bool = False) -> None:
        return None


@dataclass(eq=False)
class VariableNames(Stateless):
    """Returns each variable's name in the problem file, for use beside plain arrays of scores."""

    def extract(self, model: Model, done: bool = False) -> tuple[str, ...]:
        return model.variable_names
