"""The start of an episode, and one step of it."""

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import (
    Cursor,
    bare_kernel,
    claim,
    copy_array,
    helper,
    kernel,
    prefetch,
    subroutine,
)
from tiltyard.worlds.builder.engine.layout import (
    BACK,
    BOTTOM,
    BREAK,
    CELLS,
    COLOUR,
    END,
    FULL_STOCK,
    LIFT,
    NUM_COLOURS,
    PITCH,
    PLACE,
    RADIUS,
    RECORD,
    RIGHT,
    YAW,
    Floats,
    Grid,
    Record,
    Records,
)
from tiltyard.worlds.builder.engine.matching import begin_matching, f1_of, set_cell
from tiltyard.worlds.builder.engine.physics import (
    JUMP_SPEED,
    aim,
    body_blocks,
    heading,
    in_zone,
    is_solid,
    move,
)
from tiltyard.worlds.builder.engine.readings import Copies, copy_row

Mask = NDArray[np.bool_]

_ROWS_PER_CLAIM = 64
# Most steps touch a record only up to the end of its grid.
_BYTES_OF_A_STEP = dict(RECORD.fields or {})["start"][1]


@kernel
def restart(
    records: Records, rows: NDArray[np.intp], grids: Grid, places: NDArray[np.intp]
) -> None:
    """Begin an episode in record `rows[i]`, with the start and target in `grids[places[i]]`."""
    for index in range(len(rows)):
        episode: Record = records[rows[index]]
        task = grids[places[index]]
        copy_array(task[0], episode.grid)
        copy_array(task[0], episode.start)
        copy_array(task[1], episode.target)
        _begin(episode)


@helper
def _begin(episode: Record) -> None:
    start = episode.start
    cells = start.ravel()
    for colour in range(NUM_COLOURS):
        standing = np.int16(0)  # Narrow numbers are counted many at a time.
        for cell in range(CELLS):
            standing = np.int16(standing + (cells[cell] == np.int8(colour + 1)))
        stock = FULL_STOCK - int(standing)
        episode.inventory[colour] = stock if episode.legacy else max(stock, 0)
    begin_matching(episode)
    episode.matched = episode.steps = episode.steps_taken = 0
    episode.f1 = f1_of(0, episode.wanted, 0)
    episode.f1_change = episode.right_placements = episode.wrong_placements = 0.0
    episode.complete = episode.terminated = episode.truncated = episode.resting = False

    height = 0
    while not episode.legacy and (
        is_solid(start, 0, height, 0) or is_solid(start, 0, height - 1, 0)
    ):
        height += 1
    episode.x, episode.y, episode.z = 0.0, height, 0.0
    episode.yaw = episode.pitch = episode.rise = 0.0
    episode.substeps, episode.colour = 2, 1
    _show_pose(episode)
    if episode.legacy:
        episode.compass[0] = 0


@bare_kernel
def step_rows(
    records: Records,
    controls: Floats,
    choices: NDArray[np.int64],
    rows: Mask,
    ends: Mask,
    copies: Copies,
    cursor: Cursor,
) -> None:
    """Advance each marked record, and copy from all while they are in the processor's cache.

    Record i takes the controls in row `choices[i]`. The two rows of `ends` get `terminated` and
    `truncated`, and `copies` is as for `copy_fields`.
    """
    while True:
        first = claim(cursor, _ROWS_PER_CLAIM)
        if first >= len(records):
            return
        for index in range(first, min(first + _ROWS_PER_CLAIM, len(records))):
            episode: Record = records[index]
            if index + 1 < len(records):
                prefetch(records[index + 1], _BYTES_OF_A_STEP)
            if rows[index]:
                _act(episode, controls[choices[index]])
            ends[0, index], ends[1, index] = episode.terminated, episode.truncated
            copy_row(episode, copies, index)


@bare_kernel
def step_first(records: Records, controls: Floats) -> tuple[bool, bool]:
    """Advance the first record, and return `terminated` and `truncated`."""
    episode: Record = records[0]
    _act(episode, controls)
    return episode.terminated, episode.truncated


@bare_kernel
def _act(episode: Record, controls: Floats) -> None:
    """Take `frame_skip` steps, or fewer if the episode ends, and sum their progress."""
    f1_before, steps_before = episode.f1, episode.steps
    episode.right_placements = episode.wrong_placements = 0.0
    for _ in range(episode.frame_skip):
        _step(episode, controls)
        if episode.terminated or episode.truncated:
            break
    episode.f1_change, episode.steps_taken = episode.f1 - f1_before, episode.steps - steps_before
    _show_pose(episode)


@helper
def _step(episode: Record, controls: Floats) -> None:
    if controls[LIFT] != 0 and episode.rise == 0:
        episode.rise = JUMP_SPEED * controls[LIFT]
    breaks, places = controls[BREAK] != 0, controls[PLACE] != 0
    if controls[COLOUR] != 0:
        episode.colour = int(controls[COLOUR])
        if episode.select_and_place:
            breaks, places = False, True
    episode.yaw += controls[YAW]
    episode.pitch = min(max(episode.pitch + controls[PITCH], -90.0), 90.0)

    built_before = episode.built
    if breaks != places:
        _click(episode, places)

    _move(episode, controls[BACK], controls[RIGHT])
    if episode.yaw > 360:
        episode.yaw -= 360
    elif episode.yaw < 0:
        episode.yaw += 360

    _note_progress(episode, built_before)
    episode.complete = episode.matched == episode.wanted and (episode.legacy or episode.f1 == 1)
    episode.steps += 1
    episode.terminated = episode.complete or controls[END] != 0
    episode.truncated = episode.steps >= episode.max_steps and not episode.terminated


@helper
def _move(episode: Record, back: float, right: float) -> None:
    stands_still = back == 0 and right == 0
    if stands_still and episode.resting and episode.rise == 0:
        return
    eye, rise, substeps = (episode.x, episode.y, episode.z), episode.rise, episode.substeps
    direction = heading(back, right, episode.yaw, episode.pitch, episode.flying)
    moved = move(episode.grid, eye, direction, rise, substeps, episode.flying)
    (episode.x, episode.y, episode.z), episode.rise, episode.substeps = moved
    episode.resting = stands_still and rise == 0 and moved == (eye, rise, substeps)


@subroutine
def _click(episode: Record, places: bool) -> None:
    eye = (episode.x, episode.y, episode.z)
    hit, front = aim(episode.grid, eye, episode.yaw, episode.pitch)
    x, y, z = front if places else hit
    if not in_zone(x, y, z):
        return
    layer, row, column = y - BOTTOM, x + RADIUS, z + RADIUS
    colour = episode.colour if places else episode.grid[layer, row, column]
    if places and (episode.inventory[colour - 1] <= 0 or body_blocks(eye, front)):
        return
    episode.inventory[colour - 1] += -1 if places else 1
    episode.resting = False
    set_cell(episode, layer, row, column, colour if places else 0)


@helper
def _note_progress(episode: Record, built_before: int) -> None:
    # Under the 2022 rules a recolouring leaves `built` as it was, and so goes unnoticed.
    if episode.built == built_before:
        return
    gain, episode.matched = episode.best_match - episode.matched, episode.best_match
    episode.f1 = f1_of(episode.matched, episode.wanted, episode.built)
    episode.right_placements += gain
    episode.wrong_placements += 0 if gain else episode.built - built_before


@helper
def _show_pose(episode: Record) -> None:
    episode.compass[0] = episode.yaw - 180
    pose = episode.pose
    pose[0], pose[1], pose[2] = episode.x, episode.y, episode.z
    pose[3], pose[4] = episode.pitch, episode.yaw
