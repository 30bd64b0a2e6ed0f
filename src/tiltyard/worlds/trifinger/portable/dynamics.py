"""The fingers' equations of motion, and the arithmetic of rotations."""

import math

import numpy as np

from . import figures
from .figures import NUM_FINGERS, Floats
from .kinematics import link_frames

# The tip counts as a fourth body, which the lower link carries.
_LINKS = [0, 1, 2, 2]
_MASSES = np.array((*figures.LINK_MASSES, figures.TIP_MASS))
_CENTRES = np.array((*figures.LINK_CENTRES, figures.TIP))
_INERTIAS = np.array(figures.LINK_INERTIAS)[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
_INERTIAS[2] += figures.TIP_INERTIA * np.eye(3)
_IS_MOVED = np.tri(4, 3)[:, None, :]
_DAMPING = np.add(figures.SAFETY_GAINS, figures.JOINT_DAMPING)
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)


class Fingers:
    """The three fingers at one moment. Each attribute has a row for each finger.

    Attributes:
        tips: The centres of the tips, and `velocities` theirs.
        rotations: Those of the lower links, whose z axes run up from the tips.
        spins: The lower links' angular velocities.
        moving: The Jacobians of the tips' centres, and `turning` those of the spins.
        inertias: The torques that accelerate a tip by 1 m/s² along each axis.
        holding: The torques that cancel gravity and damping.
    """

    def __init__(self, angles: Floats, speeds: Floats) -> None:
        origins, rotations = link_frames(angles)
        centres = origins[:, _LINKS] + times(rotations[:, _LINKS], _CENTRES)
        self.turning = rotations[:, 0][..., (1, 0, 0)]
        # These are indexed by finger, body, axis and joint.
        axes, arms = (
            cross_matrix(self.turning.swapaxes(1, 2)),
            centres[:, :, None] - origins[:, None],
        )
        linear = times(axes[:, None], arms).swapaxes(2, 3) * _IS_MOVED
        angular = rotations.swapaxes(2, 3) @ (self.turning[:, None] * _IS_MOVED[:3])
        masses = np.einsum("b,fbij,fbik->fjk", _MASSES, linear, linear)
        masses += (angular.swapaxes(2, 3) @ _INERTIAS @ angular).sum(axis=1)

        speeds = speeds.reshape(NUM_FINGERS, 3)
        self.tips, self.rotations, self.moving = centres[:, 3], rotations[:, 2], linear[:, 3]
        self.velocities, self.spins = times(self.moving, speeds), times(self.turning, speeds)
        self.inertias = masses @ inverse(self.moving)
        self.holding = figures.GRAVITY * _MASSES @ linear[:, :, 2] + _DAMPING * speeds


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply each vector by its own matrix."""
    return np.asarray(matrices @ vectors[..., None])[..., 0]


def inverse(matrices: Floats) -> Floats:
    """Return left inverses, which stay finite even for a straight finger."""
    transposed = matrices.swapaxes(-1, -2)
    squares = transposed @ matrices + 1e-7 * np.eye(matrices.shape[-1])
    return np.asarray(np.linalg.solve(squares, transposed), float)


def capped(vectors: Floats, length: float) -> Floats:
    """Shorten each vector that is longer."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors * (length / np.maximum(lengths, length)))


def cross_matrix(vectors: Floats) -> Floats:
    """Return the matrices that take the cross product with vectors of shape (..., 3)."""
    return np.asarray(vectors @ _CROSS).reshape(*vectors.shape, 3)


def rotation_by(vector: Floats) -> Floats:
    """Return the matrix that turns about a vector, by its length in rad."""
    angle = math.hypot(*vector) or 1e-30
    cross = cross_matrix(vector / angle)
    return np.asarray(np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross)


def rotation_vector(rotation: Floats) -> Floats:
    """Undo `rotation_by`, for less than a half turn."""
    sines = _CROSS @ rotation.ravel() / 2
    sine = math.hypot(*sines) or 1e-30
    return np.asarray(sines * math.atan2(sine, (rotation.trace() - 1) / 2) / sine)
