"""Counts how many of the edits made match those wanted, under every rotation and shift.

An edit is a cell with a code: +c adds a block of colour c, and -c removes one. Recolouring a
cell is two edits. The 2022 rules have one code for it, the new colour minus the old.

The counts are updated as blocks change, at a cost that grows with the wanted edits in one layer.
"""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper, kernel
from tiltyard.worlds.builder.engine.layout import (
    HEIGHT,
    ROTATIONS,
    SHIFTS,
    WIDTH,
    Floats,
    Grid,
    Record,
    Records,
)

_LAST = WIDTH - 1
UNMOVED = _LAST * SHIFTS + _LAST
_EPSILON_2022 = 1e-10


@helper
def _codes(start: int, now: int, legacy: bool) -> tuple[int, int]:
    """Return the codes of a cell's edits, with 0 for none."""
    if legacy or start == now:
        return now - start, 0
    return -start, now + 0


@helper
def _rotate(row: int, column: int) -> tuple[int, int]:
    return column, _LAST - row


@helper
def _layer_differs(first: Grid, second: Grid, layer: int) -> bool:
    """Compare without branches, so that the many layers with no edit cost little."""
    ones, others, difference = first[layer].reshape(-1), second[layer].reshape(-1), False
    for cell in range(WIDTH * WIDTH):
        difference |= ones[cell] != others[cell]
    return difference


@kernel
def begin_matching(episode: Record) -> None:
    """List the edits from `start` to `target`, and count none as made."""
    count = 0
    low_row, high_row, low_column, high_column = _LAST, 0, _LAST, 0
    for layer in range(HEIGHT):
        episode.layer_starts[layer] = count
        if not _layer_differs(episode.start, episode.target, layer):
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
        limits[0], limits[1] = high_row - _LAST, low_row
        limits[2], limits[3] = high_column - _LAST, low_column
        low_row, high_column, high_row, low_column = _rotate(low_row, low_column) + _rotate(
            high_row, high_column
        )
    _forget_edits(episode)


@helper
def _forget_edits(episode: Record) -> None:
    episode.matches[:] = 0
    episode.built = episode.best_match = 0


@kernel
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
            limits = episode.shift_limits[rotation]
            down, across = wanted_row - row, wanted_column - column
            if limits[0] <= down <= limits[1] and limits[2] <= across <= limits[3]:
                alignment = (rotation * SHIFTS + down + _LAST) * SHIFTS + across + _LAST
                best_has_fallen |= change < 0 and episode.matches[alignment] == episode.best_match
                episode.matches[alignment] += change
                episode.best_match = max(episode.best_match, episode.matches[alignment])
            wanted_row, wanted_column = _rotate(wanted_row, wanted_column)
    if best_has_fallen:
        episode.best_match = episode.matches[_best_alignment(episode)]


@helper
def _best_alignment(episode: Record) -> int:
    """Return the first alignment with the most matches, or the unmoved one if none has any."""
    best, most = UNMOVED, 0
    for alignment in range(len(episode.matches)):
        if episode.matches[alignment] > most:
            best, most = alignment, episode.matches[alignment]
    return best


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


@kernel
def _tally_grid(episode: Record, relative_to_start: np.bool_) -> None:
    _forget_edits(episode)
    for layer in range(HEIGHT):
        if relative_to_start and not _layer_differs(episode.start, episode.grid, layer):
            continue
        for row in range(WIDTH):
            for column in range(WIDTH):
                start = episode.start[layer, row, column] if relative_to_start else 0
                if episode.grid[layer, row, column] != start:
                    for code in _codes(start, episode.grid[layer, row, column], episode.legacy):
                        _tally(episode, layer, row, column, code, 1)


@kernel
def score_records(
    records: Records, rows: NDArray[np.intp], scratch: Records, scores: Floats
) -> None:
    """Write the fields of `Score` for the three grids of each of the given records."""
    for index in range(len(rows)):
        scratch[0] = records[rows[index]]
        episode, score = scratch[0], scores[index]
        episode.legacy = False
        begin_matching(episode)
        _tally_grid(episode, np.bool_(True))
        matched, wanted, built = episode.best_match, episode.wanted, episode.built
        score[0] = f1_of(matched, wanted, built)
        score[1] = matched / built if built else score[0]
        score[2] = matched / wanted if wanted else score[0]
        score[3] = f1_of(episode.matches[UNMOVED], wanted, built)

        # The competition chose its alignment on the whole final grid, not on what had changed.
        episode.legacy = True
        begin_matching(episode)
        _tally_grid(episode, np.bool_(False))
        alignment = _best_alignment(episode)
        _tally_grid(episode, np.bool_(True))
        of_wanted = episode.matches[alignment] / (episode.wanted + _EPSILON_2022)
        of_built = episode.matches[alignment] / (episode.built + _EPSILON_2022)
        score[4] = 2 * of_wanted * of_built / (of_wanted + of_built + _EPSILON_2022)
