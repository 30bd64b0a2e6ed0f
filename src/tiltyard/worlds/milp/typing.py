"""The protocols that a user's own functions, dynamics and generators follow."""

from typing import Any, Protocol, Self, TypeVar

from tiltyard.worlds.milp.randomness import RandomGenerator
from tiltyard.worlds.milp.scip import Model

__all__ = [
    "DataFunction",
    "Dynamics",
    "InformationFunction",
    "InstanceGenerator",
    "ObservationFunction",
    "RewardFunction",
]

Data_co = TypeVar("Data_co", covariant=True)
Action_contra = TypeVar("Action_contra", contravariant=True)


class DataFunction(Protocol[Data_co]):
    """An object that reads a model to compute an observation, a reward or an info."""

    def before_reset(self, model: Model, /) -> None:
        """Prepare for an episode. Nothing is solved yet."""

    def extract(self, model: Model, done: bool, /) -> Data_co:
        """Return the data. Called once after the reset and after each step."""


ObservationFunction = DataFunction
InformationFunction = DataFunction
RewardFunction = DataFunction[float]


class Dynamics(Protocol[Action_contra, Data_co]):
    """Where an episode pauses, and what an action does."""

    def set_dynamics_random_state(self, model: Model, rng: RandomGenerator, /) -> None:
        """Seed the solver."""

    def reset_dynamics(self, model: Model, /) -> tuple[bool, Data_co]:
        """Run to the first decision. Return whether the episode is done, and the action set."""

    def step_dynamics(self, model: Model, action: Action_contra, /) -> tuple[bool, Data_co]:
        """Apply an action, and run to the next decision."""


class InstanceGenerator(Protocol):
    """An iterator of models that can be seeded."""

    def __iter__(self) -> Self: ...

    def __next__(self) -> Model: ...

    def seed(self, seed: int, /) -> Any:
        """Restart the sequence of instances from a seed."""
