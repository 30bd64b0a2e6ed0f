"""Draws the agent's view in software.

The floor goes first, row by row. Then come the exposed faces of the blocks, from far to near,
which on a grid needs no depth buffer. A pixel is one packed integer until the last pass.

A pixel at column u and row v looks along `origin + u * across + v * down`. On any plane, the
inverse depth and the plane's coordinates over depth are linear in u and v, so each edge of a face
is a line `a * u + b * v + c >= 0`, even for a face that passes behind the camera.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import Cursor, claim, helper, kernel
from tiltyard.worlds.builder.engine.canvas import Canvas, new_canvas, paint_span, unpack
from tiltyard.worlds.builder.engine.layout import (
    BOTTOM,
    FLOOR_RADIUS,
    FLOOR_Y,
    HEIGHT,
    RADIUS,
    WIDTH,
    Grid,
    Record,
    Records,
    Vector,
)
from tiltyard.worlds.builder.engine.physics import RADIANS, in_zone, sight

Image = NDArray[np.uint8]
# In row v, an edge admits the columns from slope * v + left to slope * v + right.
_Edge = tuple[float, float, float]

NEAR, FAR = 0.1, 30.0
BLOCK_RIM, _FLOOR_RIM = 1 / 16, 1 / 32
_BLOCK_RADIUS = 0.8661
_TINY, _HUGE = 1e-12, 1e30

# Fill and rim of the top faces, by colour.
BLOCK_RGB = (
    ((0, 162, 232), (0, 114, 152)),
    ((34, 177, 76), (13, 142, 10)),
    ((237, 28, 36), (174, 27, 1)),
    ((255, 127, 39), (204, 92, 28)),
    ((163, 73, 164), (122, 26, 151)),
    ((255, 242, 0), (196, 188, 0)),
)
# The faces across x, y (the top) and z, then the bottom.
_SHADES = (0.5, 1.0, 0.7, 0.2)
BOTTOM_FACE = 3


def _pack(rgb: tuple[int, int, int], shade: float = 1.0) -> np.uint32:
    red, green, blue = (int(channel * shade) for channel in rgb)
    return np.uint32(red | green << 8 | blue << 16)


_SKY = _pack((128, 176, 255))
_ZONE, _ZONE_RIM = _pack((255, 255, 255)), _pack((171, 171, 171))
_OUTSIDE, _OUTSIDE_RIM = _pack((80, 82, 86)), _pack((0, 0, 0))
PAINTS = np.array(
    [[[_pack(rgb, shade) for rgb in colour] for shade in _SHADES] for colour in BLOCK_RGB]
)


class Camera(NamedTuple):
    """Where the eye is, its axes, and the rays of its pixels."""

    eye: Vector
    forward: Vector
    right: Vector
    up: Vector
    origin: Vector
    across: Vector
    down: Vector
    width: int
    height: int


@kernel
def draw_rows(records: Records, images: Image, cursor: Cursor) -> None:
    """Draw each record's view into its image, of shape (height, width, 3)."""
    _, height, width, _ = images.shape
    canvas = new_canvas(width, height)
    while True:
        index = claim(cursor, 1)
        if index >= len(records):
            return
        _draw_view(records[index], canvas, width, height)
        unpack(canvas, images[index].ravel())


@kernel
def draw_planes(records: Records, images: Image, cursor: Cursor) -> None:
    """Do as `draw_rows` does, for images of shape (3, height, width)."""
    _, _, height, width = images.shape
    canvas = new_canvas(width, height)
    while True:
        index = claim(cursor, 1)
        if index >= len(records):
            return
        _draw_view(records[index], canvas, width, height)
        for channel in range(3):
            plane = images[index, channel].ravel()
            for pixel in range(len(plane)):
                plane[pixel] = np.uint8(canvas[pixel] >> 8 * channel)


@kernel
def _draw_view(episode: Record, canvas: Canvas, width: int, height: int) -> None:
    camera = camera_at((episode.x, episode.y, episode.z), episode.yaw, episode.pitch, width, height)
    _draw_floor(canvas, camera)
    _draw_blocks(canvas, camera, episode.grid)


@helper
def _scaled(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


@helper
def plus(first: Vector, factor: float, second: Vector) -> Vector:
    """Return `first + factor * second`."""
    return (
        first[0] + factor * second[0],
        first[1] + factor * second[1],
        first[2] + factor * second[2],
    )


@helper
def _dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@helper
def camera_at(eye: Vector, yaw: float, pitch: float, width: int, height: int) -> Camera:
    """Return the camera of an agent, for a picture of that size."""
    forward, up = sight(yaw, pitch), sight(yaw, pitch + 90)
    right = (math.cos(yaw * RADIANS), 0.0, math.sin(yaw * RADIANS))
    across, down = _scaled(right, 2 / height), _scaled(up, -2 / height)
    origin = plus(plus(forward, (1 - width) / 2, across), (1 - height) / 2, down)
    return Camera(eye, forward, right, up, origin, across, down, width, height)


@helper
def _draw_floor(canvas: Canvas, camera: Camera) -> None:
    drop = FLOOR_Y + 0.5 - camera.eye[1]
    for v in range(camera.height):
        # The camera never rolls, so a row of pixels meets the floor at one depth.
        ray = plus(camera.origin, v, camera.down)
        depth = drop / ray[1]
        start = np.uintp(v * camera.width)
        if not (drop < 0 and NEAR <= depth <= FAR):
            for u in range(np.uintp(camera.width)):
                canvas[start + u] = _SKY
            continue
        left = plus(camera.eye, depth, ray)
        first_x, step_x = np.float32(left[0]), np.float32(depth * camera.across[0])
        first_z, step_z = np.float32(left[2]), np.float32(depth * camera.across[2])
        for u in range(np.uintp(camera.width)):
            x = first_x + np.float32(np.int32(u)) * step_x
            z = first_z + np.float32(np.int32(u)) * step_z
            on_rim = max(abs(x - np.rint(x)), abs(z - np.rint(z))) > np.float32(0.5 - _FLOOR_RIM)
            distance = max(abs(x), abs(z))
            inner, outer = _ZONE_RIM if on_rim else _ZONE, _OUTSIDE_RIM if on_rim else _OUTSIDE
            paint = inner if distance < np.float32(RADIUS + 0.5) else outer
            canvas[start + u] = paint if distance < np.float32(FLOOR_RADIUS + 0.5) else _SKY


@helper
def _far_to_near(turn: int, size: int, eye: int) -> int:
    """Count up to just below the eye's index, and then down to it from the other end."""
    return turn if turn < eye else size - 1 - (turn - eye)


@helper
def _has_blocks(grid: Grid, layer: int) -> bool:
    cells, occupied = grid[layer].ravel(), False
    for cell in range(WIDTH * WIDTH):
        occupied |= cells[cell] != 0
    return occupied


@helper
def _draw_blocks(canvas: Canvas, camera: Camera, grid: Grid) -> None:
    eye_layer = min(max(round(camera.eye[1]) - BOTTOM, 0), HEIGHT - 1)
    eye_row = min(max(round(camera.eye[0]) + RADIUS, 0), WIDTH - 1)
    eye_column = min(max(round(camera.eye[2]) + RADIUS, 0), WIDTH - 1)
    for layer_turn in range(HEIGHT):
        layer = _far_to_near(layer_turn, HEIGHT, eye_layer)
        for row_turn in range(WIDTH if _has_blocks(grid, layer) else 0):
            row = _far_to_near(row_turn, WIDTH, eye_row)
            occupied = 0
            for column in range(WIDTH):
                occupied |= grid[np.uintp(layer), np.uintp(row), column]
            for column_turn in range(WIDTH if occupied else 0):
                column = _far_to_near(column_turn, WIDTH, eye_column)
                if grid[layer, row, column]:
                    _draw_block(canvas, camera, grid, row - RADIUS, layer + BOTTOM, column - RADIUS)


@helper
def _draw_block(canvas: Canvas, camera: Camera, grid: Grid, x: int, y: int, z: int) -> None:
    centre = (x - camera.eye[0], y - camera.eye[1], z - camera.eye[2])
    depth, aspect = _dot(centre, camera.forward), camera.width / camera.height
    if (
        depth < NEAR - _BLOCK_RADIUS
        or abs(_dot(centre, camera.up)) - depth > _BLOCK_RADIUS * math.sqrt(2)
        or abs(_dot(centre, camera.right)) - depth * aspect
        > _BLOCK_RADIUS * math.sqrt(1 + aspect**2)
    ):
        return
    colour = grid[y - BOTTOM, x + RADIUS, z + RADIUS]
    for axis in range(3):
        if abs(centre[axis]) <= 0.5:
            continue
        side = -1 if centre[axis] > 0 else 1
        neighbour = (x + side * (axis == 0), y + side * (axis == 1), z + side * (axis == 2))
        if not _hides(grid, camera.eye, neighbour[0], neighbour[1], neighbour[2]):
            paints = PAINTS[colour - 1, BOTTOM_FACE if axis == 1 and side < 0 else axis]
            _draw_face(canvas, camera, centre, axis, side, paints[0], paints[1])


@helper
def _hides(grid: Grid, eye: Vector, x: int, y: int, z: int) -> bool:
    """Return whether a cell hides its neighbours' faces. From within, or all but, it does not."""
    if not in_zone(x, y, z) or grid[y - BOTTOM, x + RADIUS, z + RADIUS] == 0:
        return False
    return max(abs(x - eye[0]), abs(y - eye[1]), abs(z - eye[2])) > 0.5 + 2 * NEAR


@helper
def _ray_component(camera: Camera, axis: int) -> Vector:
    """Return (a, b, c) of one component of a pixel's ray."""
    return camera.across[axis], camera.down[axis], camera.origin[axis]


@helper
def _draw_face(
    canvas: Canvas, camera: Camera, centre: Vector, axis: int, side: int, fill: int, rim: int
) -> None:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    plane = centre[axis] + 0.5 * side
    nearness = _scaled(_ray_component(camera, axis), 1 / plane)
    # The face's own coordinates, from its centre, times nearness.
    s = plus(_ray_component(camera, first), -centre[first], nearness)
    t = plus(_ray_component(camera, second), -centre[second], nearness)
    top, bottom = _rows_of_face(camera, centre, axis, side)
    if top >= bottom:
        return
    outer = _square(s, t, nearness, 0.5)
    inner = _square(s, t, nearness, 0.5 - BLOCK_RIM)
    unclipped = _edge(plus((0.0, 0.0, 1 / NEAR), -1.0, nearness))
    width = float(camera.width)
    for v in range(top, bottom):
        low, high = _narrow(0.0, width, unclipped, v)
        for edge in outer:
            low, high = _narrow(low, high, edge, v)
        if low >= high:
            continue
        start, stop = int(low), int(high)
        for edge in inner:
            low, high = _narrow(low, high, edge, v)
        inside = (int(low), int(high)) if low < high else (start, start)
        row = v * camera.width
        paint_span(canvas, row + start, row + inside[0], row + inside[1], row + stop, fill, rim)


@helper
def _square(s: Vector, t: Vector, nearness: Vector, half: float) -> tuple[_Edge, ...]:
    """Return the edges of the part of a face where |s| and |t| are at most `half`."""
    limit = _scaled(nearness, half)
    return (
        _edge(plus(limit, 1.0, s)),
        _edge(plus(limit, -1.0, s)),
        _edge(plus(limit, 1.0, t)),
        _edge(plus(limit, -1.0, t)),
    )


@helper
def _edge(line: Vector) -> _Edge:
    a, b, c = line
    scale = -1 / (a if abs(a) > _TINY else _TINY)  # A level edge becomes an all but level one.
    slope, offset = b * scale, c * scale + 1  # With the 1, truncating rounds up.
    return (slope, offset, _HUGE) if scale < 0 else (slope, -_HUGE, offset)


@helper
def _narrow(low: float, high: float, edge: _Edge, v: int) -> tuple[float, float]:
    slope, left, right = edge
    least, most = slope * v + left, slope * v + right
    # Unlike `max` and `min`, which mind NaN, each of these is one instruction.
    return least if least > low else low, most if most < high else high


@helper
def _rows_of_face(camera: Camera, centre: Vector, axis: int, side: int) -> tuple[int, int]:
    """Return a range of pixel rows that holds the whole face."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    mid_depth = _dot(centre, camera.forward) + 0.5 * side * camera.forward[axis]
    mid_height = _dot(centre, camera.up) + 0.5 * side * camera.up[axis]
    top, bottom, corners_behind = _HUGE, -_HUGE, 0
    for s, t in ((-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)):
        depth = mid_depth + s * camera.forward[first] + t * camera.forward[second]
        height = mid_height + s * camera.up[first] + t * camera.up[second]
        corners_behind += depth < NEAR
        v = (1 - height / depth) * camera.height / 2 + 0.5
        top, bottom = min(top, v), max(bottom, v)
    if corners_behind:
        return 0, 0 if corners_behind == 4 else camera.height
    return max(int(top), 0), min(int(bottom), camera.height)
