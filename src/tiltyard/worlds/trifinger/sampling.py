"""Which trajectory, and which physics, an environment's next episode gets."""

from typing import Any

import numpy as np

from tiltyard.worlds.trifinger.skills import Skill
from tiltyard.worlds.trifinger.trajectories import (
    Trajectory,
    checked_trajectory,
    draw_trajectory,
    goal_generator,
)


class Sampler:
    """One environment's generators. Randomising the physics does not change the goals."""

    def __init__(self, seed: int | None, skill: Skill) -> None:
        self._goals, self._skill = goal_generator(seed), skill
        self.physics = np.random.default_rng(seed)

    def trajectory(self, wanted: Trajectory | None) -> Trajectory:
        """Return the trajectory that is wanted, or else draw one."""
        return wanted or draw_trajectory(self._goals, self._skill)


def optional_trajectory(given: Any, skill: Skill) -> Trajectory | None:
    """Check an environment's argument `goal_trajectory`."""
    return None if given is None else checked_trajectory(given, skill)
