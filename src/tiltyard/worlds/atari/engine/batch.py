"""The entry points that step and observe games: one of them, or a batch on threads."""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import Cursor, claim, kernel
from tiltyard.worlds.atari.engine.layout import Bytes, Ints, Records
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
    lens: Records,
    frames: Bytes,
    tags: Tags,
    player: int,
    out: Bytes,
) -> None:
    """Observe the first game, for as many players from `player` on as `out` has rows."""
    observe(lens[0], records[0].steps, history[0], frames[0], tags[0], player, out)


@kernel
def step_and_observe(
    records: Records,
    handles: NDArray[np.int64],
    history: Bytes,
    codes: Ints,
    rows: NDArray[np.bool_],
    lens: Records,
    frames: Bytes,
    tags: Tags,
    out: Bytes,
    cursor: Cursor,
) -> None:
    """Step the marked games, and observe all games for all players."""
    while True:
        row = claim(cursor, 1)
        if row >= len(records):
            return
        if rows[row]:
            step(records[row], handles[row], codes[row], history[row])
        observe(lens[0], records[row].steps, history[row], frames[row], tags[row], 0, out[row])
