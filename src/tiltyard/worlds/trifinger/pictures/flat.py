"""Draws the robot with Pillow, as flat-shaded faces from the farthest to the nearest."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from tiltyard.worlds.trifinger.pictures import scene
from tiltyard.worlds.trifinger.pictures.scene import Colour, Image
from tiltyard.worlds.trifinger.portable.figures import ARENA_RADIUS, Floats
from tiltyard.worlds.trifinger.portable.kinematics import rotation_matrix
from tiltyard.worlds.trifinger.state import State

# Pillow does not smooth edges, so pictures are drawn larger and then reduced.
OVERSAMPLING = 2

_SIZE = (OVERSAMPLING * scene.WIDTH, OVERSAMPLING * scene.HEIGHT)
_FOCAL_LENGTH = _SIZE[1] / 2 / np.tan(np.radians(scene.FIELD_OF_VIEW / 2))
_LIGHT = np.array((-0.35, -0.5, 0.79))
_NEAREST = 0.05

_PART_FACES = [scene.quads(scene.closed(rings)) for rings in scene.part_rings(16)]
_TABLE = scene.revolved(np.array([(ARENA_RADIUS, 0.0)]), 72)[0]


def draw_robot(state: State) -> Image:
    """Return the robot, the cube and the outline of its goal."""
    solids = [
        (_PART_FACES[index] @ rotation.T + origin, scene.PART_COLOURS[index])
        for index, origin, rotation in scene.part_poses(state)
    ]
    cube = scene.CUBE_FACES @ rotation_matrix(state.cube_orientation).T + state.cube_position
    solids.append((cube, scene.CUBE))
    picture = _arena().copy()
    _cast_shadows(picture, np.concatenate([faces for faces, _ in solids]))
    pen = ImageDraw.Draw(picture)
    _fill(pen, solids)
    _outline_goal(pen, state.goal)
    return np.array(picture.reduce(OVERSAMPLING))


@cache
def _arena() -> Pillow.Image:
    picture = Pillow.new("RGB", _SIZE, scene.BACKGROUND)
    pen = ImageDraw.Draw(picture)
    pen.polygon(_pixels(_TABLE), scene.TABLE)
    wall = scene.far_wall()
    for polygon, colour in zip(_pixels(wall), _shaded(wall, scene.WALL, 0.75), strict=True):
        pen.polygon(polygon, tuple(colour.tolist()))
    return picture


def _cast_shadows(picture: Pillow.Image, faces: Floats) -> None:
    """Darken the table straight below each face, which shows how high the cube is."""
    shadows = Pillow.new("1", _SIZE)
    pen = ImageDraw.Draw(shadows)
    below = faces * (1, 1, 0)
    radius = np.linalg.norm(below, axis=-1, keepdims=True)
    for polygon in _pixels(below * ARENA_RADIUS / np.maximum(radius, ARENA_RADIUS)):
        pen.polygon(polygon, 1)
    picture.paste(tuple(int(0.8 * part) for part in scene.TABLE), mask=shadows)


def _fill(pen: ImageDraw.ImageDraw, solids: list[tuple[Floats, Colour]]) -> None:
    shown, colours = [], []
    for faces, colour in solids:
        outwards = faces.mean(axis=1) - faces.mean(axis=(0, 1))
        front = faces[np.einsum("ij,ij->i", _normals(faces), outwards) > 0]
        shown.append(front)
        colours.append(_shaded(front, colour, 0.5))
    faces = np.concatenate(shown)
    order = np.argsort(-np.linalg.norm(faces.mean(axis=1) - scene.EYE, axis=1))
    fills = np.concatenate(colours)[order].tolist()
    for polygon, fill in zip(_pixels(faces[order]), fills, strict=True):
        pen.polygon(polygon, tuple(fill))


def _outline_goal(pen: ImageDraw.ImageDraw, goal: Floats) -> None:
    for centre, rotation, scale in scene.goal_boxes(goal):
        for face in _pixels(scale * scene.CUBE_FACES @ rotation.T + centre):
            pen.line([*face, *face[:2]], scene.GOAL, OVERSAMPLING + 1)


def _normals(faces: Floats) -> Floats:
    """Return each face's unit normal, on the side that the camera sees."""
    normals = np.cross(faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1])
    normals *= np.sign(np.einsum("ij,ij->i", normals, scene.EYE - faces[:, 0]))[:, None]
    return np.asarray(normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30))


def _shaded(faces: Floats, colour: Colour, ambient: float) -> Image:
    lit = ambient + (1 - ambient) * (_normals(faces) @ _LIGHT).clip(0, 1)
    return np.outer(lit, colour).astype(np.uint8)


def _pixels(points: Floats) -> Any:
    """Project polygons of shape (..., corners, 3) to lists of x, y, x, y, ..."""
    right, up, back = np.moveaxis((points - scene.EYE) @ scene.CAMERA_AXES.T, -1, 0)
    scale = _FOCAL_LENGTH / np.maximum(-back, _NEAREST)
    flat = np.stack((_SIZE[0] / 2 + scale * right, _SIZE[1] / 2 - scale * up), axis=-1)
    return flat.reshape(*points.shape[:-2], -1).tolist()
