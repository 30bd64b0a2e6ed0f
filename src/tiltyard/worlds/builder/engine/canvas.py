"""Writes pixels several at a time, in LLVM's portable vectors.

Numba vectorises only long loops, and a block's face is a few pixels wide.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from tiltyard.core.jit import helper, repeated

Canvas = NDArray[np.uint32]
"""A picture's pixels, row after row. Each has red in its lowest byte, then green and blue."""

_RUN = 16
_PIXELS = ir.VectorType(ir.IntType(32), _RUN)


@helper
def new_canvas(width: int, height: int) -> Canvas:
    """Return a canvas, with room for a run of pixels that begins at its last one."""
    return np.empty(width * height + _RUN, np.uint32)


@helper
def paint_span(
    canvas: Canvas, start: int, low: int, high: int, stop: int, fill: int, rim: int
) -> None:
    """Paint from `start` to `stop`: with `fill` from `low` to `high`, and elsewhere with `rim`."""
    while True:
        _paint_run(canvas, start, low, high, stop, fill, rim)
        start += _RUN
        if start >= stop:
            return


@helper
def unpack(canvas: Canvas, channels: NDArray[np.uint8]) -> None:
    """Write the red, green and blue of each pixel in turn."""
    count = len(channels) // 3
    for run in range(count // _RUN):
        _unpack_run(canvas, channels, run * _RUN)
    for pixel in range(count - count % _RUN, count):
        for channel in range(3):
            channels[3 * pixel + channel] = np.uint8(canvas[pixel] >> 8 * channel)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _paint_run(
    typing: Any, canvas: Any, start: Any, low: Any, high: Any, stop: Any, fill: Any, rim: Any
) -> Any:
    """Do as `paint_span` does for the first `_RUN` pixels, without a branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        run = _pointer(context, builder, canvas, arguments[0], arguments[1], _PIXELS)
        numbers = (builder.trunc(each, _PIXELS.element) for each in arguments[1:])
        start, low, high, stop, fill, rim = (repeated(builder, each, _RUN) for each in numbers)
        indices = builder.add(start, _PIXELS(list(range(_RUN))))
        paints = builder.load(run, align=4)
        for limit, paint in ((stop, rim), (high, fill), (low, rim)):
            paints = builder.select(builder.icmp_signed("<", indices, limit), paint, paints)
        builder.store(paints, run, align=4)

    return numba.void(canvas, *[numba.int64] * 6), generate


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _unpack_run(typing: Any, canvas: Any, channels: Any, start: Any) -> Any:
    """Do as `unpack` does for `_RUN` pixels. All of Numba's platforms are little-endian."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, packed = arguments[2], ir.VectorType(ir.IntType(8), 4 * _RUN)
        run = builder.load(_pointer(context, builder, canvas, arguments[0], start, packed), align=4)
        kept = [byte for byte in range(4 * _RUN) if byte % 4 < 3]
        rgb = builder.shuffle_vector(run, run, ir.VectorType(_PIXELS.element, len(kept))(kept))
        offset = builder.mul(start, start.type(3))
        out = _pointer(context, builder, channels, arguments[1], offset, rgb.type)
        builder.store(rgb, out, align=1)

    return numba.void(canvas, channels, numba.int64), generate
