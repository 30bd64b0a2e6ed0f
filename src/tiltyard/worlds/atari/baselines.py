"""The built-in players: `idle`, `random` and, for Pong, `scripted`."""

from typing import Any, ClassVar

from gymnasium import spaces

from tiltyard.core.baselines import Random, Repeat
from tiltyard.core.errors import InputError
from tiltyard.core.world import Baseline
from tiltyard.worlds.atari.engine.layout import RAM_SIZE, Bytes
from tiltyard.worlds.atari.options import Options

_CLASSIC_PONG = 4


def idle(observation_space: spaces.Box, action_space: Any) -> Repeat:
    """Send the first action, which in the full action set is the no-op."""
    return Repeat(0)


class ScriptedPong:
    """Reads the ball and its own paddle from RAM, and heads for where the ball will arrive."""

    _BALL_X, _BALL_Y = 49, 54
    _TOP, _BOTTOM, _MIDDLE = 44, 207, 125
    # For each seat: where RAM has the paddle's height, and the ball's x on reaching the paddle.
    _PADDLES: ClassVar = {"first_0": (60, 188), "second_0": (59, 68)}
    _HALF_PADDLE, _TOLERANCE = 6, 11

    def __init__(self, observation_space: spaces.Box, action_space: Any) -> None:
        if observation_space.shape != (RAM_SIZE,):
            raise InputError('it reads RAM. Let the track offer the obs_type "ram"')
        # Always with fire, which serves.
        self._stay, self._up, self._down = (1, 11, 12) if action_space.n == 18 else (1, 4, 5)

    def reset(self, seed: int, seat: str) -> None:
        self._paddle, self._paddle_x = self._PADDLES[seat]
        self._last_ball = 0, 0

    def act(self, observation: Bytes) -> int:
        error = self._arrival(observation) - (observation.item(self._paddle) + self._HALF_PADDLE)
        if abs(error) <= self._TOLERANCE:
            return self._stay
        return self._down if error > 0 else self._up

    def _arrival(self, ram: Bytes) -> float:
        (last_x, last_y), x, y = self._last_ball, ram.item(self._BALL_X), ram.item(self._BALL_Y)
        self._last_ball = x, y
        if not (y and last_y) or (x - last_x) * (self._paddle_x - x) < 0 or x == last_x:
            return self._MIDDLE
        court = self._BOTTOM - self._TOP
        straight = y - self._TOP + (y - last_y) * (self._paddle_x - x) / (x - last_x)
        return float(self._BOTTOM - abs(straight % (2 * court) - court))


def baselines_for(options: Options) -> dict[str, Baseline]:
    """Return the players that can play a game."""
    baselines = {
        "idle": Baseline(idle, {"obs_type": "ram", "full_action_space": True}),
        "random": Baseline(Random, {"obs_type": "ram"}),
    }
    dynamics = options.dynamics()
    if (dynamics.rom.name, dynamics.mode) == ("pong", _CLASSIC_PONG):
        baselines["scripted"] = Baseline(ScriptedPong, {"obs_type": "ram"})
    return baselines
