"""The start of a game, and one step of it: sticky actions and frame skip."""

import numpy as np

from tiltyard.core.jit import clear_array, helper, kernel
from tiltyard.worlds.atari.engine.history import overwrite, parts_of
from tiltyard.worlds.atari.engine.layout import (
    NO_OP,
    PLAYING,
    TERMINATED,
    TRUNCATED,
    Bytes,
    Ints,
    Record,
    Records,
)
from tiltyard.worlds.atari.engine.native import act, game_over, read_lives, read_ram, screen_of
from tiltyard.worlds.atari.engine.referee import loses_on_time, prompt

_FIRST_PLAYERS_FLAGS = 0x6A
_FLAGS_TO_WIN = 99


@helper
def _uniform(game: Record) -> float:
    """Return the next number from 0 to 1 of the game's SplitMix64 generator."""
    game.random += np.uint64(0x9E3779B97F4A7C15)
    bits = (game.random ^ (game.random >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@kernel
def capture_start(records: Records, index: int, handle: int, history: Bytes) -> None:
    """Read the state of an emulator that has just been reset."""
    game: Record = records[index]
    _capture(game, handle, history[index, 0], False)
    read_lives(handle, game.lives.ctypes.data)


@kernel
def begin(records: Records, index: int, handle: int, history: Bytes) -> None:
    """Begin a game whose start has been captured, after a random number of idle frames."""
    game: Record = records[index]
    game.held[:] = NO_OP
    idle_frames = int(_uniform(game) * (game.noop_max + 1))
    for _ in range(idle_frames):
        act(handle, game.held.ctypes.data, game.earned.ctypes.data)
    if idle_frames:
        capture_start(records, index, handle, history)
    game.frames = game.steps = game.flags_captured = 0
    game.awaited = game.waited = game.mover = game.turn_frames = 0
    game.points[:] = game.total_points[:] = game.overtime[:] = 0
    game.status[:], game.over = PLAYING, False


@kernel
def step(game: Record, handle: int, codes: Ints, history: Bytes) -> None:
    """Hold one joystick code for each player, for `frame_skip` frames or to the end of the game."""
    last_screen = parts_of(history[game.steps % len(history)])[1]
    game.steps += 1
    slot = history[game.steps % len(history)]
    previous, _, _, changes = parts_of(slot)
    clear_array(changes)
    has_previous = game.frame_skip == 1
    if has_previous and game.max_pool:
        overwrite(last_screen, previous, changes)
    game.points[:] = 0
    for frame in range(game.frame_skip):
        _run_frame(game, handle, codes)
        if game.over:
            break
        if frame == game.frame_skip - 2 and game.max_pool:
            overwrite(screen_of(handle, len(previous)), previous, changes)
            has_previous = True
    _capture(game, handle, slot, has_previous)


@helper
def _capture(game: Record, handle: int, slot: Bytes, has_previous: bool) -> None:
    previous, last, ram, changes = parts_of(slot)
    screen = screen_of(handle, len(last))
    overwrite(screen, last, changes)
    if game.max_pool and not has_previous:
        overwrite(screen, previous, changes)
    read_ram(handle, game.ram.ctypes.data)
    read_ram(handle, ram.ctypes.data)


@helper
def _run_frame(game: Record, handle: int, codes: Ints) -> None:
    for port in range(game.players):
        if game.status[port] != PLAYING:
            game.held[port] = game.resting[port]
        elif game.sticky_actions == 0 or _uniform(game) >= game.sticky_actions:
            game.held[port] = codes[port]
    if game.referee:
        prompt(game)
    act(handle, game.held.ctypes.data, game.earned.ctypes.data)
    read_lives(handle, game.lives.ctypes.data)
    finished = game_over(handle) != 0
    game.frames += 1
    if game.mends_flag_capture or game.referee:
        read_ram(handle, game.ram.ctypes.data)
    if game.mends_flag_capture:
        finished |= _count_flags(game) >= _FLAGS_TO_WIN
    if game.referee and not finished:
        finished = loses_on_time(game)
    game.over = True
    for port in range(game.players):
        if game.status[port] == PLAYING:
            game.points[port] += game.earned[port]
            game.total_points[port] += game.earned[port]
            if finished or game.lives[port] < 0:
                game.status[port] = TERMINATED
            elif game.frames >= game.max_cycles:
                game.status[port] = TRUNCATED
            else:
                game.over = False


@helper
def _count_flags(game: Record) -> int:
    """Pay the first player by its real score, where the emulator reads another byte."""
    digits = game.ram[_FIRST_PLAYERS_FLAGS]
    flags = int(10 * (digits >> 4) + (digits & 15))
    game.earned[0] = flags - game.flags_captured
    game.flags_captured = flags
    return flags
