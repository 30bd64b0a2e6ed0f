"""Players of Pong, Boxing, Tennis and Ice Hockey, who steer by where things are and will be."""

import math

from tiltyard.worlds.atari.games import joystick_code
from tiltyard.worlds.atari.scripted.player import Player, beyond
from tiltyard.worlds.atari.variables import Variables


class Pong(Player):
    """Heads for where the ball will arrive."""

    game = "pong"
    _TOP, _MIDDLE, _BOTTOM, _PADDLE_X = -82, -1, 81, 60
    _TOLERANCE = 11

    def play(self, now: Variables) -> int:
        # The knob turns left to go down. The button is always down, to serve.
        return joystick_code(-beyond(self._arrival(now) - now["own_y"], self._TOLERANCE), 0, True)

    def _arrival(self, now: Variables) -> float:
        x, y = now["ball_x"], now["ball_y"]
        dx, dy = x - self.before["ball_x"], y - self.before["ball_y"]
        is_flying = now["ball_in_play"] and self.before["ball_in_play"]
        if not is_flying or dx == 0 or dx * (self._PADDLE_X - x) < 0:
            return self._MIDDLE
        court = self._BOTTOM - self._TOP
        straight = y - self._TOP + dy * (self._PADDLE_X - x) / dx
        return float(self._BOTTOM - abs(straight % (2 * court) - court))


class Boxing(Player):
    """Keeps a fist level with the rival's nose, and punches whenever that is within reach."""

    game = "boxing"
    _RANGE, _REACH, _FIST_Y, _FULL_ARM = 24, 30, 14, 56
    _ROPES_Y = 42

    def play(self, now: Variables) -> int:
        dx, dy = now["rival_x"] - now["own_x"], now["rival_y"] - now["own_y"]
        offset = math.copysign(self._FIST_Y, dy)
        if abs(now["rival_y"] - offset) > self._ROPES_Y + 4:
            offset = -offset
        in_reach = abs(dx) <= self._REACH and abs(abs(dy) - self._FIST_Y) <= 7
        is_pulling_back = now["own_reach"] < self.before["own_reach"] and now["own_reach"] > 16
        punch = in_reach and now["own_reach"] < self._FULL_ARM and not is_pulling_back
        forward = dx - math.copysign(self._RANGE, dx)
        return joystick_code(beyond(forward, 2), beyond(dy - offset, 2), punch)


class Tennis(Player):
    """Stays at the baseline, and meets the ball off the middle of the racket to angle it."""

    game = "tennis"
    _BASELINE, _OFF_CENTRE = 62, 5

    def play(self, now: Variables) -> int:
        dx, dy = (now[key] - self.before[key] for key in ("ball_x", "ball_y"))
        target = 0.0
        if now["ball_in_play"] and self.before["ball_in_play"] and dy * now["own_end"] > 0:
            target = now["ball_x"] + dx * (now["own_y"] - now["ball_y"]) / dy
            target += math.copysign(self._OFF_CENTRE, now["rival_x"] - target)
        if dy == 0 and now["ball_in_play"] and now["ball_y"] * now["own_end"] > 0:
            return self.tap()
        back = self._BASELINE * now["own_end"] - now["own_y"]
        return joystick_code(beyond(target - now["own_x"], 3), beyond(back, 3))


class IceHockey(Player):
    """Chases the puck, carries it to the goal, and shoots when the stick points there."""

    game = "ice_hockey"
    _STICK, _SHOOTING_Y = 6, 36

    def play(self, now: Variables) -> int:
        puck_x, puck_y = now["puck_x"], now["puck_y"]
        # The joystick moves the skater who is nearer to the puck.
        x, y = min(
            ((now[f"own_{role}_x"], now[f"own_{role}_y"]) for role in ("forward", "goalie")),
            key=lambda place: abs(place[1] - puck_y),
        )
        if now["own_has_puck"]:
            is_goalie = y == now["own_goalie_y"]
            shoot = is_goalie or (y > self._SHOOTING_Y and abs(puck_x) < 8)
            return joystick_code(beyond(-puck_x, 4), 1, shoot)
        dx = puck_x + 2 * (puck_x - self.before["puck_x"]) - x
        dy = puck_y + 2 * (puck_y - self.before["puck_y"]) - y
        return joystick_code(beyond(dx - math.copysign(self._STICK, dx), 1), beyond(dy, 1))
