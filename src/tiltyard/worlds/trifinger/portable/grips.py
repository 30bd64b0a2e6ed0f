"""Plans which sides of the cube to grasp, and how to put it down if the goal needs a regrasp."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from . import figures
from .dynamics import rotation_by
from .figures import TIP_REACH, TOUCHING, UP, Floats
from .forces import ForceSolver
from .hold import Pose
from .kinematics import forward_kinematics, inverse_kinematics
from .posture import strain
from .settings import PlannerSettings

_WALL_RADII, _WALL_HEIGHTS = np.transpose(figures.WALL_PROFILE)
# The sides that the fingers may take, counted clockwise. Two of each three face each other.
_ORDERS = [
    np.add(steps, first) % 4
    for steps, first in itertools.product(((0, 1, 2), (0, 1, 3), (0, 2, 3)), range(4))
]
# Near the wall a tip fits only high up, so between these radii the grip rises to this height.
_NEAR_WALL, _HIGH_GRIP = (0.11, 0.15), 0.022
# In rad: how far the sides may be turned away from their fingers at a goal, how far at any time,
# and the tilt at which the cube falls onto its next side.
_EASY_TURN, _LARGEST_TURN, _TOPPLING = 0.3, 0.65, 1.1


class Grip(NamedTuple):
    """How to grasp the cube.

    Attributes:
        sides: For each finger, its side's outward normal, the cube's top and their cross product.
        height: The height of the tips above the cube's centre.
        yaw: The angle by which the cube is to turn about the vertical.
        rotation: The orientation in which to put the cube down, if this grasp cannot reach the
            goal.
    """

    sides: Floats
    height: float
    yaw: float = 0.0
    rotation: Floats | None = None

    def places(self, gap: float) -> Floats:
        """Return the tips' positions at a distance `gap` from their sides, in the cube's frame."""
        # The tips will roll along their sides, and should pass the middle halfway.
        offsets = TOUCHING + gap, self.height, -self.yaw * TIP_REACH / 2
        return np.asarray(offsets @ self.sides)


def choose_grip(cube: Pose, goal: Floats, settings: PlannerSettings) -> Grip:
    """Return the next grip on a cube that lies on the table, for a position or a pose."""
    top, radius = top_of(cube.rotation), math.hypot(*cube.position[:2])
    height = float(np.interp(radius, _NEAR_WALL, (settings.grip_height, _HIGH_GRIP)))
    ways = _ways(top)
    turns = facing_turn(ways, cube.rotation, settings)
    costs = _obstruction(cube.to_world(Grip(ways, height).places(0.003))) / 0.01
    if len(goal) == 3:
        costs += abs(turns)
        grips = [(Grip(ways[each], height, turns[each]), costs[each]) for each in costs.argsort()]
        return min(grips[:4], key=lambda pair: pair[1] + _strain_at(goal, pair[0], settings))[0]

    wanted = Pose.of(goal).rotation
    costs += 10 * np.maximum(abs(turns) - _LARGEST_TURN, 0)
    if (wanted_top := top_of(wanted)) @ top > 0:
        left = facing_turn(ways, wanted, settings)
        best = (costs + abs(left)).argmin()
        yaw = float(np.angle(np.exp(1j * (turns[best] - left[best]))))
        if abs(left[best]) < _EASY_TURN:
            return Grip(ways[best], height, yaw)
    else:
        # The two tips that face each other are a hinge, and the third lifts its side to the top.
        lifted = ways[:, :, 0].sum(axis=1)
        is_right = lifted @ wanted_top > (0.5 if wanted_top @ top == 0 else -0.5)
        best = np.where(is_right, costs + abs(turns), np.inf).argmin()
        if abs(yaw := turns[best]) < _LARGEST_TURN:
            facing = rotation_by(yaw * UP) @ cube.rotation
            tilt = rotation_by(_TOPPLING * np.cross(facing @ lifted[best], UP))
            return Grip(ways[best], height, yaw, tilt @ facing)
    best = (costs + abs(turns - yaw / 2)).argmin()
    yaw = np.clip(yaw, turns[best] - _LARGEST_TURN, turns[best] + _LARGEST_TURN)
    return Grip(ways[best], height, yaw, rotation_by(yaw * UP) @ cube.rotation)


def top_of(rotation: Floats) -> Floats:
    """Return the normal of the cube's highest side, in its own frame."""
    axis = abs(rotation[2]).argmax()
    return np.asarray(np.eye(3)[axis] * np.sign(rotation[2, axis]))


def facing_turn(sides: Floats, rotation: Floats, settings: PlannerSettings) -> Floats:
    """Return the angle about the vertical that brings the sides to face their fingers."""
    normals = sides[..., 0, :] @ rotation.T
    bearings = np.exp(1j * np.add(figures.FINGER_YAWS, settings.bearing))
    return np.asarray(np.angle((normals[..., 0] - 1j * normals[..., 1]) @ bearings))


def usual_rotation(sides: Floats, settings: PlannerSettings) -> Floats:
    """Return the rotation in which the held cube is level and its sides face their fingers."""
    normal, top, across = sides[0]
    level = np.array((normal, -across, top))
    return np.asarray(rotation_by(facing_turn(sides, level, settings) * UP) @ level)


def _strain_at(goal: Floats, grip: Grip, settings: PlannerSettings) -> float:
    """Return how hard it would be to hold the level cube at a goal, turned as suits best."""
    solver, usual = (
        ForceSolver(settings, settings.easy_torque),
        usual_rotation(grip.sides, settings),
    )
    poses = (Pose(goal, rotation_by(yaw * UP) @ usual) for yaw in (-0.4, -0.2, 0.0, 0.2, 0.4))
    return min(strain(pose, grip.sides, grip.places(0), solver) for pose in poses)


def _ways(top: Floats) -> Floats:
    """Return the twelve `Grip.sides` in which the fingers do not cross."""
    first = abs(np.roll(top, 1))
    second = np.cross(first, top)
    normals = np.array((first, second, -first, -second))[_ORDERS]
    return np.stack(np.broadcast_arrays(normals, top, np.cross(normals, top)), axis=2)


def _obstruction(tips: Floats) -> Floats:
    """Return how far each three tips are out of reach or in the wall, summed."""
    misses = np.linalg.norm(forward_kinematics(inverse_kinematics(tips)) - tips, axis=-1)
    room = np.interp(tips[..., 2], _WALL_HEIGHTS, _WALL_RADII) - TIP_REACH
    return np.asarray((misses + (np.hypot(tips[..., 0], tips[..., 1]) - room).clip(0)).sum(axis=-1))
