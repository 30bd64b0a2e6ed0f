"""Steps episodes on MuJoCo, with no Python between the milliseconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import Cursor, claim, helper, kernel
from tiltyard.worlds.trifinger.engine.layout import FIRST_CUBE, FIRST_SPEED, Record, Records
from tiltyard.worlds.trifinger.engine.native import (
    DATA,
    FORCES,
    MODEL,
    QPOS,
    QVEL,
    floats_at,
    mj_step,
)
from tiltyard.worlds.trifinger.engine.rules import (
    MAX_JOINT_SPEED,
    STEP_SECONDS,
    after_physics,
    after_step,
    before_physics,
    before_step,
)
from tiltyard.worlds.trifinger.portable.figures import NUM_JOINTS, Floats

Handles = NDArray[np.uintp]

# Where the cube's pose lies in `qpos`, whose quaternion is wxyz.
CUBE_QPOS = (9, 10, 11, 13, 14, 15, 12)


@kernel
def step_first(
    records: Records, histories: Floats, handles: Handles, commands: Floats, ticks: int
) -> int:
    """Give the first episode each command in turn. Return how many it took before it ended."""
    record = records[0]
    for taken in range(len(commands)):
        if record.time_index == record.episode_length:
            return taken
        _hold(record, histories[0], handles[0], commands[taken], ticks)
    return len(commands)


@kernel
def step_rows(
    records: Records,
    histories: Floats,
    handles: Handles,
    commands: Floats,
    ticks: int,
    rows: NDArray[np.bool_],
    cursor: Cursor,
) -> None:
    """Give each marked episode its own command."""
    while True:
        row = claim(cursor, 1)
        if row >= len(records):
            return
        if rows[row]:
            _hold(records[row], histories[row], handles[row], commands[row], ticks)


@helper
def _hold(record: Record, history: Floats, handles: Any, command: Floats, ticks: int) -> None:
    qpos, qvel = floats_at(handles[QPOS]), floats_at(handles[QVEL])
    forces = floats_at(handles[FORCES])
    before_step(record, command)
    for _ in range(min(ticks, record.episode_length - record.time_index)):
        before_physics(record, history)
        for joint in range(NUM_JOINTS):
            forces[joint] = record.torques[joint]
        mj_step(handles[MODEL], handles[DATA])
        for joint in range(NUM_JOINTS):
            # MuJoCo has no speed cap, so what a joint has moved beyond it is taken back.
            speed = min(max(qvel[joint], -MAX_JOINT_SPEED), MAX_JOINT_SPEED)
            qpos[joint] += (speed - qvel[joint]) * STEP_SECONDS
            qvel[joint] = speed
            record.snapshot[joint], record.snapshot[FIRST_SPEED + joint] = qpos[joint], speed
        for index in range(7):
            record.snapshot[FIRST_CUBE + index] = qpos[CUBE_QPOS[index]]
        after_physics(record, history)
    after_step(record, ticks)
