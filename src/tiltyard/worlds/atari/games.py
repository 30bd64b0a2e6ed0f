"""The 24 games: their cartridges, action sets, and the modes that their options select."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tiltyard.core.errors import InputError, unknown
from tiltyard.worlds.atari.roms import ROMS, Rom

SEATS = ("first_0", "second_0", "third_0", "fourth_0")

# Joystick codes: 0 nothing, 1 fire, 2-5 up, right, left, down, 6-9 diagonals, 10-17 2-9 and fire.
_WAYS = ("UP", "RIGHT", "LEFT", "DOWN", "UPRIGHT", "UPLEFT", "DOWNRIGHT", "DOWNLEFT")
ACTION_NAMES = ("NOOP", "FIRE", *_WAYS, *(f"{each}FIRE" for each in _WAYS))
ALL_ACTIONS = tuple(range(18))
DIRECTIONS = tuple(
    (("RIGHT" in name) - ("LEFT" in name), ("DOWN" in name) - ("UP" in name), "FIRE" in name)
    for name in ACTION_NAMES
)
"""For each joystick code: how far it points to the right and down, and whether it fires."""
_PADDLE = (0, 1, 3, 4, 11, 12)
_STICK_OR_FIRE = tuple(range(10))
_FOUR_WAYS = (0, 2, 3, 4, 5)
_DIAGONALS = (1, 6, 7, 8, 9)
_FOUR_WAYS_AND_FIRE = (1, 2, 3, 4, 5, 10, 11, 12, 13)


def joystick_code(x: float, y: float, fire: bool = False) -> int:
    """Return the joystick code for the signs of x (positive is right) and y (positive is down)."""
    return DIRECTIONS.index((int(x > 0) - int(x < 0), int(y > 0) - int(y < 0), bool(fire)))


class Variant(NamedTuple):
    """A setting of the console's select switch, and how many play in it."""

    mode: int
    players: int = 2


def _pick(name: str, value: Any, modes: Mapping[Any, int]) -> int:
    if value not in modes:
        raise InputError(unknown(name, value, modes))
    return modes[value]


_PONG_MODES = {
    "classic": {2: 4, 4: 6},
    "two_paddles": {2: 10, 4: 11},
    "soccer": {2: 14, 4: 16},
    "foozpong": {2: 19, 4: 21},
    "hockey": {2: 27, 4: 29},
    "quadrapong": {4: 33},
    "handball": {2: 35, 4: 37},
    "volleyball": {2: 39, 4: 41},
    "basketball": {2: 45, 4: 49},
}


def _pong(num_players: int = 2, game_version: str = "classic") -> Variant:
    if game_version not in _PONG_MODES:
        raise InputError(unknown("game_version", game_version, _PONG_MODES))
    name = f"num_players for {game_version}:"
    return Variant(_pick(name, num_players, _PONG_MODES[game_version]), num_players)


def _pong_as(version: str, usual_players: int) -> Callable[..., Variant]:
    return lambda num_players=usual_players: _pong(num_players, version)


def _combat_plane(game_version: str = "bi-plane", guided_missile: bool = True) -> Variant:
    first = _pick("game_version", game_version, {"bi-plane": 15, "jet": 21})
    return Variant(first + (not guided_missile))


def _combat_tank(
    has_maze: bool = True, is_invisible: bool = False, billiard_hit: bool = True
) -> Variant:
    return Variant(((1, 8), (10, 13))[is_invisible][billiard_hit] + has_maze)


def _maze_craze(game_version: str = "robbers", visibilty_level: int = 0) -> Variant:
    first = _pick("game_version", game_version, {"robbers": 4, "race": 0, "capture": 44})
    return Variant(first + _pick("visibilty_level", visibilty_level, {n: n for n in range(4)}))


def _space_invaders(
    moving_shields: bool = True,
    zigzaging_bombs: bool = False,
    fast_bomb: bool = False,
    invisible_invaders: bool = False,
    alternating_control: bool = False,
) -> Variant:
    switches = (moving_shields, zigzaging_bombs, fast_bomb, invisible_invaders, alternating_control)
    return Variant(33 + sum(on << bit for bit, on in enumerate(switches)))


def _only(mode: int, players: int = 2) -> Callable[..., Variant]:
    return lambda: Variant(mode, players)


class Game(NamedTuple):
    """A game under PettingZoo's name and version.

    Attributes:
        actions: The joystick codes of its minimal action set.
        select: Maps the game's own options, as PettingZoo spells them, to a `Variant`.
    """

    name: str
    version: int
    rom: Rom
    actions: tuple[int, ...]
    select: Callable[..., Variant]

    def variant(self, options: Mapping[str, Any]) -> Variant:
        """Return the mode for the game's own options."""
        own = inspect.signature(self.select).parameters
        for name in options:
            if name not in own:
                raise InputError(unknown(f"option of {self.name}:", name, own))
        return self.select(**options)


def _game(
    name: str,
    version: int,
    select: Callable[..., Variant],
    actions: tuple[int, ...] = ALL_ACTIONS,
    rom: str | None = None,
) -> Game:
    return Game(name, version, ROMS[rom or name], actions, select)


_ALL = (
    _game("basketball_pong", 3, _pong_as("basketball", 2), _PADDLE, "pong"),
    _game("boxing", 2, _only(2)),
    _game("combat_plane", 2, _combat_plane, rom="combat"),
    _game("combat_tank", 2, _combat_tank, rom="combat"),
    _game("double_dunk", 3, _only(16)),
    _game("entombed_competitive", 3, _only(2), rom="entombed"),
    _game("entombed_cooperative", 3, _only(3), rom="entombed"),
    _game("flag_capture", 2, _only(1), _STICK_OR_FIRE),
    _game("foozpong", 3, _pong_as("foozpong", 4), _PADDLE, "pong"),
    _game("ice_hockey", 2, _only(1)),
    _game("joust", 3, _only(1)),
    _game("mario_bros", 3, _only(2)),
    _game("maze_craze", 3, _maze_craze),
    _game("othello", 3, _only(4), _STICK_OR_FIRE),
    _game("pong", 3, _pong, _PADDLE),
    _game("quadrapong", 4, _only(33, players=4), _PADDLE, "pong"),
    _game("space_invaders", 2, _space_invaders, _PADDLE),
    _game("space_war", 2, _only(1)),
    _game("surround", 2, _only(1), _FOUR_WAYS),
    _game("tennis", 3, _only(2)),
    _game("video_checkers", 4, _only(10), _DIAGONALS),
    _game("volleyball_pong", 3, _pong_as("volleyball", 4), _PADDLE, "pong"),
    _game("warlords", 3, _only(1, players=4), _PADDLE),
    _game("wizard_of_wor", 3, _only(1), _FOUR_WAYS_AND_FIRE),
)
_BY_NAME = {game.name: game for game in _ALL}
GAMES = tuple(_BY_NAME)
"""The names of the games."""


def find_game(name: str) -> Game:
    """Return a game, given its name with or without PettingZoo's version."""
    stem, *version = re.split(r"_v(?=\d+$)", re.sub(r"[-\s]", "_", name.strip().lower()))
    if stem not in _BY_NAME:
        raise InputError(unknown("game", name, GAMES))
    game = _BY_NAME[stem]
    if version and version[0] != str(game.version):
        raise InputError(f"there is no {name}. Use {stem}, which is {stem}_v{game.version}")
    return game
