"""A game as one seat sees it from its own side, so that one network can play every seat."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tiltyard.worlds.atari import variables
from tiltyard.worlds.atari.engine.layout import RAM_SIZE, Bytes
from tiltyard.worlds.atari.games import DIRECTIONS, joystick_code
from tiltyard.worlds.atari.variables import Variables


class Side(NamedTuple):
    """The transformation that makes a seat's view look like that of the first seat.

    Attributes:
        x: -1 to mirror left and right, and otherwise 1.
        y: -1 to mirror up and down, and otherwise 1.
        colours: Pairs of palette indices to swap.
        shift: The pixels (right, down) by which a mirrored field is moved back into place.
        has_knob: Whether the seat uses a paddle controller, whose knob is not mirrored.
    """

    x: int = 1
    y: int = 1
    colours: Sequence[tuple[int, int]] = ()
    shift: tuple[int, int] = (0, 0)
    has_knob: bool = False

    def code(self, code: int) -> int:
        """Return the joystick code that moves on the screen as `code` does in this view."""
        x, y, fire = DIRECTIONS[code]
        return code if self.has_knob else joystick_code(self.x * x, self.y * y, fire)

    def palette(self, palette: Bytes) -> Bytes:
        """Return a palette, of the shape (colours, 256), with this view's colours."""
        order = np.arange(256)
        for one, other in self.colours:
            order[[one, other]] = other, one
        return palette[:, order]

    def variable(self, name: str, value: Any) -> Any:
        """Mirror a position, a velocity or a board. The end of the name says which it is."""
        if name.endswith("board"):
            return value[:: self.y, :: self.x]
        if name.endswith(("_x", "_vx")):
            return self.x * value
        return self.y * value if name.endswith(("_y", "_vy")) else value


@dataclass(frozen=True)
class Layout:
    """How to decode the RAM of a two-player game, and how to mirror it for the second seat."""

    read: Callable[[Any, int, int], Variables]
    second: Side

    def side(self, port: int) -> Side:
        """Return a seat's side."""
        return self.second if port else Side()

    def variables(self, ram: Bytes, port: int) -> Variables:
        """Return the named state from a seat's side. A batch's axis comes last, in and out."""
        found = self.read(ram.astype(int), port, 1 - port)
        if port:
            return {name: self.second.variable(name, value) for name, value in found.items()}
        return found

    def vectors(self, rams: Bytes, port: int) -> Any:
        """Return the same as one row of numbers for each row of `rams`."""
        values = self.variables(rams.T, port).values()
        return np.concatenate([each.reshape(-1, len(rams)) for each in values]).T

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each number of `vectors`, such as `ball_x` or `board[0][7]`."""
        return tuple(
            name + "".join(f"[{each}]" for each in index)
            for name, value in self.variables(np.zeros(RAM_SIZE, np.uint8), 0).items()
            for index in np.ndindex(np.shape(value))
        )


LAYOUTS: Mapping[tuple[str, int], Layout] = {
    ("pong", 4): Layout(variables.pong, Side(x=-1, colours=[(56, 200)], has_knob=True)),
    ("boxing", 2): Layout(variables.boxing, Side(x=-1, colours=[(0, 12)])),
    ("tennis", 2): Layout(variables.tennis, Side(colours=[(76, 140)])),
    ("ice_hockey", 1): Layout(variables.ice_hockey, Side(1, -1, [(132, 252), (68, 212)], (0, 19))),
    ("surround", 1): Layout(variables.surround, Side(x=-1, colours=[(132, 200)])),
    # Its black discs are of the same colour as the grid.
    ("othello", 4): Layout(variables.othello, Side()),
    ("video_checkers", 10): Layout(variables.video_checkers, Side(-1, -1, [(12, 54)], (16, 2))),
}
"""By cartridge and mode."""

ONLY_KNOWN_GAMES = f"is only for {', '.join(rom for rom, _ in LAYOUTS)}, at their default options"
