"""Undoes drawing: finds the blocks in views from known poses, by space carving.

A block's pixel tells its colour, which way its face points, and whether it is on the rim. The first
cell along the pixel's ray that is not known to be empty must agree with all that, or else is empty.
So no true block is ever lost, and false ones go as the views add up.
"""

import math

import numpy as np

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.builder.engine.drawing import (
    BLOCK_RIM,
    BOTTOM_FACE,
    NEAR,
    PAINTS,
    Image,
    camera_at,
    plus,
)
from tiltyard.worlds.builder.engine.layout import BOTTOM, RADIUS, Floats, Grid, Vector
from tiltyard.worlds.builder.engine.physics import in_zone, nearest

UNSEEN = -1

_MOST_CELLS_ON_A_RAY = 40
# Rounding decides the pixels this close to an edge.
_MARGIN = 1e-4


@helper
def _paint_of(pixel: Image) -> tuple[int, int, bool]:
    """Return a pixel's colour, face and whether it is on the rim. Floor and sky have colour 0."""
    packed = np.uint32(pixel[0]) | np.uint32(pixel[1]) << 8 | np.uint32(pixel[2]) << 16
    for colour in range(PAINTS.shape[0]):
        for face in range(PAINTS.shape[1]):
            if packed == PAINTS[colour, face, 0] or packed == PAINTS[colour, face, 1]:
                return colour + 1, face, packed == PAINTS[colour, face, 1]
    return 0, 0, False


@kernel
def count_misfits(view: Image, backdrops: Image) -> Floats:
    """Return, for each picture of an empty world, how many of a view's floor and sky differ."""
    misfits = np.zeros(len(backdrops))
    for v in range(view.shape[0]):
        for u in range(view.shape[1]):
            if _paint_of(view[v, u])[0] == 0:
                for index in range(len(backdrops)):
                    misfits[index] += backdrops[index, v, u, 0] != view[v, u, 0]
    return misfits


@kernel
def carve(belief: Grid, view: Image, eye: Vector, yaw: float, pitch: float) -> None:
    """Update a grid of colours, in which a cell that no ray has reached yet is `UNSEEN`."""
    height, width, _ = view.shape
    camera = camera_at(eye, yaw, pitch, width, height)
    for v in range(height):
        for u in range(width):
            ray = plus(plus(camera.origin, u, camera.across), v, camera.down)
            colour, face, on_rim = _paint_of(view[v, u])
            _follow(belief, eye, ray, colour, face, on_rim)


@helper
def _depth_of_exit(cell: int, eye: float, ray: float) -> float:
    return (cell + math.copysign(0.5, ray) - eye) / ray if ray else math.inf


@helper
def _grazes_an_edge(exits: Vector, depth: float) -> bool:
    limit = depth + _MARGIN
    return int(exits[0] < limit) + int(exits[1] < limit) + int(exits[2] < limit) > 1


@helper
def _follow(belief: Grid, eye: Vector, ray: Vector, colour: int, face: int, on_rim: bool) -> None:
    x, y, z = nearest(eye[0]), nearest(eye[1]), nearest(eye[2])
    for _ in range(_MOST_CELLS_ON_A_RAY):
        exits = (
            _depth_of_exit(x, eye[0], ray[0]),
            _depth_of_exit(y, eye[1], ray[1]),
            _depth_of_exit(z, eye[2], ray[2]),
        )
        depth = min(exits)
        axis = 0 if depth == exits[0] else 1 if depth == exits[1] else 2
        if _grazes_an_edge(exits, depth):
            return
        step = 1 if ray[axis] > 0 else -1
        x, y, z = x + step * (axis == 0), y + step * (axis == 1), z + step * (axis == 2)
        if y < BOTTOM:
            return
        believed = belief[y - BOTTOM, x + RADIUS, z + RADIUS] if in_zone(x, y, z) else 0
        if believed == 0:
            continue
        entry = plus((eye[0] - x, eye[1] - y, eye[2] - z), depth, ray)
        inset = 0.5 - max(abs(entry[(axis + 1) % 3]), abs(entry[(axis + 2) % 3]))
        if depth < NEAR + _MARGIN or abs(inset - BLOCK_RIM) < _MARGIN:
            return
        fits = (
            colour != 0
            and believed in (UNSEEN, colour)
            and face == (BOTTOM_FACE if axis == 1 and step > 0 else axis)
            and on_rim == (inset < BLOCK_RIM)
        )
        belief[y - BOTTOM, x + RADIUS, z + RADIUS] = colour if fits else 0
        if fits:
            return
