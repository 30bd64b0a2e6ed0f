"""Draws the picture of one step: the brighter of two frames, in grey or colour, at any size.

Each pixel is the rounded mean of the area of the screen that it covers, exactly.
"""

import numpy as np

from tiltyard.core.jit import bare_kernel, helper
from tiltyard.worlds.atari.engine.history import WORDS_PER_ROW, parts_of
from tiltyard.worlds.atari.engine.layout import SCREEN_WIDTH, Bytes, Ints, Lens

SCRATCH = 2, SCREEN_WIDTH + 1

_ALL_WORDS = 2**WORDS_PER_ROW - 1


@bare_kernel
def draw(lens: Lens, slot: Bytes, frame: Bytes, changes_only: bool, scratch: Ints) -> None:
    """Draw a slot into a frame's planes.

    Args:
        lens: How to draw.
        slot: Of the history.
        frame: Flat, colour by colour.
        changes_only: The frame has the picture of what the slot held before.
        scratch: Of the shape `SCRATCH`.
    """
    previous, screen, _, changes = parts_of(slot)
    other, top = previous if lens.max_pool else screen, 0
    for y in range(lens.height):
        next_top, rest = divmod(np.uint32((y + 1) * len(changes)), np.uint32(lens.height))
        rows, changed = (top, int(next_top) + int(rest > 0)), 0 if changes_only else _ALL_WORDS
        for row in range(*rows):
            changed |= changes[np.uintp(row)]
        top, end = int(next_top), 0
        while changed >> end:
            start = end
            while not changed >> start & 1:
                start += 1
            end = start
            while changed >> end & 1:
                end += 1
            span = start * lens.width // WORDS_PER_ROW, -(-end * lens.width // WORDS_PER_ROW)
            for colour in range(lens.colours):
                _sum_rows(lens, screen, other, colour, y, rows, span, scratch[0])
                _sum_columns(lens, scratch, len(screen), colour, y, span, frame)


@helper
def _sum_rows(
    lens: Lens,
    screen: Bytes,
    other: Bytes,
    colour: int,
    y: int,
    rows: tuple[int, int],
    span: tuple[int, int],
    line: Ints,
) -> None:
    """Add up the screen's rows under a span of row `y`, each weighed by its part in that row."""
    height, brightness = len(screen) // SCREEN_WIDTH, lens.palette[colour]
    left, right = lens.edges[span[0]], min(lens.edges[span[1]] + 1, SCREEN_WIDTH)
    for row in range(*rows):
        weight = min((row + 1) * lens.height, (y + 1) * height) - max(row * lens.height, y * height)
        for x in range(left, right):
            at = np.uintp(row * SCREEN_WIDTH + x)
            part = weight * max(brightness[screen[at]], brightness[other[at]])
            line[np.uintp(x)] = part if row == rows[0] else part + line[np.uintp(x)]


@helper
def _sum_columns(
    lens: Lens, scratch: Ints, area: int, colour: int, y: int, span: tuple[int, int], frame: Bytes
) -> None:
    """Write the means of a span, as differences of the line's running total at its edges."""
    left, right = lens.edges[span[0]], lens.edges[span[1]]
    line, running, total = scratch[0], scratch[1], 0
    for x in range(left, right + 1):
        running[np.uintp(x)] = total
        total += line[np.uintp(x)]
    row = colour * lens.height + lens.rows[y]
    half, scale, before = area // 2 + 0.5, 1 / area, line[left] * lens.shares[span[0]]
    for x in range(*span):
        edge = np.uintp(lens.edges[np.uintp(x + 1)])
        upto = running[edge] * lens.width + line[edge] * lens.shares[np.uintp(x + 1)]
        at = np.uintp(row * lens.width + lens.columns[np.uintp(x)])
        frame[at] = np.uint8((upto - before + half) * scale)
        before = upto
