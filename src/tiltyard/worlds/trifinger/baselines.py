"""The built-in agents."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.baselines import Random, Repeat
from tiltyard.core.world import Baseline
from tiltyard.worlds.trifinger.actions import action_type_of, idle_action
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable import planner
from tiltyard.worlds.trifinger.portable.figures import NUM_FINGERS
from tiltyard.worlds.trifinger.portable.grasp import Grasp
from tiltyard.worlds.trifinger.portable.kinematics import inverse_kinematics

# Once a tip is within `_NEAR` m, `Kinematics` adds this fraction of each step's error to its aim.
_CORRECTION, _NEAR = 0.15, 0.02


def idle(observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> Repeat:
    """Hold the start pose, or give no torque."""
    return Repeat(idle_action(action_type_of(action_space)))


class Kinematics:
    """Reaches by inverse kinematics, and aims past the goal to make up for the fingers' sag."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        if action_type_of(action_space) != "position":
            raise ValueError('kinematics outputs joint positions. Use action_type="position"')
        self.reset()

    def reset(self, seed: int = 0, seat: str = "agent") -> None:
        """Begin an episode."""
        self._offsets = np.zeros((NUM_FINGERS, 3))

    def act(self, observation: dict[str, Any]) -> Any:
        """Return the joints' next targets."""
        goal = observation["desired_goal"].reshape(NUM_FINGERS, 3)
        errors = goal - observation["achieved_goal"].reshape(NUM_FINGERS, 3)
        is_near = np.linalg.norm(errors, axis=1, keepdims=True) < _NEAR
        self._offsets = (self._offsets + _CORRECTION * is_near * errors).clip(-_NEAR, _NEAR)
        return inverse_kinematics(goal + self._offsets).astype(np.float32)


def baselines_for(options: Options) -> dict[str, Baseline]:
    """Return the baselines. Observations have no clock, so each is told its `step_size`."""
    simple = {"idle": Baseline(idle), "random": Baseline(Random)}
    if options.skill == "reach":
        return simple | {"kinematics": Baseline(Kinematics, {"action_type": "position"})}

    def controller(kind: Any, action_type: str, step_size: int) -> Baseline:
        choices = {"action_type": action_type, "step_size": step_size, "flat_observations": False}
        return Baseline(partial(kind, step_size=step_size), choices)

    is_quick = options.step_size <= planner.LARGEST_STEP_SIZE
    step_size = options.step_size if is_quick else planner.STEP_SIZE
    return simple | {
        "grasp": controller(Grasp, "position", options.step_size),
        "planner": controller(planner.Planner, "torque", step_size),
    }
