"""The agent that joins perceiving, predicting and building."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.worlds.builder.actions import final_action
from tiltyard.worlds.builder.controller import Action, SkipGuard, controller_for
from tiltyard.worlds.builder.follower.perception import Vision
from tiltyard.worlds.builder.follower.prediction import Predictor

Observation = Mapping[str, Any]
Edits = Iterable[Sequence[Any]]


class Perceives(Protocol):
    """The interface of `Vision`."""

    def reset(self) -> None: ...
    def see(self, observation: Observation, action: Action | None) -> Observation: ...
    def explore(self) -> Action | None: ...


class Builds(Protocol):
    """The interface of `Controller`."""

    def start(self, observation: Observation, edits: Edits) -> None: ...
    def act(self, observation: Observation) -> Action | None: ...


class _Given:
    """Passes on an observation that already includes the grid and the pose."""

    def reset(self) -> None:
        pass

    def see(self, observation: Observation, action: Action | None) -> Observation:
        return observation

    def explore(self) -> None:
        return None


class Follower:
    """A policy that looks at the grid, predicts the edits that are asked for, and makes them.

    Args:
        observation_space: The environment's observation space.
        action_space: Its action space. The default parts need flying or block actions.
        perceive: Adds `grid` and `agentPos` to each observation. By default a `Vision`, unless the
            observation already includes them.
        predict: A function from such an observation to a list of `[x, y, z, colour]` edits, in
            which colour 0 removes a block. By default, a `Predictor`.
        build: Turns the edits into actions. By default, a `Controller`.
    """

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Space[Any],
        *,
        perceive: Perceives | None = None,
        predict: Callable[[Observation], Edits] | None = None,
        build: Builds | None = None,
    ) -> None:
        keys = observation_space.keys()
        if not (perceive or {"grid", "pov"} & keys):
            raise InputError(
                "the follower needs the view or the grid. Set render=True or vector_state=True"
            )
        if not (predict or isinstance(observation_space["instruction"], spaces.Text)):
            raise InputError('the follower needs the instruction as text. Set text_form="text"')
        self._guard = SkipGuard("the follower", action_space)
        self._build = build or controller_for(action_space)
        self._perceive = perceive or (_Given() if "grid" in keys else Vision(action_space))
        self._predict = predict or Predictor()
        self._final_action = final_action(action_space)
        self.reset()

    def reset(self, seed: int | None = None, seat: str | None = None) -> None:
        """Begin an episode."""
        self._perceive.reset()
        self._action: Any = None
        self._is_building = False
        self._guard.reset()

    def act(self, observation: Observation) -> Any:
        """Return the next action."""
        seen = self._perceive.see(observation, self._action)
        action = None if self._is_building else self._perceive.explore()
        if action is None:
            if not self._is_building:
                self._build.start(seen, self._predict(seen))
                self._is_building = True
            action = self._build.act(seen)
        self._action = self._final_action if action is None else action
        self._guard.check(observation, self._action)
        return self._action
