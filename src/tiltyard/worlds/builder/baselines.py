"""The built-in agents: `idle`, `random`, `oracle` and `follower`."""

from typing import Any

from gymnasium import spaces

from tiltyard.core.baselines import Random, Repeat
from tiltyard.core.errors import InputError
from tiltyard.core.world import Baseline
from tiltyard.worlds.builder.actions import no_op, without_end
from tiltyard.worlds.builder.controller import Controller, SkipGuard
from tiltyard.worlds.builder.follower import Follower
from tiltyard.worlds.builder.grids import edits_between


def idle(observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> Repeat:
    """Do nothing until the step limit."""
    return Repeat(no_op(action_space))


def tireless_random(observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> Random:
    """Act uniformly at random, but never give up."""
    return Random(observation_space, without_end(action_space))


class Oracle:
    """Sees the target, and flies to build it."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        if not {"target_grid", "grid"} <= observation_space.keys():
            raise InputError("it must see the grid and the target. Use the track builder-oracle")
        self._guard = SkipGuard("the oracle", action_space)
        self._controller = Controller(action_space)
        self.reset()

    def reset(self, seed: int | None = None, seat: str | None = None) -> None:
        self._started = False
        self._guard.reset()

    def act(self, observation: dict[str, Any]) -> Any:
        if not self._started:
            edits = edits_between(observation["grid"], observation["target_grid"])
            self._controller.start(observation, edits)
            self._started = True
        action = self._controller.act(observation) or self._controller.final_action
        self._guard.check(observation, action)
        return action


_FLYING = {"action_space": "flying", "flat_actions": False, "frame_skip": 1}
BASELINES = {
    "idle": Baseline(idle),
    "random": Baseline(tireless_random),
    "oracle": Baseline(Oracle, _FLYING),
    "follower": Baseline(Follower, _FLYING),
}
