"""Turns a game's history into observations: the stack of pictures or of RAM, and the marker.

Each step's picture is drawn when first needed, and kept in `frames` with its step in `tags`.
"""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import copy_array, helper, kernel
from tiltyard.worlds.atari.engine.drawing import SCRATCH, draw
from tiltyard.worlds.atari.engine.history import parts_of
from tiltyard.worlds.atari.engine.layout import Bytes, Lens

Tags = NDArray[np.int64]
NOT_DRAWN = np.iinfo(np.int64).min


@kernel
def observe(
    lens: Lens, steps: int, history: Bytes, frames: Bytes, tags: Tags, first_player: int, out: Bytes
) -> None:
    """Write the flat observations of consecutive players into the rows of `out`."""
    screen, area = parts_of(history[steps % len(history)])[1], lens.height * lens.width
    is_plain = not (lens.max_pool or lens.channels_first or lens.is_mirrored)
    if is_plain and lens.colours == 3 and out.shape[1] == 3 * area == 3 * len(screen):
        _to_rgb(screen, lens.palette, out[0])
        _repeat_first(out)
        return
    # Before there are enough steps, the first picture fills the stack.
    order = np.empty(lens.frame_stack, np.int64)
    for position in range(lens.frame_stack):
        step = max(steps - (lens.frame_stack - 1 - position), 0)
        order[position] = step % len(frames)
        if tags[order[position]] != step:
            _make_frame(lens, step, history, frames, tags)
    if lens.frame_stack == 4 and out.shape[1] == 4 * area and not lens.channels_first:
        _interleave_four(frames, order, out[0])
        _repeat_first(out)
    else:
        _stack(lens, frames, order, first_player, out)


@helper
def _make_frame(lens: Lens, step: int, history: Bytes, frames: Bytes, tags: Tags) -> None:
    """Draw a step, if possible over the picture of the step that had its slot before."""
    slot, at, earlier = history[step % len(history)], step % len(frames), step - len(history)
    if lens.is_ram:
        copy_array(parts_of(slot)[2], frames[at])
    else:
        has_earlier = tags[earlier % len(frames)] == earlier
        if has_earlier and earlier % len(frames) != at:
            copy_array(frames[earlier % len(frames)], frames[at])
        draw(lens, slot, frames[at], has_earlier, np.zeros(SCRATCH, np.int32))
    tags[at] = step


@kernel
def _stack(lens: Lens, frames: Bytes, order: Tags, first_player: int, out: Bytes) -> None:
    size, marker_area = frames.shape[1], 1 if lens.is_ram else lens.height * lens.width
    channels = lens.colours * lens.frame_stack + lens.marker_size
    is_planar = lens.channels_first or channels == 1
    planes = out[0] if is_planar else np.empty(out.shape[1], np.uint8)
    for position in range(lens.frame_stack):
        copy_array(frames[order[position]], planes[position * size :])
    for row in range(len(out) - 1, -1, -1):
        for player in range(lens.marker_size):
            start = lens.frame_stack * size + player * marker_area
            planes[start : start + marker_area] = 255 if player == first_player + row else 0
        if not is_planar and (lens.marker_size or row == len(out) - 1):
            _interleave(planes, out[row], channels)
        elif row or not is_planar:
            copy_array(planes if is_planar else out[-1], out[row])


@helper
def _repeat_first(out: Bytes) -> None:
    for row in range(1, len(out)):
        copy_array(out[0], out[row])


@helper
def _to_rgb(screen: Bytes, palette: Bytes, out: Bytes) -> None:
    """Look up a screen in one pass, where eight pixels become three words."""
    words, out_words = screen.view(np.uint64), out.view(np.uint64)
    last = first = second = third = ~words[0]
    for index in range(len(words)):
        if words[index] != last:
            last = words[index]
            for pixel in range(8 * index, 8 * index + 8):
                for colour in range(3):
                    out[np.uintp(3 * pixel + colour)] = palette[colour, screen[np.uintp(pixel)]]
            first, second, third = (
                out_words[3 * index],
                out_words[3 * index + 1],
                out_words[3 * index + 2],
            )
        out_words[3 * index], out_words[3 * index + 1], out_words[3 * index + 2] = (
            first,
            second,
            third,
        )


@helper
def _interleave_four(frames: Bytes, order: Tags, out: Bytes) -> None:
    """Stack four grey pictures, of which each pixel makes one word."""
    words = out.view(np.uint32)
    a, b, c, d = frames[order[0]], frames[order[1]], frames[order[2]], frames[order[3]]
    for pixel in range(len(words)):
        words[pixel] = a[pixel] | b[pixel] << 8 | c[pixel] << 16 | d[pixel] << 24


@kernel
def _interleave(planes: Bytes, out: Bytes, channels: int) -> None:
    # The compiler does better with a constant stride.
    if channels == 3:
        _interleave_by(planes, out, 3)
    elif channels == 6:
        _interleave_by(planes, out, 6)
    else:
        _interleave_by(planes, out, channels)


@helper
def _interleave_by(planes: Bytes, out: Bytes, channels: int) -> None:
    area = len(planes) // channels
    for pixel in range(area):
        for channel in range(channels):
            out[np.uintp(pixel * channels + channel)] = planes[np.uintp(channel * area + pixel)]
