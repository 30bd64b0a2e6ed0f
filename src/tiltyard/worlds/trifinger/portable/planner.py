"""A controller that plans grips, postures and forces with a model of the robot."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import figures
from .dynamics import Fingers, capped, rotation_vector
from .figures import TOUCHING, Floats
from .grips import Grip, choose_grip, usual_rotation
from .hold import Hold, Pose
from .posture import easiest_rotation
from .servo import HOVER, CubeServo, reaching_torques
from .settings import PlannerSettings

STEP_SIZE, LARGEST_STEP_SIZE = 5, 10

# In m: where the tips pass over the cube and come down beside it, how near the centre it is put
# down, and how near an edge a tip may have slid.
_OVER, _BESIDE, _REGRIP_RADIUS, _LEAST_ROOM = 0.1, 0.012, 0.04, 0.006
_CLOSING_SPEED = 0.15
# The camera may lag, so it is used only once the tips have been still (in m) for this long (in s).
_CAMERA_LAG, _STILLNESS = 0.3, 0.005
# Its frames are averaged over up to this many seconds, to reduce noise.
_CAMERA_MEMORY = 0.5
# If the cube rests this far (in m) from its goal, its posture is planned again this often (in s).
_SMALL_MISS, _REPLANNING_PERIOD = 0.001, 0.4
# The cube has arrived within this tolerance (m and m/s). Springs (N m/rad) then keep it there.
_PRECISION, _STIFFNESS = 1e-4, 2.0
# The cost of being 1 rad from the usual orientation, and from the orientation of a goal.
_USUAL_FIRMNESS, _GOAL_FIRMNESS = 0.3, 4.0

Torques = Iterator[Floats]
"""The motors' torques, for each step in turn."""


class Planner:
    """Picks up the cube and brings it to a position or a pose, by the shortest way.

    It implements the judge's `Policy` interface, and uses only the observation.

    Args:
        observation_space: The environment's observation space, which must not be flat.
        action_space: The environment's action space, for `action_type="torque"`.
        step_size: The environment's `step_size`, at most 10. It is needed because observations
            have no time.
        settings: The controller's parameters. The default is those of the baseline `planner`.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        step_size: int = STEP_SIZE,
        settings: PlannerSettings | None = None,
    ) -> None:
        lowest = np.full(figures.NUM_JOINTS, -figures.MAX_ACTION_TORQUE, np.float32)
        if not np.array_equal(getattr(action_space, "low", ()), lowest):
            raise ValueError('Planner outputs torques. Use action_type="torque"')
        if "observation" in getattr(observation_space, "spaces", ()):
            raise ValueError("Planner needs the nested observations. Use flat_observations=False")
        if not isinstance(step_size, int | np.integer) or not 1 <= step_size <= LARGEST_STEP_SIZE:
            raise ValueError(
                f"step_size is {step_size!r}, but must be from 1 to {LARGEST_STEP_SIZE}"
            )
        self.settings = settings or PlannerSettings()
        self._period = step_size / 1000
        self.reset()

    def reset(self, seed: int = 0, seat: str = "agent") -> None:
        """Begin an episode."""
        self._torques = self._behave()

    def act(self, observation: dict[str, Any]) -> Any:
        """Return the motors' next torques."""
        self._observation = observation
        return next(self._torques).clip(-figures.MAX_TORQUE, figures.MAX_TORQUE).astype(np.float32)

    def _behave(self) -> Torques:
        while True:
            cube = self._cube()
            grip = choose_grip(cube, self._observation["desired_goal"], self.settings)
            yield from self._take(cube, grip)
            hold = Hold(self._fingers(), cube, grip.sides)
            servo = CubeServo(hold, self._period, self.settings)
            if (rotation := grip.rotation) is None:
                yield from self._carry(hold, servo)
                rotation = usual_rotation(hold.sides, self.settings)
            yield from self._put_down(hold, servo, rotation)
            apart = self._fingers().tips + 2 * _BESIDE * hold.contacts.normals
            yield from self._reach(apart, 0.0, self.settings.reaching_speed / 2, 0.35)

    def _take(self, cube: Pose, grip: Grip) -> Torques:
        speed, tips = self.settings.reaching_speed, self._fingers().tips
        beside = cube.to_world(grip.places(_BESIDE))
        if abs(cube.to_cube(np.linspace(tips, beside, 10))).max(axis=-1).min() < TOUCHING:
            for corner in (tips, beside):
                yield from self._reach(np.maximum(corner, (-1, -1, _OVER)), _BESIDE, speed)
        yield from self._reach(beside, _BESIDE, speed)
        yield from self._reach(cube.to_world(grip.places(-0.001)), 0.0025, _CLOSING_SPEED, 0.3)

    def _reach(self, tips: Floats, tolerance: float, speed: float, seconds: float = 0.5) -> Torques:
        for _ in range(self._steps(seconds)):
            fingers = self._fingers()
            if np.linalg.norm(tips - fingers.tips, axis=1).max() < tolerance:
                return
            yield reaching_torques(fingers, tips, speed)

    def _carry(self, hold: Hold, servo: CubeServo) -> Torques:
        """Follow the goals for as long as this hold serves."""
        settings, goal = self.settings, self._observation["desired_goal"]
        target, resting, missing = self._target(hold, goal), 0, 0
        path: deque[Floats] = deque(maxlen=self._steps(_CAMERA_LAG))
        while hold.room > (_LEAST_ROOM if resting else 0):
            yield (torques := servo.torques(target))
            if resting and abs(hold.twist[:3]).max() < _PRECISION:
                yield from self._keep_still(torques, goal, target.position)
            hold.follow(fingers := self._fingers(), self._period)
            path.append(fingers.tips)
            moves = np.subtract((path[0], path[len(path) // 2]), fingers.tips)
            is_still = len(path) == path.maxlen and abs(moves).max() < _STILLNESS
            resting = resting + 1 if is_still else 0
            if resting:
                hold.correct(self._cube(), 1 / min(resting + 4, self._steps(_CAMERA_MEMORY)))

            miss = math.dist(hold.pose.position, target.position)
            missing = missing + 1 if resting and miss > _SMALL_MISS else 0
            if missing > self._steps(settings.patience) and miss > settings.largest_miss:
                return
            if not np.array_equal(goal, self._observation["desired_goal"]):
                if len(goal := self._observation["desired_goal"]) > 3:
                    return
                target, missing = self._target(hold, goal), 0
            elif missing and missing % self._steps(_REPLANNING_PERIOD) == 0:
                target = self._target(hold, goal)

    def _keep_still(self, torques: Floats, goal: Floats, position: Floats) -> Torques:
        """While the cube is at its goal, hold it with springs on the joints, which is cheap."""
        angles = self._observation["robot_observation"]["position"]
        while np.array_equal(goal, (seen := self._observation)["desired_goal"]):
            if math.dist(seen["object_observation"]["position"], position) > _PRECISION:
                return
            yield torques + _STIFFNESS * (angles - seen["robot_observation"]["position"])

    def _target(self, hold: Hold, goal: Floats) -> Pose:
        position = np.maximum(goal[:3], (-1, -1, figures.CUBE_HALF_SIZE + HOVER))
        if len(goal) > 3:
            rotation, firmness = Pose.of(goal).rotation, _GOAL_FIRMNESS
        else:
            rotation, firmness = usual_rotation(hold.sides, self.settings), _USUAL_FIRMNESS
        wanted = Pose(position, rotation)
        return Pose(position, easiest_rotation(hold, wanted, firmness, self.settings))

    def _put_down(self, hold: Hold, servo: CubeServo, rotation: Floats) -> Torques:
        """Put the cube down near the centre, as there is no room to regrasp it by the wall."""
        spot = capped(hold.pose.position[:2], _REGRIP_RADIUS)
        for _ in range(self._steps(1.2)):
            turn = math.hypot(*rotation_vector(rotation @ hold.pose.rotation.T))
            has_arrived = math.dist(spot, hold.pose.position[:2]) < 0.02 and turn < 0.08
            if hold.room < 0 or (has_arrived and math.hypot(*hold.twist[:3]) < 0.03):
                return
            # It clears the table for as long as it turns.
            height = figures.CUBE_HALF_SIZE + min(turn, 0.5) * figures.CUBE_HALF_SIZE
            yield servo.torques(Pose(np.append(spot, height), rotation))
            hold.follow(self._fingers(), self._period)

    def _steps(self, seconds: float) -> int:
        return math.ceil(seconds / self._period)

    def _fingers(self) -> Fingers:
        robot = self._observation["robot_observation"]
        return Fingers(robot["position"], robot["velocity"])

    def _cube(self) -> Pose:
        cube = self._observation["object_observation"]
        return Pose.of(np.concatenate((cube["position"], cube["orientation"])))
