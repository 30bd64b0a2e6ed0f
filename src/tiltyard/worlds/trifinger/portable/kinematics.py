"""Where the fingertips are for given joint angles, and the reverse."""

import reprlib

import numpy as np
from numpy.typing import ArrayLike

from .figures import (
    FINGER_YAWS,
    HIGHEST_JOINTS,
    HOLDER_HEIGHT,
    LOWER_JOINT,
    LOWEST_JOINTS,
    MIDDLE_JOINT,
    NUM_FINGERS,
    NUM_JOINTS,
    TIP,
    Floats,
)

# The middle and lower joints swing the tip in a plane at this distance from the upper axis.
SIDEWAYS = MIDDLE_JOINT[0] + LOWER_JOINT[0] + TIP[0]
LINK_LENGTH = -TIP[2]
_YAW_COS, _YAW_SIN = np.cos(FINGER_YAWS), np.sin(FINGER_YAWS)


def forward_kinematics(joints: ArrayLike) -> Floats:
    """Return the centres of the three tips, of shape (..., 3, 3), for angles of shape (..., 9).

    >>> forward_kinematics([0.0, 0.9, -1.7] * 3)[0].round(4)
    array([0.086 , 0.0611, 0.0791])
    """
    angles = _numbers("joints", joints, (NUM_JOINTS,))
    upper, middle, lower = angles[..., 0::3], angles[..., 1::3], angles[..., 2::3]
    y = MIDDLE_JOINT[1] + LINK_LENGTH * (np.sin(middle) + np.sin(middle + lower))
    depth = LINK_LENGTH * (np.cos(middle) + np.cos(middle + lower))
    x = SIDEWAYS * np.cos(upper) - depth * np.sin(upper)
    z = HOLDER_HEIGHT - SIDEWAYS * np.sin(upper) - depth * np.cos(upper)
    return np.stack((_YAW_COS * x - _YAW_SIN * y, _YAW_SIN * x + _YAW_COS * y, z), axis=-1)


def inverse_kinematics(tips: ArrayLike) -> Floats:
    """Return the angles, of shape (..., 9), that put the tips at points of shape (..., 3, 3).

    Within the joint limits there is only one solution. For a point out of reach, the finger
    stretches towards it as far as it can. To detect this, apply `forward_kinematics` to the result.

    >>> inverse_kinematics(forward_kinematics([0.2, 0.9, -1.7] * 3))[:3].round(9)
    array([ 0.2,  0.9, -1.7])
    """
    points = _numbers("tips", tips, (NUM_FINGERS, 3))
    x = _YAW_COS * points[..., 0] + _YAW_SIN * points[..., 1]
    y = _YAW_COS * points[..., 1] - _YAW_SIN * points[..., 0] - MIDDLE_JOINT[1]
    drop = HOLDER_HEIGHT - points[..., 2]
    depth = np.sqrt(np.maximum(x * x + drop * drop - SIDEWAYS**2, 0))
    half_bend = np.arccos(np.minimum(np.hypot(y, depth) / (2 * LINK_LENGTH), 1))
    upper = np.arctan2(drop, x) - np.arctan2(depth, SIDEWAYS)
    angles = np.stack((upper, np.arctan2(y, depth) + half_bend, -2 * half_bend), axis=-1)
    return angles.reshape(*points.shape[:-2], NUM_JOINTS).clip(LOWEST_JOINTS, HIGHEST_JOINTS)


def link_frames(joints: Floats) -> tuple[Floats, Floats]:
    """Return the origin (3, 3, 3) and the rotation (3, 3, 3, 3) of each link of each finger."""
    angles = joints.reshape(NUM_FINGERS, 3)
    upper = _turn(2, np.array(FINGER_YAWS)) @ _turn(1, angles[:, 0])
    middle = upper @ _turn(0, angles[:, 1])
    lower = middle @ _turn(0, angles[:, 2])
    origins = np.empty((NUM_FINGERS, 3, 3))
    origins[:, 0] = (0, 0, HOLDER_HEIGHT)
    origins[:, 1] = origins[:, 0] + upper @ MIDDLE_JOINT
    origins[:, 2] = origins[:, 1] + middle @ LOWER_JOINT
    return origins, np.stack((upper, middle, lower), axis=1)


def rotation_matrix(quaternion: Floats) -> Floats:
    """Return the matrix of a unit quaternion, given as xyzw."""
    x, y, z, w = quaternion.tolist()
    cross = np.array(((0, -z, y), (z, 0, -x), (-y, x, 0)))
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def _turn(axis: int, angles: Floats) -> Floats:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.zeros((len(angles), 3, 3))
    matrices[:, axis, axis] = 1
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
    matrices[:, second, first] = np.sin(angles)
    matrices[:, first, second] = -matrices[:, second, first]
    return matrices


def _numbers(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    try:
        numbers = np.asarray(given, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape[-len(shape) :] != shape or not np.isfinite(numbers).all():
        wanted = f"(..., {', '.join(map(str, shape))})"
        raise ValueError(
            f"{name} is {reprlib.repr(given)}, but must be finite numbers of shape {wanted}"
        )
    return numbers
