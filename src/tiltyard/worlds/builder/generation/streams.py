"""The seeds of tasks, drawn from many of NumPy's PCG64 generators in one call."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from tiltyard.core.jit import bare_kernel
from tiltyard.worlds.builder.generation.twister import Seeds

Streams = NDArray[np.uint64]
"""A row for each generator: the low and high words of its state, and then of its increment."""

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


def stream_of(generator: np.random.Generator) -> tuple[int, int, int, int]:
    """Return the row of `Streams` that continues a PCG64 generator."""
    numbers = generator.bit_generator.state["state"]
    state, increment = numbers["state"], numbers["inc"]
    return state % 2**64, state >> 64, increment % 2**64, increment >> 64


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _advance(typing: Any, stream: Any) -> Any:
    """Multiply the state and add the increment, in 128 bits, which Numba has no type for."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wide = ir.IntType(128)
        words = context.make_array(stream)(context, builder, arguments[0]).data
        state = builder.bitcast(words, wide.as_pointer())
        increment = builder.load(builder.gep(state, [ir.IntType(32)(1)]), align=8)
        product = builder.mul(builder.load(state, align=8), wide(_MULTIPLIER))
        builder.store(builder.add(product, increment), state, align=8)

    return numba.void(stream), generate


@bare_kernel
def draw_seeds(streams: Streams, rows: NDArray[np.intp], seeds: Seeds) -> None:
    """Fill `seeds` with what `integers(2**63)` gives for each of the given rows in turn."""
    for index in range(len(rows)):
        stream = streams[rows[index]]
        _advance(stream)
        folded, turn = stream[0] ^ stream[1], stream[1] >> np.uint64(58)
        word = folded >> turn | folded << (np.uint64(64) - turn & np.uint64(63))
        seeds[index] = word >> np.uint64(1)
