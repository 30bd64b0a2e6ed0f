"""The scores of a grid, from the counts that `matching` keeps."""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import clear_array, copy_array, helper, kernel
from tiltyard.worlds.builder.engine.layout import (
    CELLS,
    HEIGHT,
    RECORD,
    ROTATIONS,
    SHIFTS,
    WIDTH,
    Floats,
    Record,
    Records,
)
from tiltyard.worlds.builder.engine.matching import (
    LAST,
    UNMOVED,
    alignment_index,
    begin_matching,
    f1_of,
    layer_differs,
    rotate,
    set_cell,
)

_EPSILON_2022 = 1e-10


@helper
def _recount(episode: Record, scratch: Record) -> None:
    """Count the edits of an episode's grid in another record, under the default rules."""
    scratch.legacy = False
    copy_array(episode.start, scratch.start)
    copy_array(episode.start, scratch.grid)
    copy_array(episode.target, scratch.target)
    begin_matching(scratch)
    for layer in range(HEIGHT):
        if layer_differs(episode.start.ravel(), episode.grid.ravel(), layer):
            for cell in range(WIDTH * WIDTH):  # LLVM would unroll nested loops, for seconds.
                row, column = divmod(cell, WIDTH)
                colour = episode.grid[layer, row, column]
                if colour != episode.start[layer, row, column]:
                    set_cell(scratch, layer, row, column, colour + 0)


@kernel
def score_records(records: Records, rows: NDArray[np.intp], scores: Floats) -> None:
    """Write the fields of `Score` into the column of each of the given records.

    A record under the 2022 rules is counted anew, and so needs only its three grids.
    """
    scratch = np.empty(2, RECORD)
    for row in rows:
        episode: Record = records[row]
        if episode.legacy:
            _recount(episode, scratch[0])
            episode = scratch[0]
        matched, wanted, built = episode.best_match, episode.wanted, episode.built
        scores[0, row] = f1 = f1_of(matched, wanted, built)
        scores[1, row] = matched / built if built else f1
        scores[2, row] = matched / wanted if wanted else f1
        scores[3, row] = f1_of(episode.matches[UNMOVED], wanted, built)
        scores[4, row] = _f1_2022(episode, scratch[1].matches) if built else 0.0


@helper
def _f1_2022(episode: Record, counts: NDArray[np.int16]) -> float:
    """Return the competition's figure, from a record under the default rules."""
    rotation, shifts = divmod(_alignment_2022(episode, counts), SHIFTS * SHIFTS)
    down, across = shifts // SHIFTS - LAST, shifts % SHIFTS - LAST
    matched = wanted = 0
    for index in range(episode.wanted):
        layer, row, column, code = _edit_2022(episode, index)
        if code != 0:
            for _ in range(rotation):
                row, column = rotate(row, column)
            cell = layer, row - down, column - across
            matched += episode.grid[cell] - episode.start[cell] == code
            wanted += 1
    if not matched:
        return 0.0
    start, grid, built = episode.start.ravel(), episode.grid.ravel(), 0
    for index in range(CELLS):
        built += start[index] != grid[index]
    of_wanted, of_built = matched / (wanted + _EPSILON_2022), matched / (built + _EPSILON_2022)
    return 2 * of_wanted * of_built / (of_wanted + of_built + _EPSILON_2022)


@helper
def _edit_2022(episode: Record, index: int) -> tuple[int, int, int, int]:
    """Return a wanted edit with its code of 2022. The first of a recolouring's two has none."""
    edit = episode.edits[index]
    cell = edit[0] + 0, edit[1] + 0, edit[2] + 0
    is_first_of_two = edit[3] < 0 and episode.target[cell] != 0
    code = 0 if is_first_of_two else episode.target[cell] - episode.start[cell]
    return cell[0], cell[1], cell[2], code


@helper
def _alignment_2022(episode: Record, counts: NDArray[np.int16]) -> int:
    """Return the first alignment that best matches the whole grid, and not just what changed."""
    clear_array(counts)
    best, most = UNMOVED, 0
    for index in range(episode.wanted):
        layer, row, column, code = _edit_2022(episode, index)
        cells = episode.grid[layer].ravel()
        for cell in range(len(cells) if code > 0 else 0):
            if cells[cell] != code:
                continue
            turned = row, column
            for rotation in range(ROTATIONS):
                down, across = turned[0] - cell // WIDTH, turned[1] - cell % WIDTH
                alignment = alignment_index(episode, rotation, down, across)
                if alignment >= 0:
                    counts[alignment] += 1
                    count = counts[alignment]
                    if count > most or (count == most and alignment < best):
                        best, most = alignment, count
                turned = rotate(turned[0], turned[1])
    return best
