"""The entry points that step and observe games: one of them, or a batch on threads."""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import Cursor, claim, helper, kernel
from tiltyard.worlds.atari.engine.layout import TERMINATED, TRUNCATED, Bytes, Ints, Records
from tiltyard.worlds.atari.engine.pictures import Tags, observe
from tiltyard.worlds.atari.engine.stepping import step


@kernel
def step_first(records: Records, handle: int, codes: Ints, history: Bytes) -> None:
    """Step the first game."""
    step(records[0], handle, codes, history[0])


@kernel
def observe_first(
    records: Records,
    history: Bytes,
    lenses: Records,
    frames: Bytes,
    tags: Tags,
    player: int,
    out: Bytes,
) -> None:
    """Observe the first game, for as many players from `player` on as `out` has rows."""
    _observe(lenses, records[0].steps, history[0], frames[0], tags[0], player, out)


@kernel
def step_and_observe(
    records: Records,
    handles: NDArray[np.int64],
    history: Bytes,
    codes: Ints,
    actions: NDArray[np.int64],
    rows: NDArray[np.bool_],
    flags: NDArray[np.bool_],
    lenses: Records,
    frames: Bytes,
    tags: Tags,
    out: Bytes,
    cursor: Cursor,
) -> None:
    """Step the marked games, and observe all games for all players.

    `codes` has each port's code for each action. `flags` gets `terminated` and `truncated`.
    """
    joysticks = np.empty(len(codes), np.int32)
    while True:
        row = claim(cursor, 1)
        if row >= len(records):
            return
        if rows[row]:
            for port in range(len(codes)):
                joysticks[port] = codes[port, actions[row, port]]
            step(records[row], handles[row], joysticks, history[row])
        for port in range(len(codes)):
            status = records[row].status[port]
            flags[0, row, port], flags[1, row, port] = status == TERMINATED, status == TRUNCATED
        _observe(lenses, records[row].steps, history[row], frames[row], tags[row], 0, out[row])


@helper
def _observe(
    lenses: Records, steps: int, history: Bytes, frames: Bytes, tags: Tags, player: int, out: Bytes
) -> None:
    """Observe through the lens that all seats share, or else through each seat's own."""
    together = len(out) if len(lenses) == 1 else 1
    for row in range(0, len(out), together):
        at, rows = (player + row) % len(lenses), out[row : row + together]
        observe(lenses[at], steps, history, frames[at], tags[at], player + row, rows)
