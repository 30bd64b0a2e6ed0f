"""Turns a game's history into observations: max of two frames, grey, resize, stack and marker.

Each step's picture is made once, when first needed, and kept in `frames` with its step in `tags`.
Atari's pictures are mostly flat, so most of the work is skipped where pixels or rows repeat.
"""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.atari.engine.layout import SCREEN_WIDTH, Bytes, Ints, Lens
from tiltyard.worlds.atari.engine.stepping import copy, parts_of

Tags = NDArray[np.int64]


@kernel
def observe(
    lens: Lens, steps: int, history: Bytes, frames: Bytes, tags: Tags, first_player: int, out: Bytes
) -> None:
    """Write the flat observations of consecutive players into the rows of `out`."""
    area = lens.height * lens.width
    screen = parts_of(history[steps % len(history)])[1]
    is_raw = area == len(screen) and not (lens.max_pool or lens.channels_first)
    if is_raw and lens.colours == 3 and out.shape[1] == 3 * area:
        _to_rgb(screen, lens.palette, out[0])
        for row in range(1, len(out)):
            copy(out[0], out[row])
        return
    size = lens.colours * area
    marker_area = 1 if lens.is_ram else area
    channels = lens.colours * lens.frame_stack + lens.marker_size
    is_planar = lens.channels_first or channels == 1
    planes = out[0] if is_planar else np.empty(out.shape[1], np.uint8)
    for position in range(lens.frame_stack):
        # Before there are enough steps, the first picture fills the stack.
        step = max(steps - (lens.frame_stack - 1 - position), 0)
        frame = frames[step % len(frames)]
        if tags[step % len(frames)] != step:
            tags[step % len(frames)] = step
            _make_frame(lens, history[step % len(history)], frame)
        copy(frame, planes[position * size :])
    for row in range(len(out) - 1, -1, -1):
        for player in range(lens.marker_size):
            start = lens.frame_stack * size + player * marker_area
            planes[start : start + marker_area] = 255 if player == first_player + row else 0
        if not is_planar and (lens.marker_size or row == len(out) - 1):
            _interleave(planes, out[row], channels)
        elif row or not is_planar:
            copy(planes if is_planar else out[-1], out[row])


@kernel
def _make_frame(lens: Lens, slot: Bytes, frame: Bytes) -> None:
    previous, screen, ram = parts_of(slot)
    if lens.is_ram:
        copy(ram, frame)
        return
    area = lens.height * lens.width
    for colour in range(lens.colours):
        plane = frame[colour * area : (colour + 1) * area]
        full = plane if area == len(screen) else np.empty(len(screen), np.uint8)
        _brighter(previous if lens.max_pool else screen, screen, lens.palette[colour], full)
        if area != len(screen):
            _shrink(full, plane, lens.height, lens.width)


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
def _brighter(first: Bytes, second: Bytes, brightness: Bytes, out: Bytes) -> None:
    """Look up both screens' pixels, eight at a time, and keep the brighter of each pair."""
    first_words, second_words = first.view(np.uint64), second.view(np.uint64)
    out_words = out.view(np.uint64)
    last_first, last_second, result = ~first_words[0], second_words[0], np.uint64(0)
    for index in range(len(out_words)):
        if first_words[index] != last_first or second_words[index] != last_second:
            last_first, last_second, result = first_words[index], second_words[index], np.uint64(0)
            for byte in range(8):
                shift = np.uint64(8 * byte)
                one = brightness[last_first >> shift & np.uint64(255)]
                other = brightness[last_second >> shift & np.uint64(255)]
                result |= np.uint64(max(one, other)) << shift
        out_words[index] = result


@helper
def _overlap(source: int, target: int, sources: int, targets: int) -> int:
    """Return how much of a source pixel lies under a target pixel, in units of 1 / targets."""
    end = min((source + 1) * targets, (target + 1) * sources)
    return max(end - max(source * targets, target * sources), 0)


@helper
def _column_weights(width: int) -> tuple[Ints, Ints]:
    """Return, for the left edge of each target column, its source pixel and the share before it."""
    edges = np.arange(width + 1).astype(np.int32) * np.int32(SCREEN_WIDTH)
    return (edges // width).astype(np.int32), (edges % width).astype(np.int32)


@kernel
def _shrink(full: Bytes, out: Bytes, height: int, width: int) -> None:
    """Give each pixel the rounded mean of the area that it covers, exactly."""
    full_height = len(full) // SCREEN_WIDTH
    pixels, shares = _column_weights(width)
    line, last_line = np.zeros(SCREEN_WIDTH + 1, np.int32), np.full(SCREEN_WIDTH, -1, np.int32)
    running = np.zeros(SCREEN_WIDTH + 1, np.int32)
    half, scale = len(full) // 2 + 0.5, 1 / len(full)
    for y in range(height):
        line[:] = 0
        for row in range(y * full_height // height, -(-(y + 1) * full_height // height)):
            weight = np.int32(_overlap(row, y, full_height, height))
            source = full[row * SCREEN_WIDTH :]
            for x in range(SCREEN_WIDTH):
                line[x] += weight * np.int32(source[x])
        changed = np.int32(0)
        for x in range(SCREEN_WIDTH):
            changed |= line[x] ^ last_line[x]
            last_line[x] = line[x]
        target = out[y * width : (y + 1) * width]
        if not changed:
            copy(out[(y - 1) * width : y * width], target)
            continue
        total = 0
        for x in range(SCREEN_WIDTH):
            total += line[x]
            running[x + 1] = total
        before = 0
        for x in range(width):
            pixel = np.uintp(pixels[x + 1])
            upto = running[pixel] * width + line[pixel] * shares[x + 1]
            target[x] = np.uint8((upto - before + half) * scale)
            before = upto


@kernel
def _interleave(planes: Bytes, out: Bytes, channels: int) -> None:
    # The compiler does better with a constant stride, and far better with whole words.
    if channels == 3:
        _interleave_by(planes, out, 3)
    elif channels == 4:
        words = out.view(np.uint32)
        a, b, c, d = planes.reshape(4, len(words))
        for pixel in range(len(words)):
            words[pixel] = a[pixel] | b[pixel] << 8 | c[pixel] << 16 | d[pixel] << 24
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
