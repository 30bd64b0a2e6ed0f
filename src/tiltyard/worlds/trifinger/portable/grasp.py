"""A closed-loop controller that picks up the cube and carries it from goal to goal."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import figures
from .figures import TOUCHING, UP, Floats
from .kinematics import forward_kinematics, inverse_kinematics, rotation_matrix
from .settings import GraspSettings

_SHORTEST_PERIOD_MS = 10

_START_TIPS = forward_kinematics(figures.START_JOINTS)

Aims = Iterator[Floats]
"""Where the three tips should be, for each period of control in turn."""


class Grasp:
    """Pinches the cube on three sides, carries it, and grasps it again if it slips.

    It implements the judge's `Policy` interface, and uses only the observation.

    Args:
        observation_space: The environment's observation space, which must not be flat.
        action_space: The environment's action space, for `action_type="position"`.
        step_size: The environment's `step_size`. It is needed because observations have no time.
        settings: The controller's parameters. The default is those of the baseline `grasp`.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        step_size: int = 1,
        settings: GraspSettings | None = None,
    ) -> None:
        lowest = figures.LOWEST_JOINTS.astype(np.float32)
        if not np.array_equal(getattr(action_space, "low", ()), lowest):
            raise ValueError('Grasp outputs joint positions. Use action_type="position"')
        if "observation" in getattr(observation_space, "spaces", ()):
            raise ValueError("Grasp needs the nested observations. Use flat_observations=False")
        if not isinstance(step_size, int | np.integer) or step_size < 1:
            raise ValueError(f"step_size is {step_size!r}, but must be a whole number above 0")
        self.settings = settings or GraspSettings()
        self._repeats = math.ceil(_SHORTEST_PERIOD_MS / step_size)
        self._period = self._repeats * step_size / 1000
        self.reset()

    def reset(self, seed: int = 0, seat: str = "agent") -> None:
        """Begin an episode."""
        self._aim = _START_TIPS
        self._actions = self._behave()

    def act(self, observation: dict[str, Any]) -> Any:
        """Return the next target angles of the nine joints."""
        self._observation = observation
        return next(self._actions)

    def _behave(self) -> Iterator[Any]:
        while True:
            for aim in self._attempt():
                self._aim = aim
                yield from np.tile(inverse_kinematics(aim).astype(np.float32), (self._repeats, 1))

    def _attempt(self) -> Aims:
        """Pick the cube up, carry it until it slips, and put it down."""
        settings, normals = self.settings, self._choose_sides()
        grip, hover = settings.grip_height * UP, (-np.inf, -np.inf, settings.hover_height)
        beside = self._cube + (TOUCHING + settings.clearance) * normals + grip
        yield from self._reach(np.maximum(self._aim, hover))
        yield from self._reach(np.maximum(beside, hover))
        yield from self._reach(beside)
        is_opposed = (normals @ normals.T).min(axis=1, keepdims=True) < -0.9
        depths = np.where(is_opposed, settings.squeeze, settings.steadying)
        yield from self._reach(self._cube + (TOUCHING - depths) * normals + grip)
        yield from self._wait(settings.settling_time)
        yield from self._carry(TOUCHING * normals @ self._rotation)
        # Near the wall there would be no room to take hold again.
        place = _within(self._cube, settings.regrasp_radius)
        place[2] = figures.CUBE_HALF_SIZE
        yield from self._reach(self._aim + place - self._cube)
        yield from self._reach(self._aim + (settings.clearance + depths) * normals)
        yield from self._wait(0.2)

    def _carry(self, holds: Floats) -> Aims:
        """Follow the goals for as long as the tips stay near their holds in the cube's frame."""
        settings, centre, offsets = self.settings, self._cube.copy(), self._aim - self._cube
        correction, limit, slipping = np.zeros(3), settings.largest_correction, 0.0
        widest = max(figures.GOAL_RADIUS - settings.wall_margin, 0.0)
        while slipping < settings.patience:
            goal = _within(self._observation["desired_goal"][:3], widest)
            distance, stride = np.linalg.norm(goal - centre), settings.carrying_speed * self._period
            if distance > stride:
                centre += (goal - centre) * stride / distance
            else:
                # The camera lags, so use it only once the fingers have arrived.
                centre, error = goal.copy(), goal - self._cube
                correction += settings.correction_rate * self._period * error
                correction = correction.clip(-limit, limit)
                is_missing = np.linalg.norm(error) > settings.largest_miss
                is_lost = is_missing and self._slip(holds) > settings.largest_slip
                slipping = slipping + self._period if is_lost else 0.0
            yield centre + correction + offsets

    def _slip(self, holds: Floats) -> float:
        """Return how far the worst tip is from its hold."""
        tips = forward_kinematics(self._observation["robot_observation"]["position"])
        return float(np.linalg.norm((tips - self._cube) @ self._rotation - holds, axis=1).max())

    def _choose_sides(self) -> Floats:
        """Return the outward normal of the side that best suits each finger."""
        axes = self._rotation.T
        sides = axes[np.argsort(abs(axes[:, 2]))[:2]] * (1, 1, 0)
        sides /= np.linalg.norm(sides, axis=1, keepdims=True)
        ways = np.array(list(itertools.permutations((*sides, *-sides), figures.NUM_FINGERS)))
        return np.asarray(ways[(ways * _START_TIPS).sum(axis=(1, 2)).argmax()])

    def _reach(self, tips: Floats) -> Aims:
        distance = np.linalg.norm(tips - self._aim, axis=1).max()
        periods = math.ceil(distance / (self.settings.reaching_speed * self._period))
        return iter(np.linspace(self._aim, tips, periods + 1)[1:])

    def _wait(self, seconds: float) -> Aims:
        return itertools.repeat(self._aim, math.ceil(seconds / self._period))

    @property
    def _cube(self) -> Floats:
        return np.asarray(self._observation["object_observation"]["position"])

    @property
    def _rotation(self) -> Floats:
        return rotation_matrix(self._observation["object_observation"]["orientation"])


def _within(point: Floats, radius: float) -> Floats:
    """Return the nearest point that is within `radius` of the arena's axis."""
    distance = math.hypot(point[0], point[1])
    share = radius / distance if distance > radius else 1.0
    return point * (share, share, 1.0)
