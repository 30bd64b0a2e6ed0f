"""Plans how to turn the held cube, so that the fingers keep it at its goal with ease."""

from collections.abc import Callable

import numpy as np

from . import figures
from .dynamics import Fingers, rotation_by, rotation_vector
from .figures import NUM_JOINTS, UP, Floats
from .forces import ForceSolver
from .hold import Contacts, Hold, Pose
from .kinematics import inverse_kinematics, link_frames
from .settings import PlannerSettings

_STILL = np.zeros(NUM_JOINTS)
_MOVES = np.concatenate((np.eye(3), -np.eye(3)))

# The scales of four penalties, each of which costs 1 at this size: a joint near its limit, a tip
# out of reach, a link that leans over the cube's edge, and a shortfall of force.
_JOINT_MARGIN, _MISS, _LEAN, _SHORTFALL = 0.08, 0.003, 0.15, 20.0
_FREE_LEAN = 0.05
_FORBIDDEN = 1e6


def lowest_height(rotation: Floats) -> float:
    """Return the height of the cube's centre when it touches the table."""
    return float(figures.CUBE_HALF_SIZE * abs(rotation[2]).sum())


def easiest_rotation(
    hold: Hold, wanted: Pose, firmness: float, settings: PlannerSettings
) -> Floats:
    """Return a rotation near the wanted one, in which the cube is easy to hold at that position.

    Args:
        hold: The current grasp.
        wanted: The desired pose.
        firmness: The cost of being 1 rad from the desired rotation.
        settings: The planner's settings.
    """
    solver = ForceSolver(settings, settings.easy_torque)
    links = hold.pose.rotation.T @ hold.contacts.fingers.rotations

    def turned(turn: Floats) -> Floats:
        return rotation_by(turn * (1, 1, 0)) @ rotation_by(turn * UP) @ wanted.rotation

    def cost(turn: Floats) -> float:
        pose = Pose(wanted.position, turned(turn))
        if (sunk := lowest_height(pose.rotation) - pose.position[2]) > 0:
            return _FORBIDDEN * (1 + float(sunk))
        # The tips roll as the cube and the fingers turn on the way.
        then = link_frames(inverse_kinematics(pose.to_world(hold.places)))[1][:, 2]
        turns = np.array(list(map(rotation_vector, pose.rotation.T @ then @ links.swapaxes(1, 2))))
        return strain(pose, hold.sides, hold.rolled(turns), solver) + firmness * float(turn @ turn)

    return turned(_descend(cost))


def strain(pose: Pose, sides: Floats, places: Floats, solver: ForceSolver) -> float:
    """Return how hard it is to keep the cube still in a pose."""
    tips = pose.to_world(places)
    angles = inverse_kinematics(tips)
    contacts = Contacts(fingers := Fingers(angles, _STILL), pose, sides)
    free = np.minimum(angles - figures.LOWEST_JOINTS, figures.HIGHEST_JOINTS - angles)
    leans = -(fingers.rotations[..., 2] * contacts.normals).sum(axis=1)
    excesses = np.concatenate(
        (
            1 - free / _JOINT_MARGIN,
            abs(fingers.tips - tips).ravel() / _MISS,
            (leans - _FREE_LEAN) / _LEAN,
        )
    ).clip(0)
    return float(excesses @ excesses) + solver.solve(contacts, np.zeros(6)).shortfall / _SHORTFALL


def _descend(cost: Callable[[Floats], float]) -> Floats:
    """Find a minimum over rotation vectors by compass search, from no rotation."""
    best, least = np.zeros(3), cost(np.zeros(3))
    for stride in (0.3, 0.15, 0.07, 0.03):
        for _ in range(4):
            before = least
            for move in stride * _MOVES:
                if (found := cost(best + move)) < least:
                    best, least = best + move, found
            if least == before:
                break
    return best
