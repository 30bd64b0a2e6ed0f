"""Draws the cube's path against its goals: from above, and as its height over time."""

from functools import cache

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from tiltyard.worlds.trifinger.engine.layout import CAMERA_PERIOD
from tiltyard.worlds.trifinger.engine.rules import STEP_SECONDS
from tiltyard.worlds.trifinger.pictures import scene
from tiltyard.worlds.trifinger.pictures.flat import OVERSAMPLING
from tiltyard.worlds.trifinger.pictures.scene import Image
from tiltyard.worlds.trifinger.portable.figures import ARENA_RADIUS, Floats
from tiltyard.worlds.trifinger.trajectories import Trajectory, active_goal

_INK, _FAINT, _PAPER = (84, 92, 104), (196, 202, 211), (255, 255, 255)
_MAX_NUMBERED_GOALS = 30

# In pixels of the finished picture.
_CENTRE, _RADIUS = np.array((240, 132)), 122
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 464, 268, 338
_HIGHEST = 0.125


def draw_path(path: Floats, trajectory: Trajectory, time_index: int, length: int) -> Image:
    """Return the picture, given the cube's position at each of the camera's frames and now."""
    size = (OVERSAMPLING * scene.WIDTH, OVERSAMPLING * scene.HEIGHT)
    picture = Pillow.new("RGB", size, scene.BACKGROUND)
    pen = _Pen(picture)
    goals = tuple(goal for goal in trajectory if goal.start < length)
    _draw_from_above(pen, path, goals, time_index)
    _draw_heights(pen, path, goals, time_index, length)
    return np.array(picture.reduce(OVERSAMPLING))


class _Pen:
    """Draws in the coordinates of the finished picture."""

    def __init__(self, picture: Pillow.Image) -> None:
        self._draw = ImageDraw.Draw(picture)

    def line(self, points: Floats, colour: scene.Colour, width: int) -> None:
        self._draw.line((OVERSAMPLING * points).ravel().tolist(), colour, OVERSAMPLING * width)

    def disc(self, centre: Floats, radius: float, fill: scene.Colour, edge: scene.Colour) -> None:
        box = OVERSAMPLING * np.concatenate((centre - radius, centre + radius))
        self._draw.ellipse(box.tolist(), fill, edge, OVERSAMPLING + 1)

    def text(self, x: float, y: float, text: str, anchor: str, colour: scene.Colour = _INK) -> None:
        self._draw.text((OVERSAMPLING * x, OVERSAMPLING * y), text, colour, _font(), anchor)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(11 * OVERSAMPLING)


def _draw_from_above(pen: _Pen, path: Floats, goals: Trajectory, time_index: int) -> None:
    def place(points: Floats) -> Floats:
        return np.asarray(
            _CENTRE + (points[..., :2] / ARENA_RADIUS).clip(-2, 2) * (1, -1) * _RADIUS
        )

    pen.text(16, 18, "From above", "lm")
    for y, name, colour in ((18, "cube", scene.CUBE), (34, "goal", scene.GOAL)):
        pen.disc(np.array((424.0, y)), 4, colour, colour)
        pen.text(434, y, name, "lm")
    pen.disc(_CENTRE.astype(float), _RADIUS, _PAPER, _FAINT)
    spots = place(np.array([goal.position for goal in goals]))
    pen.line(place(path), scene.CUBE, 2)
    active, is_numbered = active_goal(goals, time_index), len(goals) <= _MAX_NUMBERED_GOALS
    for number, (goal, spot) in enumerate(zip(goals, spots, strict=True), 1):
        edge = scene.GOAL if goal.start <= time_index else _FAINT
        pen.disc(spot, 8 if is_numbered else 2, scene.GOAL if goal is active else _PAPER, edge)
        if is_numbered:
            pen.text(spot[0], spot[1], str(number), "mm", _PAPER if goal is active else _INK)
    pen.disc(place(path[-1]), 3, scene.CUBE, scene.CUBE)


def _draw_heights(pen: _Pen, path: Floats, goals: Trajectory, time_index: int, length: int) -> None:
    def place(times: Floats, heights: Floats) -> Floats:
        x = np.interp(times, (0, length), (_LEFT, _RIGHT))
        return np.stack((x, np.interp(heights, (0, _HIGHEST), (_BOTTOM, _TOP))), axis=-1)

    pen.text(16, _TOP - 6, "Height", "lm")
    ends = np.array((0.0, length))
    for centimetres in (0, 5, 10):
        rule = place(ends, np.full(2, centimetres / 100))
        pen.line(rule, _FAINT, 1)
        pen.text(_LEFT - 6, rule[0, 1], f"{centimetres} cm", "rm")
    for share in np.linspace(0, 1, 5):
        x = _LEFT + share * (_RIGHT - _LEFT)
        pen.text(x, _BOTTOM + 11, f"{share * length * STEP_SECONDS:g} s", "mm")
    starts = [goal.start for goal in goals]
    for goal, end in zip(goals, [*starts[1:], length], strict=True):
        pen.line(place(np.array((goal.start, end)), np.full(2, goal.position[2])), scene.GOAL, 4)
    times = np.minimum(np.arange(len(path), dtype=float) * CAMERA_PERIOD, time_index)
    pen.line(place(times, path[:, 2]), scene.CUBE, 2)
