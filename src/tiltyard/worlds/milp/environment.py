"""Environments with Ecole's interface."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from tiltyard import reward as algebra
from tiltyard.core.errors import ActionError, InputError, show
from tiltyard.core.files import StrPath
from tiltyard.envs.exclusive import Exclusive
from tiltyard.worlds.milp import data, dynamics, information, observation, rewards
from tiltyard.worlds.milp.default import Default, is_default
from tiltyard.worlds.milp.errors import MarkovError
from tiltyard.worlds.milp.extraction import Extraction
from tiltyard.worlds.milp.randomness import spawn_random_generator
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.scip.model import own_model
from tiltyard.worlds.milp.scip.parameters import Value

__all__ = [
    "Branching",
    "Configuring",
    "CutSelection",
    "Environment",
    "NeighborhoodSearch",
    "NodeSelection",
    "PrimalSearch",
]


class Transition(NamedTuple):
    """What `reset` and `step` return. Once `done`, the first two are None."""

    observation: Any
    action_set: Any
    reward: Any
    done: bool
    info: Any


class Environment:
    """Base of the environments with Ecole's interface. A subclass sets `__Dynamics__`.

    Each of the three functions may also be None, a number, or a list or dict of functions. See
    `data.parse`. A pickled copy keeps the settings and the seed, but not the current episode.

    Args:
        observation_function: Computes the observation.
        reward_function: Computes the reward. It may be given as a string.
        information_function: Computes `info`.
        scip_params: SCIP parameters to set at each reset. They override the seeds set by `seed`.
        **dynamics_kwargs: The arguments of the dynamics, such as `pseudo_candidates`.

    Attributes:
        model: The solver of the latest episode. You can still read it after the episode ends.
        can_transition: Whether `step` may be called.
    """

    __Dynamics__: ClassVar[Any]
    __DefaultObservationFunction__: ClassVar[Any] = observation.Nothing
    __DefaultRewardFunction__: ClassVar[Any] = rewards.IsDone
    __DefaultInformationFunction__: ClassVar[Any] = information.Nothing

    def __init__(
        self,
        observation_function: Any = Default,
        reward_function: Any = Default,
        information_function: Any = Default,
        scip_params: Mapping[str, Value] | None = None,
        **dynamics_kwargs: Any,
    ) -> None:
        if isinstance(reward_function, str) and not is_default(reward_function):
            reward_function = algebra.parse(reward_function, "milp")
        if not isinstance(scip_params, Mapping | None):
            raise InputError(f"scip_params is {show(scip_params)}, but must be a dict")
        self.observation_function = data.parse(
            observation_function, self.__DefaultObservationFunction__()
        )
        self.reward_function = data.parse(reward_function, self.__DefaultRewardFunction__())
        self.information_function = data.parse(
            information_function, self.__DefaultInformationFunction__()
        )
        self.scip_params = {} if scip_params is None else scip_params
        self.dynamics = self.__Dynamics__(**dynamics_kwargs)
        self.rng = spawn_random_generator()
        self.model: Model | None = None
        self.can_transition = False
        self._extraction: Extraction | None = None
        self._exclusive = Exclusive()

    def seed(self, value: int) -> None:
        """Fix SCIP's seeds for all later episodes."""
        self.rng.seed(value)

    def reset(
        self, instance: Model | StrPath, *dynamics_args: Any, **dynamics_kwargs: Any
    ) -> Transition:
        """Begin an episode on a file or on a copy of a model, and solve until the first decision.

        The reward covers the work up to that decision. The episode may already be done.
        """
        with self._exclusive:
            self.close()
            self.model = model = own_model(instance)
            model.set_params(self.scip_params)
            self.dynamics.set_dynamics_random_state(model, self.rng)
            model.set_params({k: v for k, v in self.scip_params.items() if "randomization/" in k})
            self._extraction = Extraction(
                self.reward_function, self.observation_function, self.information_function
            )
            try:
                self._extraction.before_reset(model)
                return self._extract(
                    *self.dynamics.reset_dynamics(model, *dynamics_args, **dynamics_kwargs)
                )
            finally:
                self._stop_if_over()

    def step(self, action: Any, *dynamics_args: Any, **dynamics_kwargs: Any) -> Transition:
        """Apply an action, and solve until the next decision.

        Raises:
            ActionError: The action is invalid. You can try another. Any other error ends the
                episode.
            MarkovError: No episode is running.
        """
        with self._exclusive:
            if not self.can_transition:
                raise MarkovError("no episode is running. Call reset first")
            self.can_transition = False
            try:
                try:
                    outcome = self.dynamics.step_dynamics(
                        self.model, action, *dynamics_args, **dynamics_kwargs
                    )
                except ActionError:
                    self.can_transition = True
                    raise
                return self._extract(*outcome)
            finally:
                self._stop_if_over()

    def close(self) -> None:
        """End the current episode. Deleting the environment has the same effect."""
        with self._exclusive:
            self.can_transition = False
            self._stop_if_over()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None, "can_transition": False, "_extraction": None}

    def _extract(self, done: bool, action_set: Any) -> Transition:
        assert self._extraction
        assert self.model
        paid, observed, info = self._extraction.extract(self.model, done)
        self.can_transition = not done
        return Transition(observed, action_set, paid, done, info)

    def _stop_if_over(self) -> None:
        if self.model and not self.can_transition:
            self.model.stop()


class Configuring(Environment):
    """Choose SCIP's parameters, once. See `dynamics.ConfiguringDynamics`."""

    __Dynamics__ = dynamics.ConfiguringDynamics


class Branching(Environment):
    """Choose the variable to branch on, at each node. See `dynamics.BranchingDynamics`."""

    __Dynamics__ = dynamics.BranchingDynamics
    __DefaultObservationFunction__ = observation.NodeBipartite


class PrimalSearch(Environment):
    """Propose partial solutions. See `dynamics.PrimalSearchDynamics`."""

    __Dynamics__ = dynamics.PrimalSearchDynamics
    __DefaultObservationFunction__ = observation.NodeBipartite


class NodeSelection(Environment):
    """Choose the open node to solve next. See `dynamics.NodeSelectionDynamics`."""

    __Dynamics__ = dynamics.NodeSelectionDynamics
    __DefaultObservationFunction__ = observation.OpenNodes


class CutSelection(Environment):
    """Choose the cuts that enter the LP, in each round. See `dynamics.CutSelectionDynamics`."""

    __Dynamics__ = dynamics.CutSelectionDynamics
    __DefaultObservationFunction__ = observation.CandidateCuts


class NeighborhoodSearch(Environment):
    """Choose what to free around the incumbent. See `dynamics.NeighborhoodSearchDynamics`."""

    __Dynamics__ = dynamics.NeighborhoodSearchDynamics
    __DefaultObservationFunction__ = observation.Incumbent
