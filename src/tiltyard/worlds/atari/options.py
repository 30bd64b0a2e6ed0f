"""Atari's options, and the settings that follow from them once the defaults are filled in."""

from typing import Annotated, Literal, NamedTuple

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.worlds.atari.engine.layout import RAM_SIZE, SCREEN_WIDTH
from tiltyard.worlds.atari.games import ALL_ACTIONS, SEATS, find_game
from tiltyard.worlds.atari.roms import Rom
from tiltyard.worlds.atari.sides import LAYOUTS, ONLY_KNOWN_GAMES, Layout

METADATA = {"render_modes": ["rgb_array"], "render_fps": 60}

_COOPERATIVE_ENTOMBED = "entombed", 3
_GAME_OPTIONS = (
    *("num_players", "game_version", "guided_missile", "has_maze", "is_invisible", "billiard_hit"),
    *("visibilty_level", "moving_shields", "zigzaging_bombs", "fast_bomb", "invisible_invaders"),
    "alternating_control",
)


class Dynamics(NamedTuple):
    """Everything that determines how a game goes, given the seed and the actions."""

    rom: Rom
    mode: int
    players: int
    max_cycles: int
    frame_skip: int
    sticky_actions: float
    noop_max: int
    referee: bool

    @property
    def seats(self) -> tuple[str, ...]:
        """The players' names, in the order of the console's ports."""
        return SEATS[: self.players]

    @property
    def teams(self) -> tuple[tuple[str, ...], ...]:
        """The seats that win or lose together."""
        if (self.rom.name, self.mode) == _COOPERATIVE_ENTOMBED:
            return (self.seats,)
        if self.rom.name == "pong":
            return self.seats[::2], self.seats[1::2]
        return tuple((seat,) for seat in self.seats)

    @property
    def layout(self) -> Layout | None:
        """The game's named state and sides, if they are known."""
        return LAYOUTS.get((self.rom.name, self.mode))


class ObservationSpec(NamedTuple):
    """How a player's observation is built. RAM is treated as a one-row, one-channel image.

    Attributes:
        state_size: The number of named state values that replace the RAM, or 0 for the RAM itself.
        own_side: Whether each seat's view and joystick are mirrored to match the first seat's.
    """

    is_ram: bool
    height: int
    width: int
    colours: int
    max_pool: bool
    frame_stack: int
    marker_size: int
    channels_first: bool
    own_side: bool
    state_size: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an observation."""
        if self.is_ram:
            return ((self.state_size or RAM_SIZE) * self.frame_stack + self.marker_size,)
        channels = self.colours * self.frame_stack + self.marker_size
        picture = (self.height, self.width)
        return (channels, *picture) if self.channels_first else (*picture, channels)


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The options in `docs/atari.md`. None means a default that depends on other options."""

    game: str
    full_action_space: bool = False
    max_cycles: Annotated[int, msgspec.Meta(ge=1, le=2**31 - 1)] = 100_000

    preprocess: bool = False
    frame_skip: Annotated[int, msgspec.Meta(ge=1, le=1000)] | None = None
    sticky_actions: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    noop_max: Annotated[int, msgspec.Meta(ge=0, le=300)] = 0
    referee: bool = False

    obs_type: Literal["rgb_image", "grayscale_image", "ram", "preprocessed", "state"] | None = None
    max_pool: bool | None = None
    grayscale: bool | None = None
    screen_size: Annotated[int, msgspec.Meta(ge=0, le=SCREEN_WIDTH)] | None = None
    frame_stack: Annotated[int, msgspec.Meta(ge=1, le=32)] | None = None
    player_marker: bool = False
    channels_first: bool = False
    own_side: bool = False

    num_players: int | None = None
    game_version: str | None = None
    guided_missile: bool | None = None
    has_maze: bool | None = None
    is_invisible: bool | None = None
    billiard_hit: bool | None = None
    visibilty_level: int | None = None
    moving_shields: bool | None = None
    zigzaging_bombs: bool | None = None
    fast_bomb: bool | None = None
    invisible_invaders: bool | None = None
    alternating_control: bool | None = None

    def __post_init__(self) -> None:
        self.observation_spec()

    def dynamics(self) -> Dynamics:
        """Return the options that all players must share."""
        game = find_game(self.game)
        own = {name: getattr(self, name) for name in _GAME_OPTIONS}
        own["game_version"] = self.game_version and self.game_version.lower()
        mode, players = game.variant(
            {key: value for key, value in own.items() if value is not None}
        )
        frame_skip = self.frame_skip or (4 if self.preprocess else 1)
        sticky = 0.25 * self.preprocess if self.sticky_actions is None else self.sticky_actions
        timing = (self.max_cycles, frame_skip, sticky, self.noop_max)
        return Dynamics(game.rom, mode, players, *timing, self.referee)

    def observation_spec(self) -> ObservationSpec:
        """Return the options of the observation."""
        dynamics = self.dynamics()
        kind = self.obs_type or ("preprocessed" if self.preprocess else "rgb_image")
        standard = kind == "preprocessed"
        stack = self.frame_stack or (4 if standard else 1)
        marker_size = dynamics.players if self.player_marker else 0
        if (kind == "state" or self.own_side) and not dynamics.layout:
            wanted = 'obs_type "state"' if kind == "state" else "own_side"
            raise InputError(f"{wanted} {ONLY_KNOWN_GAMES}")
        if kind in ("ram", "state"):
            for name in ("max_pool", "grayscale", "screen_size", *["own_side"] * (kind == "ram")):
                if getattr(self, name):
                    raise InputError(f'{name} is for images. Leave it out with obs_type "{kind}"')
            ram = ObservationSpec(True, 1, RAM_SIZE, 1, False, stack, marker_size, True, False)
            if kind == "state" and dynamics.layout:
                return ram._replace(own_side=True, state_size=len(dynamics.layout.names))
            return ram
        if self.own_side and dynamics.layout and not dynamics.layout.second.colours:
            raise InputError(
                f'own_side does not work with images of {self.game}. Use obs_type "state"'
            )
        side = 84 * standard if self.screen_size is None else self.screen_size
        grey = kind != "rgb_image" if self.grayscale is None else self.grayscale
        return ObservationSpec(
            is_ram=False,
            height=side or dynamics.rom.height,
            width=side or SCREEN_WIDTH,
            colours=1 if grey else 3,
            max_pool=standard if self.max_pool is None else self.max_pool,
            frame_stack=stack,
            marker_size=marker_size,
            channels_first=self.channels_first,
            own_side=self.own_side,
        )

    def action_codes(self, port: int = 0) -> tuple[int, ...]:
        """Return the joystick code of each action of a seat."""
        codes = ALL_ACTIONS if self.full_action_space else find_game(self.game).actions
        layout = self.observation_spec().own_side and self.dynamics().layout
        return tuple(map(layout.side(port).code, codes)) if layout else codes
