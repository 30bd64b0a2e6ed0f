"""The two policies that every world can offer, because they need only its spaces."""

from typing import Any

from gymnasium import spaces

from tiltyard.core.actions import action_mask


class Repeat:
    """Gives the same action at every step."""

    def __init__(self, action: Any) -> None:
        self._action = action

    def act(self, observation: Any) -> Any:
        return self._action


class Random:
    """Draws each action uniformly, among those that the observation's `action_mask` allows."""

    def __init__(self, observation_space: spaces.Space[Any], action_space: Any) -> None:
        self._space = action_space

    def reset(self, seed: int, seat: str) -> None:
        self._space.seed(seed)

    def act(self, observation: Any) -> Any:
        return self._space.sample(action_mask(observation, self._space))
