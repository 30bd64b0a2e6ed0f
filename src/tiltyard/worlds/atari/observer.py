"""Builds observations: prepares the arrays that the kernels need, and decodes their output."""

from typing import Any

import numpy as np

from tiltyard.worlds.atari.emulator import palette
from tiltyard.worlds.atari.engine.layout import LENS, RAM_SIZE, SCREEN_WIDTH, Bytes, Records
from tiltyard.worlds.atari.engine.pictures import NOT_DRAWN
from tiltyard.worlds.atari.options import Dynamics, ObservationSpec
from tiltyard.worlds.atari.sides import Side


def _lenses(spec: ObservationSpec, dynamics: Dynamics) -> Records:
    """Return one lens for all seats or, for pictures from their own sides, one for each."""
    has_sides = spec.own_side and not spec.is_ram
    sides = [Side(), dynamics.layout.second] if has_sides and dynamics.layout else [Side()]
    lenses, colours = np.zeros(len(sides), LENS), palette(dynamics.rom)
    for name in set(spec._fields).intersection(LENS.names or ()):
        lenses[name] = getattr(spec, name)
    edges = np.arange(SCREEN_WIDTH + 1) * SCREEN_WIDTH
    lenses["edges"], lenses["shares"] = divmod(edges, spec.width)
    for lens, side in zip(lenses, sides, strict=True):
        lens["is_mirrored"] = min(side.x, side.y) < 0
        for name, size, sign, shift in (
            ("columns", spec.width, side.x, side.shift[0] / SCREEN_WIDTH),
            ("rows", spec.height, side.y, side.shift[1] / dynamics.rom.height),
        ):
            lens[name][:size] = (np.arange(size)[::sign] + round(shift * size)) % size
        lens["palette"] = side.palette(colours[:3] if spec.colours == 3 else colours[3:])
    return lenses


class Observer:
    """Observes `count` games in one way, and caches the images of their last `depth` steps.

    Attributes:
        size: The number of bytes that the kernels write for one seat.
        arrays: The lenses, the images drawn so far, and the step of each image.
    """

    def __init__(self, spec: ObservationSpec, dynamics: Dynamics, count: int, depth: int) -> None:
        self._spec, self._shape = spec, spec.shape
        self._layout = dynamics.layout if spec.state_size else None
        self.size = int(np.prod(spec._replace(state_size=0).shape))
        lenses = _lenses(spec, dynamics)
        self._tags = np.full((count, len(lenses), depth), NOT_DRAWN)
        frames = np.zeros((*self._tags.shape, spec.colours * spec.height * spec.width), np.uint8)
        self.arrays = (lenses, frames, self._tags)

    def finish(self, out: Bytes, first_port: int = 0) -> Any:
        """Turn what the kernels wrote, of the shape (games, seats, size), into observations."""
        games, seats, _ = out.shape
        if not self._layout:
            return out.reshape(games, seats, *self._shape)
        states = np.empty((games, seats, *self._shape), np.float32)
        rams, markers = np.split(out, [RAM_SIZE * self._spec.frame_stack], axis=2)
        for seat in range(seats):
            rows = self._layout.vectors(rams[:, seat].reshape(-1, RAM_SIZE), first_port + seat)
            states[:, seat] = np.hstack([rows.reshape(games, -1), markers[:, seat]])
        return states

    def forget(self, rows: Any = ...) -> None:
        """Drop the pictures of games that have been restarted or restored."""
        self._tags[rows] = NOT_DRAWN
