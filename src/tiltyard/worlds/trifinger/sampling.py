"""Which trajectory, and which physics, an environment's next episode gets."""

from typing import Any

import numpy as np

from tiltyard.worlds.trifinger.trajectories import (
    Trajectory,
    goal_generator,
    sample_trajectory,
    validate_trajectory,
)


class Sampler:
    """One environment's generators. Randomising the physics does not change the goals."""

    def __init__(self, seed: int | None) -> None:
        self._goals = goal_generator(seed)
        self.physics = np.random.default_rng(seed)

    def trajectory(self, wanted: Trajectory | None) -> Trajectory:
        """Return the trajectory that is wanted, or else draw one."""
        return wanted or sample_trajectory(self._goals)


def optional_trajectory(given: Any) -> Trajectory | None:
    """Check an environment's argument `goal_trajectory`."""
    return None if given is None else validate_trajectory(given)
