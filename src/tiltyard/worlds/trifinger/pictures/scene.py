"""What both renderers show: the camera, the colours, and the surfaces that make up the robot."""

import itertools

import numpy as np
from numpy.typing import NDArray

from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.figures import Floats
from tiltyard.worlds.trifinger.portable.kinematics import link_frames, rotation_matrix
from tiltyard.worlds.trifinger.shapes import LINKS
from tiltyard.worlds.trifinger.state import State

Image = NDArray[np.uint8]
Colour = tuple[int, int, int]

WIDTH, HEIGHT = 480, 360
EYE = np.array((0.12, -0.68, 0.40))
FIELD_OF_VIEW = 36.5

BACKGROUND = (244, 245, 247)
TABLE = (88, 98, 112)
WALL = (208, 213, 221)
LINK = (236, 232, 226)
TIP = (44, 48, 56)
CUBE = (240, 140, 40)
GOAL = (30, 190, 130)
PART_COLOURS = (LINK, LINK, LINK, TIP)

TIP_GOAL_SCALE = 0.33

_CARRYING_LINKS = (0, 1, 2, 2)

_CUBE_CORNERS = figures.CUBE_HALF_SIZE * np.array(list(itertools.product((-1, 1), repeat=3)))
CUBE_FACES = _CUBE_CORNERS[
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
]


def _camera_axes() -> Floats:
    back = EYE - (0, 0, 0.125)
    right = np.cross((0, 0, 1), back)
    axes = np.array((right, np.cross(back, right), back))
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))


CAMERA_AXES = _camera_axes()
"""The directions of the picture's right and top, and of the viewer."""


def revolved(profile: Floats, corners: int) -> Floats:
    """Return a ring of points about the z axis for each (radius, height)."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radius, height = profile.T[..., None]
    parts = np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), height)
    return np.stack(parts, axis=-1)


def quads(rings: Floats) -> Floats:
    """Return the faces between each ring and the next, of shape (faces, 4, 3)."""
    turned = np.roll(rings, -1, axis=1)
    return np.stack((rings[:-1], turned[:-1], turned[1:], rings[1:]), axis=2).reshape(-1, 4, 3)


def closed(rings: Floats) -> Floats:
    """Return the rings with one more at each end, which shrinks to a point."""
    ends = np.broadcast_to(rings[[0, -1]].mean(axis=1, keepdims=True), rings[:2].shape)
    return np.concatenate((ends[:1], rings, ends[1:]))


def part_rings(corners: int) -> list[Floats]:
    """Return the rings of points around each of a finger's convex parts: three links and a tip."""
    angles = np.linspace(0.35, np.pi / 2, corners // 4 + 1)
    ball = figures.TIP_RADIUS * np.stack((np.sin(angles), -np.cos(angles)), axis=1)
    tip = revolved(np.vstack((ball, (0.009, 0.016))), corners) + figures.TIP
    return [*(link.rings(corners) for link in LINKS), tip]


def part_poses(state: State) -> list[tuple[int, Floats, Floats]]:
    """Return each part of each finger: its place in `part_rings`, its origin and its rotation."""
    origins, rotations = link_frames(state.joint_positions)
    return [
        (index, origins[finger, link], rotations[finger, link])
        for finger in range(figures.NUM_FINGERS)
        for index, link in enumerate(_CARRYING_LINKS)
    ]


def goal_boxes(goal: Floats) -> list[tuple[Floats, Floats, float]]:
    """Return the centre, rotation and scale of the box that marks each part of a goal."""
    if len(goal) == 3 * figures.NUM_FINGERS:
        return [(tip, np.eye(3), TIP_GOAL_SCALE) for tip in goal.reshape(-1, 3)]
    return [(goal[:3], rotation_matrix(goal[3:]) if len(goal) > 3 else np.eye(3), 1.0)]


def far_wall() -> Floats:
    """Return the wall's faces, but for the upper ones that would hide the table."""
    faces = quads(revolved(np.array(figures.WALL_PROFILE), 72))
    centres = faces.mean(axis=1)
    towards_eye = centres[:, :2] @ EYE[:2] / np.linalg.norm(centres[:, :2], axis=1)
    is_low = centres[:, 2] < figures.WALL_PROFILE[1][1]
    return np.asarray(faces[is_low | (towards_eye < 0.1)])
