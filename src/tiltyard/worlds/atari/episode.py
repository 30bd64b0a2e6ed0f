"""One game, as the judge and the unbatched environments run it."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.core.scenes import Controls, Scene
from tiltyard.core.world import Episode, Outcome, Panels, Spaces
from tiltyard.worlds.atari import display
from tiltyard.worlds.atari.consoles import Consoles, SavedGame
from tiltyard.worlds.atari.engine.batch import observe_first, step_first
from tiltyard.worlds.atari.engine.layout import NO_OP, PLAYING, PORTS, Bytes
from tiltyard.worlds.atari.games import find_game
from tiltyard.worlds.atari.observer import Observer
from tiltyard.worlds.atari.options import Options
from tiltyard.worlds.atari.state import State
from tiltyard.worlds.states import columns_of

IDLE = None
"""An action that sends the joystick's no-op, which some games' action sets lack."""


def seat_spaces(options: Options) -> Spaces:
    """Return new spaces for one seat."""
    spec = options.observation_spec()
    low, dtype = (-255, np.float32) if spec.state_size else (0, np.uint8)
    observation = spaces.Box(low, 255, spec.shape, dtype)
    return Spaces(observation, spaces.Discrete(len(options.action_codes())))


class AtariEpisode(Episode):
    """A game in which each seat has its own observations and action set. Call `restart` first."""

    def __init__(self, options: Sequence[Options], rom_dir: StrPath | None = None) -> None:
        dynamics = options[0].dynamics()
        if any(each.dynamics() != dynamics for each in options):
            raise InputError("the seats' options may differ only in observations and action sets")
        self.seats, self._game = dynamics.seats, find_game(options[0].game).name
        self._ports = {seat: port for port, seat in enumerate(self.seats)}
        self._action_codes = [each.action_codes(port) for port, each in enumerate(options)]
        specs = [each.observation_spec() for each in options]
        depth = max(spec.frame_stack for spec in specs)
        resting = [codes[0] for codes in self._action_codes]
        max_pool = any(spec.max_pool for spec in specs)
        self._consoles = Consoles(dynamics, 1, depth, resting, rom_dir, max_pool)
        observers = {spec: Observer(spec, dynamics, 1, depth) for spec in specs}
        self._observers = [observers[spec] for spec in specs]
        self._states = State(self._consoles.records, dynamics.layout)
        self._codes = np.zeros(PORTS, np.int32)
        self._live: tuple[str, ...] = ()

    def restart(self, seed: int | None) -> None:
        """Begin a game."""
        self._consoles.restart(0, seed)
        self._after_jump()

    def save(self) -> SavedGame:
        """Return a snapshot of the game."""
        return self._consoles.save(0)

    def restore(self, saved: SavedGame) -> None:
        """Go back to a saved game."""
        self._consoles.restore(0, saved)
        self._after_jump()

    def _after_jump(self) -> None:
        for observer in self._observers:
            observer.forget()
        self._find_live()

    def _find_live(self) -> None:
        status = columns_of(self._states)["status"][0].tolist()
        self._live = tuple([seat for seat, port in self._ports.items() if status[port] == PLAYING])

    @property
    def live(self) -> tuple[str, ...]:
        return self._live

    def idle_action(self, seat: str) -> None:
        return IDLE

    def step(self, actions: Mapping[str, Any]) -> None:
        consoles = self._consoles
        for seat, action in actions.items():
            port = self._ports[seat]
            self._codes[port] = NO_OP if action is IDLE else self._action_codes[port][action]
        step_first(consoles.records, consoles.handles.item(0), self._codes, consoles.history)
        self._find_live()

    def observe(self, seat: str) -> Bytes:
        observation: Bytes = self._observe(self._ports[seat], 1)[0]
        return observation

    def observe_all(self) -> Bytes:
        """Return each seat's observation. All seats must have the same observation options."""
        return self._observe(0, len(self.seats))

    def _observe(self, port: int, count: int) -> Bytes:
        observer, consoles = self._observers[port], self._consoles
        out = np.empty((count, observer.size), np.uint8)
        observe_first(consoles.records, consoles.history, *observer.arrays, port, out)
        observations: Bytes = observer.finish(out[None], port)[0]
        return observations

    def state(self, seat: str) -> State:
        return self._states[self._ports[seat]]

    def truncated(self, seat: str) -> bool:
        return bool(self.state(seat).truncated)

    def digest(self) -> bytes:
        columns = columns_of(self._states)
        counts = np.array([columns["frames"][0], *columns["total_points"][0]], "<i8")
        return hashlib.blake2b(columns["ram"].tobytes() + counts.tobytes(), digest_size=8).digest()

    def outcome(self, seat: str) -> Outcome:
        port, totals = self._ports[seat], [self.state(each).total_points for each in self.seats]
        # In four-player Pong, every other port is a team-mate.
        stride = 2 if self._consoles.dynamics.rom.name == "pong" else PORTS
        best_rival = max(total for other, total in enumerate(totals) if (other - port) % stride)
        lead = totals[port] - best_rival
        return Outcome(float(totals[port]), {"win": float(lead > 0), "draw": float(lead == 0)})

    def picture(self) -> Bytes:
        return self._consoles.picture(0)

    def panels(self, seat: str) -> Panels:
        points = {each: self.state(each).total_points for each in self.seats}
        return Scene(
            pictures={self._game.replace("_", " ").title(): self.picture()},
            charts={"Points": points},
            sides=display.sides(self._game, self.seats),
            step_seconds=self._consoles.dynamics.frame_skip / display.FRAMES_PER_SECOND,
            is_video=True,
        )

    def action_name(self, seat: str, action: Any) -> str:
        code = NO_OP if action is IDLE else self._action_codes[self._ports[seat]][action]
        return display.action_name(self._game, code)

    def _controls(self, seat: str) -> Controls:
        return display.controls(self._game, self._action_codes[self._ports[seat]])
