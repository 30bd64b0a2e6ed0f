"""Counts how many of the edits made match those wanted, under every rotation and shift.

An edit is a cell with a code: +c adds a block of colour c, and -c removes one. Recolouring a
cell is two edits. The 2022 rules have one code for it, the new colour minus the old.

The counts are updated as blocks change, at a cost that grows with the wanted edits in one layer.
"""

import numpy as np

from tiltyard.core.jit import clear_array, helper, kernel, subroutine
from tiltyard.worlds.builder.engine.layout import (
    HEIGHT,
    ROTATIONS,
    SHIFTS,
    WIDTH,
    Grid,
    Record,
)

LAST = WIDTH - 1
UNMOVED = LAST * SHIFTS + LAST


@helper
def _codes(start: int, now: int, legacy: bool) -> tuple[int, int]:
    """Return the codes of a cell's edits, with 0 for none."""
    if legacy or start == now:
        return now - start, 0
    return -start, now + 0


@helper
def rotate(row: int, column: int) -> tuple[int, int]:
    """Return where a quarter turn takes a cell."""
    return column, LAST - row


@helper
def layer_differs(first: Grid, second: Grid, layer: int) -> bool:
    """Compare two raveled grids without branches, so that layers with no edit cost little."""
    start, difference = np.uintp(layer * WIDTH * WIDTH), False
    for cell in range(np.uintp(WIDTH * WIDTH)):
        difference |= first[start + cell] != second[start + cell]
    return difference


@kernel
def begin_matching(episode: Record) -> None:
    """List the edits from `start` to `target`, and count none as made."""
    count, starts, targets = 0, episode.start.ravel(), episode.target.ravel()
    low_row, high_row, low_column, high_column = LAST, 0, LAST, 0
    for layer in range(HEIGHT):
        episode.layer_starts[layer] = count
        if not layer_differs(starts, targets, layer):
            continue
        for row in range(WIDTH):
            for column in range(WIDTH):
                start, target = (
                    episode.start[layer, row, column],
                    episode.target[layer, row, column],
                )
                if start == target:
                    continue
                low_row, high_row = min(low_row, row), max(high_row, row)
                low_column, high_column = min(low_column, column), max(high_column, column)
                for code in _codes(start, target, episode.legacy):
                    if code != 0:
                        edit = episode.edits[count]
                        edit[0], edit[1], edit[2], edit[3] = layer, row, column, code
                        count += 1
    episode.layer_starts[HEIGHT] = episode.wanted = count
    for limits in episode.shift_limits:
        limits[0], limits[1] = high_row - LAST, low_row
        limits[2], limits[3] = high_column - LAST, low_column
        low_row, high_column, high_row, low_column = rotate(low_row, low_column) + rotate(
            high_row, high_column
        )
    clear_array(episode.matches)
    episode.built = episode.best_match = 0


@subroutine
def _tally(episode: Record, layer: int, row: int, column: int, code: int, change: int) -> None:
    """Count an edit as made (+1) or undone (-1)."""
    if code == 0:
        return
    episode.built += change
    best_has_fallen = False
    for index in range(episode.layer_starts[layer], episode.layer_starts[layer + 1]):
        if episode.edits[index, 3] != code:
            continue
        wanted_row, wanted_column = episode.edits[index, 1] + 0, episode.edits[index, 2] + 0
        for rotation in range(ROTATIONS):
            alignment = alignment_index(episode, rotation, wanted_row - row, wanted_column - column)
            if alignment >= 0:
                best_has_fallen |= change < 0 and episode.matches[alignment] == episode.best_match
                episode.matches[alignment] += change
                episode.best_match = max(episode.best_match, episode.matches[alignment])
            wanted_row, wanted_column = rotate(wanted_row, wanted_column)
    if best_has_fallen:
        best = np.int16(0)
        for alignment in range(len(episode.matches)):
            best = max(best, episode.matches[alignment])
        episode.best_match = int(best)


@helper
def alignment_index(episode: Record, rotation: int, down: int, across: int) -> int:
    """Return the index of a rotation and shift, or -1 if it moves a wanted edit off the zone."""
    limits = episode.shift_limits[rotation]
    if limits[0] <= down <= limits[1] and limits[2] <= across <= limits[3]:
        return (rotation * SHIFTS + down + LAST) * SHIFTS + across + LAST
    return -1


@kernel
def set_cell(episode: Record, layer: int, row: int, column: int, colour: int) -> None:
    """Change a cell of the grid, and the counts with it."""
    start = episode.start[layer, row, column]
    old = _codes(start, episode.grid[layer, row, column], episode.legacy)
    new = _codes(start, colour, episode.legacy)
    episode.grid[layer, row, column] = colour
    for before, after in zip(old, new):  # noqa: B905 (Numba's zip has no `strict`)
        if before != after:
            _tally(episode, layer, row, column, before, -1)
            _tally(episode, layer, row, column, after, 1)


@helper
def f1_of(matched: int, wanted: int, built: int) -> float:
    """Return the harmonic mean of precision and recall. Nothing wanted and nothing done is 1."""
    return 2 * matched / (wanted + built) if wanted + built else 1.0
