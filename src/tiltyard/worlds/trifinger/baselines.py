"""The built-in agents: `idle`, `random` and `grasp`."""

from functools import partial
from typing import Any

from gymnasium import spaces

from tiltyard.core.baselines import Random, Repeat
from tiltyard.core.world import Baseline
from tiltyard.worlds.trifinger.actions import action_type_of, idle_action
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable.grasp import Grasp


def idle(observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> Repeat:
    """Hold the start pose, or give no torque."""
    return Repeat(idle_action(action_type_of(action_space)))


def baselines_for(options: Options) -> dict[str, Baseline]:
    """Return the baselines. Observations have no clock, so `grasp` is told the track's."""
    grasp = partial(Grasp, step_size=options.step_size)
    return {
        "idle": Baseline(idle),
        "random": Baseline(Random),
        "grasp": Baseline(grasp, {"action_type": "position", "step_size": options.step_size}),
    }
