"""How Atari episodes are labelled in the viewer, and the keys with which a person plays."""

from collections.abc import Sequence

from tiltyard.core.scenes import Controls, Key
from tiltyard.worlds.atari.games import ACTION_NAMES, SEATS

FRAMES_PER_SECOND = 60

_PADDLES = ("on the right", "on the left") * 2
_STARTS = ("starts on the left", "starts on the right")
_SCORES = ("has the left score", "has the right score")
_SIDES = {
    **dict.fromkeys(("pong", "basketball_pong", "volleyball_pong"), _PADDLES),
    **dict.fromkeys(("combat_plane", "combat_tank", "space_war"), _SCORES),
    **dict.fromkeys(("entombed_competitive", "entombed_cooperative", "joust"), _STARTS),
    **dict.fromkeys(("mario_bros", "space_invaders"), _STARTS),
    **dict.fromkeys(("surround", "wizard_of_wor"), _STARTS[::-1]),
    "boxing": ("white", "black"),
    "double_dunk": ("green", "white"),
    "flag_capture": ("starts at the top left", "starts at the bottom right"),
    "foozpong": ("yellow", "purple") * 2,
    "ice_hockey": ("blue, at the top", "yellow, at the bottom"),
    "othello": ("moves first", "moves second"),
    "quadrapong": ("at the bottom", "at the top", "on the right", "on the left"),
    "tennis": ("red", "blue"),
    "video_checkers": ("at the bottom", "at the top"),
    "warlords": ("top left", "top right", "bottom left", "bottom right"),
}
# A paddle's knob is the joystick's left and right, whichever way the paddle moves.
_VERTICAL_PADDLES = ("pong", "foozpong")
_ARROWS = {"UP": "↑", "DOWN": "↓", "LEFT": "←", "RIGHT": "→"}


def sides(game: str, seats: Sequence[str]) -> dict[str, str]:
    """Return a phrase for each seat that tells a viewer which player it is on the screen."""
    return {
        seat: side for seat, side in zip(SEATS, _SIDES.get(game, ()), strict=False) if seat in seats
    }


def action_name(game: str, code: int) -> str:
    """Return a joystick code in words."""
    shown = _directions(game)
    words = [
        shown.get(part, part).lower() for part in (*_ARROWS, "FIRE") if part in ACTION_NAMES[code]
    ]
    return " and ".join(words) or "nothing"


def controls(game: str, codes: Sequence[int]) -> Controls:
    """Return the keys for an action set. The action closest to the pressed keys is taken."""
    parts = [{each for each in (*_ARROWS, "FIRE") if each in ACTION_NAMES[code]} for code in codes]
    keys = {
        part: Key(f"Arrow{shown.title()}", _ARROWS[shown], shown.lower())
        for part, shown in _directions(game).items()
    }
    keys["FIRE"] = Key("Space", "Space", "fire, or serve")
    keys = {part: key for part, key in keys.items() if any(part in each for each in parts)}

    def action(down: Sequence[str]) -> int:
        wanted = {part for part, key in keys.items() if key.code in down}
        return min(range(len(parts)), key=lambda at: (len(parts[at] - wanted), -len(parts[at])))

    listed = list(keys.values())
    return Controls(listed, action, is_real_time=True, repeats=[key.code for key in listed])


def _directions(game: str) -> dict[str, str]:
    """Return the way in which each direction of the joystick moves on the screen."""
    if game in _VERTICAL_PADDLES:
        return {"RIGHT": "UP", "LEFT": "DOWN"}
    return {part: part for part in _ARROWS}
