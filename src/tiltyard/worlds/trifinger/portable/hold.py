"""Where the tips hold the cube, and so where the cube is between the camera's frames."""

from typing import NamedTuple

import numpy as np

from . import figures
from .dynamics import Fingers, cross_matrix, inverse, rotation_by, times
from .figures import NUM_FINGERS, NUM_JOINTS, TIP_REACH, TOUCHING, Floats
from .kinematics import rotation_matrix


class Pose(NamedTuple):
    """The cube's centre, and its rotation matrix."""

    position: Floats
    rotation: Floats

    @classmethod
    def of(cls, numbers: Floats) -> "Pose":
        """Return the pose of a position and an xyzw quaternion, given as seven numbers."""
        return cls(numbers[:3], rotation_matrix(numbers[3:] / np.linalg.norm(numbers[3:])))

    def to_world(self, points: Floats) -> Floats:
        """Return where points of the cube's frame lie."""
        return np.asarray(self.position + points @ self.rotation.T)

    def to_cube(self, points: Floats) -> Floats:
        """Undo `to_world`."""
        return np.asarray((points - self.position) @ self.rotation)


class Contacts:
    """The tips on the cube at one moment, in the world's frame.

    Attributes:
        axes: For each tip, the outward normal of its side and then two directions along it.
        grasp: The matrix that takes the cube's twist to the velocities of the points of contact.
        jacobians: For each finger, the same from its joints' speeds.
    """

    def __init__(self, fingers: Fingers, pose: Pose, sides: Floats) -> None:
        self.fingers, self.axes = fingers, sides @ pose.rotation.T
        self.normals, self.arms = self.axes[:, 0], fingers.tips - pose.position
        self.grasp = grasp_matrix(self.arms - TIP_REACH * self.normals)
        self.jacobians = fingers.moving + TIP_REACH * cross_matrix(self.normals) @ fingers.turning


class Hold:
    """Estimates the cube's pose from the tips, which roll on its sides.

    The camera is used to correct for slipping.

    Attributes:
        sides: `Contacts.axes`, in the cube's frame.
        places: The tips' centres, in the cube's frame.
        twist: The cube's velocity and angular velocity.
        sliding: The part of each contact's velocity that the twist does not explain.
    """

    def __init__(self, fingers: Fingers, pose: Pose, sides: Floats) -> None:
        self.pose, self.sides, self.places = pose, sides, pose.to_cube(fingers.tips)
        self.follow(fingers, 0.0)

    def follow(self, fingers: Fingers, seconds: float) -> None:
        """Update the cube's pose from the tips, after `seconds` have passed."""
        arms = self.places @ self.pose.rotation.T
        move = inverse(grasp_matrix(arms)) @ (fingers.tips - self.pose.position - arms).ravel()
        self.pose = Pose(self.pose.position + move[:3], rotation_by(move[3:]) @ self.pose.rotation)
        self.contacts = contacts = Contacts(fingers, self.pose, self.sides)
        touching = fingers.velocities + TIP_REACH * times(
            cross_matrix(contacts.normals), fingers.spins
        )
        self.twist = inverse(contacts.grasp) @ touching.ravel()
        self.sliding = touching - (contacts.grasp @ self.twist).reshape(NUM_FINGERS, 3)
        self.places = self.rolled(seconds * (fingers.spins - self.twist[3:]) @ self.pose.rotation)

    def rolled(self, turns: Floats) -> Floats:
        """Return the places after each tip has turned by a vector of the cube's frame."""
        return self.places - TIP_REACH * times(cross_matrix(self.sides[:, 0]), turns)

    def correct(self, seen: Pose, share: float) -> None:
        """Move the estimate by a fraction towards the camera's pose of a cube at rest."""
        self.places = self.places + share * (seen.to_cube(self.contacts.fingers.tips) - self.places)

    @property
    def room(self) -> float:
        """How far the worst tip is from the edge of its side. It is below 0 if one has left it."""
        height, *along = times(self.sides, self.places).T
        misfit = self.pose.to_cube(self.contacts.fingers.tips) - self.places
        if max(abs(height - TOUCHING).max(), abs(misfit).max()) > TIP_REACH:
            return -1.0
        return float(figures.CUBE_HALF_SIZE - np.abs(along).max())


def grasp_matrix(arms: Floats) -> Floats:
    """Return the matrix (9, 6) that takes the cube's twist to the velocities of three points."""
    matrix = np.empty((NUM_FINGERS, 3, 6))
    matrix[..., :3], matrix[..., 3:] = np.eye(3), -cross_matrix(arms)
    return matrix.reshape(NUM_JOINTS, 6)
