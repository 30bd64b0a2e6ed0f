"""A game's history, which has one slot for each of its last few steps, used in turn.

A slot holds the screens of that step's last two frames, as palette indices, and its RAM. For each
row of the screen it also has a bit for each word of eight pixels, set if the step changed that word
in the slot. Little of a screen changes, so `pictures` draws only those words again.
"""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import bare_kernel, helper
from tiltyard.worlds.atari.engine.layout import RAM_SIZE, SCREEN_WIDTH, Bytes

Changes = NDArray[np.uint32]

WORDS_PER_ROW = SCREEN_WIDTH // 8
_BYTES_PER_ROW = 2 * SCREEN_WIDTH + 4


def slot_size(height: int) -> int:
    """Return the bytes of a slot, for a screen of that height."""
    return height * _BYTES_PER_ROW + RAM_SIZE


@helper
def parts_of(slot: Bytes) -> tuple[Bytes, Bytes, Bytes, Changes]:
    """Return the screen before the last, the last screen, the RAM and the changes."""
    size = (len(slot) - RAM_SIZE) // _BYTES_PER_ROW * SCREEN_WIDTH
    end = 2 * size + RAM_SIZE
    return slot[:size], slot[size : 2 * size], slot[2 * size : end], slot[end:].view(np.uint32)


@bare_kernel
def overwrite(screen: Bytes, kept: Bytes, changes: Changes) -> None:
    """Copy a screen over one of a slot, and mark the words that differ."""
    new, old = screen.view(np.uint64), kept.view(np.uint64)
    for row in range(len(changes)):
        start, difference = row * WORDS_PER_ROW, np.uint64(0)
        for word in range(WORDS_PER_ROW):
            difference |= new[np.uintp(start + word)] ^ old[np.uintp(start + word)]
        if difference:
            changed = 0
            for word in range(WORDS_PER_ROW):
                changed |= (new[np.uintp(start + word)] != old[np.uintp(start + word)]) << word
            for word in range(WORDS_PER_ROW):
                old[np.uintp(start + word)] = new[np.uintp(start + word)]
            changes[row] |= changed
