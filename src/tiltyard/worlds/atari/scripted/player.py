"""What the scripted players share: they read RAM, and play from their own side."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.worlds.atari.engine.layout import NO_OP, RAM_SIZE, Bytes
from tiltyard.worlds.atari.games import ALL_ACTIONS, SEATS, find_game, joystick_code
from tiltyard.worlds.atari.sides import LAYOUTS
from tiltyard.worlds.atari.variables import Variables

FIRE = joystick_code(0, 0, fire=True)


class Player(ABC):
    """A policy for either seat of one game.

    Attributes:
        game: Its name.
    """

    game: ClassVar[str]

    def __init__(self, observation_space: spaces.Box, action_space: Any) -> None:
        game = find_game(self.game)
        self._layout = LAYOUTS[game.rom.name, game.select().mode]
        self._codes = ALL_ACTIONS if action_space.n == len(ALL_ACTIONS) else game.actions
        if observation_space.shape != (RAM_SIZE,):
            raise InputError('scripted reads the RAM. Let the track offer the obs_type "ram"')
        if NO_OP not in self._codes:
            raise InputError("scripted needs the no-op. Let the track offer full_action_space")

    def reset(self, seed: int, seat: str) -> None:
        self._port, self._last_code = SEATS.index(seat), NO_OP
        self.before: Variables = {}

    def act(self, observation: Bytes) -> int:
        now = self._layout.variables(observation, self._port)
        self.before = self.before or now
        self._last_code, self.before = self.play(now), now
        return self._codes.index(self._layout.side(self._port).code(self._last_code))

    @abstractmethod
    def play(self, now: Variables) -> int:
        """Return a joystick code, given the named state. `before` has that of the step before."""

    def tap(self) -> int:
        """Return the code that presses the button, or lets it go if it is down."""
        return NO_OP if self._last_code == FIRE else FIRE


def beyond(distance: float, tolerance: float) -> float:
    """Return a distance, or 0 if it is too small to move for."""
    return distance if abs(distance) > tolerance else 0
