"""A player of Surround, who turns to where it can reach the most cells before its rival does."""

import numpy as np

from tiltyard.worlds.atari.engine.layout import NO_OP
from tiltyard.worlds.atari.games import joystick_code
from tiltyard.worlds.atari.scripted.player import Player
from tiltyard.worlds.atari.variables import Variables

# A set of cells is one integer, with a bit for each. The walls keep the rows apart.
_WIDTH, _HEIGHT = 40, 20
_WAYS = ((1, 0), (-1, 0), (0, 1), (0, -1))


def _cell(x: float, y: float) -> int:
    return 1 << max(int(y + _HEIGHT / 2) * _WIDTH + int(x + _WIDTH / 2), 0)


def _neighbours(cells: int) -> int:
    return cells << 1 | cells >> 1 | cells << _WIDTH | cells >> _WIDTH


def _lead(own: int, rival: int, free: int) -> int:
    """Return how many more free cells are nearer to one's own cells than to the rival's."""
    lead = 0
    while own or rival:
        free &= ~(own | rival)
        own, rival = _neighbours(own) & free, _neighbours(rival) & free
        lead += own.bit_count() - rival.bit_count()
    return lead


class Surround(Player):
    """Between equal turns, it keeps to a wall, which wastes the least room."""

    game = "surround"

    def play(self, now: Variables) -> int:
        if all(now[key] == self.before[key] for key in ("own_x", "own_y")):
            return self._last_code
        x, y, rival = now["own_x"], now["own_y"], _cell(now["rival_x"], now["rival_y"])
        packed = np.packbits(now["board"] == 0, bitorder="little")
        free = int.from_bytes(packed.tobytes(), "little") & ~(_cell(x, y) | rival)
        threats = _neighbours(rival) & free

        def worth(way: tuple[int, int]) -> tuple[bool, int, int]:
            cell = _cell(x + way[0], y + way[1])
            exits = (_neighbours(cell) & free).bit_count()
            return not cell & threats, _lead(cell, threats, free), -exits

        ways = [way for way in _WAYS if _cell(x + way[0], y + way[1]) & free]
        return joystick_code(*max(ways, key=worth)) if ways else NO_OP
