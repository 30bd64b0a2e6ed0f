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
    """Joins dynamics to three data functions. A subclass sets `__Dynamics__`.

    Each function may be None, a number, or a list or dict of functions: see `data.parse`. The
    reward may also be a text. A pickled copy has the settings and the seed, but no episode.

    Attributes:
        model: The solver of the latest episode. It stays readable after the end.
        scip_params: Set at each reset. They win over the seeds that `rng` gives.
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
        """Begin an episode on a file, or on a copy of a model. It may be done at once.

        The reward is that of the work before the first decision.
        """
        with self._exclusive:
            self.close()
            model = (
                instance.copy_orig() if isinstance(instance, Model) else Model.from_file(instance)
            )
            self.model = model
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
            ActionError: The action is refused. The episode goes on, as after no other error.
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
        """End the episode now. Dropping the environment does as much."""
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
    """Choose the open node that comes next. See `dynamics.NodeSelectionDynamics`."""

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
