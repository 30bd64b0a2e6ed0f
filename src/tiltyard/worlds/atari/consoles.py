"""Games in progress: their emulators, and the arrays that the kernels keep beside them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.core.seeds import derive_seed
from tiltyard.worlds.atari.emulator import Emulator, palette
from tiltyard.worlds.atari.engine.history import parts_of, slot_size
from tiltyard.worlds.atari.engine.layout import RECORD, SCREEN_WIDTH, Bytes
from tiltyard.worlds.atari.engine.referee import rules_for
from tiltyard.worlds.atari.engine.stepping import begin, capture_start
from tiltyard.worlds.atari.options import Dynamics
from tiltyard.worlds.atari.roms import find_rom

_MAX_EMULATOR_SEED = 2**31 - 1
_OPTIONS = ("players", "max_cycles", "frame_skip", "sticky_actions", "noop_max")


@dataclass(frozen=True, repr=False)
class SavedGame:
    """One game at one moment."""

    machine: bytes
    record: bytes
    history: bytes


def emulator_seed(seed: int) -> int:
    """Map a seed into the emulator's range. The emulator would take 0 to mean the clock."""
    if 1 <= seed <= _MAX_EMULATOR_SEED:
        return seed
    return 1 + derive_seed(0, "emulator", hex(seed)) % _MAX_EMULATOR_SEED


class Consoles:
    """Games under the same options. Different threads may restart different games.

    Args:
        dynamics: The options.
        count: The number of games.
        depth: The number of steps that the history keeps.
        resting: The joystick code that each player sends after being eliminated.
        rom_dir: Where the ROMs are, if not in ale-py.
        max_pool: Whether the history also keeps the second-to-last frame of each step.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        count: int,
        depth: int,
        resting: Sequence[int],
        rom_dir: StrPath | None,
        max_pool: bool,
    ) -> None:
        self.dynamics = dynamics
        self._rom_dir = rom_dir
        self._connect(count)
        self.records = np.zeros(count, RECORD)
        for name in _OPTIONS:
            self.records[name] = getattr(dynamics, name)
        self.records["resting"][:, : len(resting)] = resting
        self.records["mends_flag_capture"] = dynamics.rom.name == "flag_capture"
        self.records["max_pool"] = max_pool
        if dynamics.referee:
            self.records["referee"] = rules_for(dynamics.rom.name, dynamics.mode)
        self.history = np.zeros((count, depth, slot_size(dynamics.rom.height)), np.uint8)

    def _connect(self, count: int) -> None:
        path = find_rom(self.dynamics.rom, self._rom_dir)
        mode, penalties = self.dynamics.mode, not self.dynamics.referee
        self._emulators = [Emulator(path, mode, stall_penalty=penalties) for _ in range(count)]
        self.handles = np.array([emulator.handle for emulator in self._emulators], np.int64)
        self._starts: dict[int, tuple[int, SavedGame]] = {}

    def __getstate__(self) -> dict[str, Any]:
        machines = [each.save() if each.is_loaded else None for each in self._emulators]
        plain = ("dynamics", "_rom_dir", "records", "history")
        return {"machines": machines, **{name: vars(self)[name] for name in plain}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        machines = state.pop("machines")
        vars(self).update(state)
        self._connect(len(machines))
        for emulator, machine in zip(self._emulators, machines, strict=True):
            if machine:
                emulator.restore(machine)

    def restart(self, row: int, seed: int | None) -> None:
        """Begin a game. Without a seed, it follows from the games before it."""
        emulator = self._emulators[row]
        if seed is None and not emulator.is_loaded:
            seed = secrets.randbits(64)
        random = (
            self.records["random"][row] if seed is None else derive_seed(0, "joysticks", hex(seed))
        )
        self._reach_start(row, None if seed is None else emulator_seed(seed))
        self.records["random"][row] = random
        begin(self.records, row, emulator.handle, self.history)

    def _reach_start(self, row: int, seed: int | None) -> None:
        """Reset, or reload the ROM if given a seed. Restore a saved start if that is identical."""
        saved_seed, start = self._starts.get(row, (0, None))
        rom = self.dynamics.rom
        varies = rom.start_varies or (rom.remembers and seed is None)
        if start and (seed == saved_seed or not varies):
            self.restore(row, start)
            return
        emulator = self._emulators[row]
        if seed is None:
            emulator.reset()
        else:
            emulator.load(seed)
        capture_start(self.records, row, emulator.handle, self.history)
        if seed is not None:
            self._starts[row] = seed, self.save(row)

    def save(self, row: int) -> SavedGame:
        """Return a snapshot of a game that has begun."""
        machine = self._emulators[row].save()
        return SavedGame(machine, self.records[row].tobytes(), self.history[row].tobytes())

    def restore(self, row: int, saved: SavedGame) -> None:
        """Go back to a game that was saved under the same options."""
        if (len(saved.record), len(saved.history)) != (RECORD.itemsize, self.history[row].size):
            raise InputError("the saved game is damaged, or has other options. Save it again")
        self._emulators[row].restore(saved.machine)
        self.records[row] = np.frombuffer(saved.record, RECORD)[0]
        self.history[row] = np.frombuffer(saved.history, np.uint8).reshape(self.history.shape[1:])

    def picture(self, row: int) -> Bytes:
        """Return a game's screen in RGB."""
        history = self.history[row]
        screen = parts_of(history[self.records["steps"][row] % len(history)])[1]
        return palette(self.dynamics.rom)[:3].T.take(screen.reshape(-1, SCREEN_WIDTH), axis=0)
