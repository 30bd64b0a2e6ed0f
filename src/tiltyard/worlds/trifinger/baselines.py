"""The built-in agents: `idle`, `random` and `grasp`."""

from functools import partial
from typing import Any

from gymnasium import spaces

from tiltyard.core.world import Baseline
from tiltyard.worlds.trifinger.actions import action_type_of, idle_action
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable.grasp import Grasp


class Idle:
    """Holds the start pose, or gives no torque."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        self._action = idle_action(action_type_of(action_space))

    def act(self, observation: Any) -> Any:
        return self._action


class Random:
    """Acts uniformly at random."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        self._space = action_space

    def reset(self, seed: int, seat: str) -> None:
        self._space.seed(seed)

    def act(self, observation: Any) -> Any:
        return self._space.sample()


def baselines_for(options: Options) -> dict[str, Baseline]:
    """Return the baselines. Observations have no clock, so `grasp` is told the track's."""
    grasp = partial(Grasp, step_size=options.step_size)
    return {
        "idle": Baseline(Idle),
        "random": Baseline(Random),
        "grasp": Baseline(grasp, {"action_type": "position", "step_size": options.step_size}),
    }
