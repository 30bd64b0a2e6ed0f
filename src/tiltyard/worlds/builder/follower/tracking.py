"""Works out where a flying agent is, from its own moves and the lines of the floor."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from tiltyard.core.jit import new_cursor
from tiltyard.worlds.builder.engine import physics
from tiltyard.worlds.builder.engine.carving import count_misfits
from tiltyard.worlds.builder.engine.drawing import Image, draw_rows
from tiltyard.worlds.builder.engine.layout import HEIGHT, RECORD, Grid, Vector

_SUBSTEPS = 2
_MOST_PLACES = 128


class Tracker:
    """Keeps every place that fits the views so far, since an unseen block may stop any move.

    Attributes:
        places: Where the eye may be, the likeliest first.
        yaw: With `pitch`, where it looks. Nothing can stop a turn.
    """

    def __init__(self) -> None:
        self.places: list[Vector] = [(0.0, float(height), 0.0) for height in range(HEIGHT + 1)]
        self.yaw = self.pitch = 0.0

    def turn(self, action: Mapping[str, Any]) -> None:
        """Follow an action's turn."""
        yaw, pitch = np.asarray(action["camera"], np.float32).tolist()
        self.yaw, self.pitch = (self.yaw + yaw) % 360, min(max(self.pitch + pitch, -90.0), 90.0)

    def move(self, action: Mapping[str, Any], grid: Grid, is_whole: bool) -> None:
        """Follow an action's move, after its turn. `is_whole` says that `grid` has all blocks."""
        back, right, lift = np.asarray(action["movement"], np.float32).tolist()
        way = physics.heading(back, right, self.yaw, self.pitch, True)
        rise = physics.JUMP_SPEED * lift
        expected = [physics.move(grid, eye, way, rise, _SUBSTEPS, True)[0] for eye in self.places]
        possible = [] if is_whole else [(eye, rise) for eye in self.places]
        for _ in range(_SUBSTEPS):
            possible = [after for eye, speed in possible for after in _substep(eye, way, speed)]
        places = expected + [eye for eye, _ in possible]
        self.places = list({tuple(round(c, 6) for c in eye): eye for eye in places}.values())

    def look(self, view: Image) -> None:
        """Keep the places from which the floor and the sky look most as they do in a view."""
        if len(self.places) == 1:
            return
        records = np.zeros(len(self.places), RECORD)
        records["x"], records["y"], records["z"] = np.transpose(self.places)
        records["yaw"], records["pitch"] = self.yaw, self.pitch
        backdrops = np.empty((len(records), *view.shape), np.uint8)
        draw_rows(records, backdrops, new_cursor())
        misfits = count_misfits(view, backdrops)
        best = np.flatnonzero(misfits == misfits.min())[:_MOST_PLACES]
        self.places = [self.places[index] for index in best]


def _substep(eye: Vector, way: Vector, rise: float) -> Iterator[tuple[Vector, float]]:
    """Yield each place and vertical speed that some arrangement of blocks could lead to."""
    seconds = physics.STEP_SECONDS / _SUBSTEPS
    length = seconds * physics.FLYING_SPEED
    x, z = eye[0] + way[0] * length, eye[2] + way[2] * length
    y = eye[1] + (way[1] * length + rise * seconds)
    if not physics.may_be_at(x, y, z):
        yield eye, rise
        return
    for end_x, end_y, end_z in product(*map(_free_or_stopped, (x, y, z))):
        yield (end_x, end_y, end_z), rise if end_y == y else 0.0


def _free_or_stopped(position: float) -> tuple[float, ...]:
    cell, padding = round(position), physics.BODY_PADDING
    stopped = min(max(position, cell - padding), cell + padding)
    return (position,) if stopped == position else (position, stopped)
