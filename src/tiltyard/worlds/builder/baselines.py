"""The built-in agents: `idle`, `random`, `oracle` and `follower`."""

from typing import Any

from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.core.world import Baseline
from tiltyard.worlds.builder.actions import END_ID, no_op
from tiltyard.worlds.builder.controller import Controller
from tiltyard.worlds.builder.follower import Follower
from tiltyard.worlds.builder.grids import edits_between


class Idle:
    """Does nothing until the step limit."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        self._action = no_op(action_space)

    def act(self, observation: Any) -> Any:
        return self._action


class Random:
    """Acts uniformly at random, but never gives up."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        self._space = (
            action_space if isinstance(action_space, spaces.Dict) else spaces.Discrete(END_ID)
        )

    def reset(self, seed: int, seat: str) -> None:
        self._space.seed(seed)

    def act(self, observation: Any) -> Any:
        action = self._space.sample()
        return action | {"end": 0} if isinstance(action, dict) and "end" in action else action


class Oracle:
    """Sees the target, and flies to build it."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        if not {"target_grid", "grid"} <= observation_space.keys():
            raise InputError("it must see the grid and the target. Use the track builder-oracle")
        self._controller = Controller(action_space)
        self._started = False

    def reset(self, seed: int, seat: str) -> None:
        self._started = False

    def act(self, observation: dict[str, Any]) -> Any:
        if not self._started:
            edits = edits_between(observation["grid"], observation["target_grid"])
            self._controller.start(observation, edits)
            self._started = True
        return self._controller.act(observation) or self._controller.final_action


BASELINES = {
    "idle": Baseline(Idle),
    "random": Baseline(Random),
    "oracle": Baseline(Oracle, {"action_space": "flying"}),
    "follower": Baseline(Follower, {"action_space": "flying"}),
}
