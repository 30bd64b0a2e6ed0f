"""The random numbers of Python's `random.Random(seed)`, for many seeds at once.

Seeding a Mersenne Twister is a chain of 1,247 steps that each wait for the last, and costs more
than a task does. So several twisters are seeded side by side, one in each column of an array.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from tiltyard.core.jit import helper, repeated, subroutine

Seeds = NDArray[np.uint64]
Words = NDArray[np.uint32]

WORDS, _MIDDLE = 624, 397
LANES = 64


def _unkeyed_state() -> Words:
    words = [19650218]
    for index in range(1, WORDS):
        words.append((1812433253 * (words[-1] ^ words[-1] >> 30) + index) % 2**32)
    return np.array(words, np.uint32)


_UNKEYED = _unkeyed_state()


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _mix(typing: Any, row: Any, above: Any, word: Any, factor: Any, key: Any, step: Any) -> Any:
    """Set `row` to `(word ^ (above ^ above >> 30) * factor) + key - step`, in one vector.

    Each argument is a row of `LANES` words, or one number for all lanes.
    """
    kinds, vector = (row, above, word, factor, key, step), ir.VectorType(ir.IntType(32), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(kind: Any, array: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(data, vector.as_pointer())

        def lanes(kind: Any, value: Any) -> Any:
            if isinstance(kind, numba.types.Array):
                return builder.load(address(kind, value), align=4)
            return repeated(builder, context.cast(builder, value, kind, numba.uint32), LANES)

        above, word, factor, key, step = map(lanes, kinds[1:], arguments[1:])
        spread = builder.xor(above, builder.lshr(above, vector([30] * LANES)))
        mixed = builder.xor(word, builder.mul(spread, factor))
        result = builder.sub(builder.add(mixed, key), step)
        builder.store(result, address(row, arguments[0]), align=4)

    return numba.void(*kinds), generate


@subroutine
def seed_twisters(seeds: Seeds, states: Words, keys: Words) -> None:
    """Fill a column of `states`, of the shape (WORDS, LANES), for each seed.

    `keys`, of the shape (2, LANES), is room to work in.
    """
    for lane in range(len(seeds)):
        low, high = np.uint32(seeds[lane]), np.uint32(seeds[lane] >> np.uint64(32))
        keys[1, lane], keys[0, lane] = low, high + 1 if high else low
    states[0, :] = _UNKEYED[0]
    for index in range(1, WORDS):
        _mix(states[index], states[index - 1], _UNKEYED[index], 1664525, keys[index % 2], 0)
    _mix(states[1], states[-1], states[1], 1664525, keys[0], 0)
    for index in range(2, WORDS):
        _mix(states[index], states[index - 1], states[index], 1566083941, 0, index)
    _mix(states[1], states[-1], states[1], 1566083941, 0, 1)
    states[0, :] = 0x80000000


@helper
def _next_word(states: Words, lane: int, index: int) -> int:
    """Renew one word of the state, where Python renews all at once, and return it tempered."""
    here, column = np.uintp(index), np.uintp(lane)
    after = np.uintp(index + 1 if index + 1 < WORDS else 0)
    middle = np.uintp(index + _MIDDLE if index + _MIDDLE < WORDS else index + _MIDDLE - WORDS)
    joined = states[here, column] & 0x80000000 | states[after, column] & 0x7FFFFFFF
    word: int = states[middle, column] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF
    states[here, column] = word
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


@helper
def uniform(states: Words, lane: int, index: int) -> tuple[float, int]:
    """Return what `random()` does, and the index for the next call. The first index is 0."""
    high, low = _next_word(states, lane, index) >> 5, _next_word(states, lane, index + 1) >> 6
    return (high << 26 | low) / 2.0**53, index + 2 if index + 2 < WORDS else 0
