"""Which trajectory, and which physics, an environment's next episode gets."""

from typing import Any

import numpy as np

from tiltyard.core.errors import InputError, unknown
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


def wanted_trajectory(options: dict[str, Any] | None) -> Trajectory | None:
    """Return the trajectory that the options of a reset ask for, if any."""
    for key in (options or {}).keys() - {"goal_trajectory"}:
        raise InputError(unknown("option of reset", key, ["goal_trajectory"]))
    return optional_trajectory((options or {}).get("goal_trajectory"))
