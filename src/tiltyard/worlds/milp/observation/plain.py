"""Observations that need no solving."""

from dataclasses import dataclass

from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.scip import Model


@dataclass(eq=False)
class Nothing(Stateless):
    """Always None."""

    def extract(self, model: Model, done: bool = False) -> None:
        return None


@dataclass(eq=False)
class VariableNames(Stateless):
    """The file's name for each variable, to go beside observations that are plain arrays."""

    def extract(self, model: Model, done: bool = False) -> tuple[str, ...]:
        return model.variable_names
