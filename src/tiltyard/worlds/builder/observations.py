"""What the agent sees under each set of options."""

from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.text import text_space
from tiltyard.worlds.builder.engine.layout import (
    BOTTOM,
    CELLS,
    FULL_STOCK,
    NUM_COLOURS,
    RADIUS,
    RECORD,
    SHAPE,
    TOP,
)
from tiltyard.worlds.builder.engine.readings import COPIED_FIELDS, Copies
from tiltyard.worlds.builder.options import Options
from tiltyard.worlds.builder.task import MAX_DIALOG_CHARACTERS, POSE_HIGH, POSE_LOW

LAST_EDITS = 32
NO_EDIT = (0, 0, 0, -1)


def observed_fields(options: Options) -> dict[str, str]:
    """Return the engine's field for each key of the observation that is a copy of one."""
    fields = {"inventory": "inventory", "compass": "compass"}
    if options.vector_state:
        fields |= {"agentPos": "pose", "grid": "grid"}
    if options.target_in_obs:
        fields["target_grid"] = "target"
    return fields


class FieldCopier:
    """Makes the arrays into which the engine copies the observed fields of a batch.

    Attributes:
        positions: Each key of the observation, and which of the arrays belongs to it.
    """

    def __init__(self, options: Options, count: int) -> None:
        observed = observed_fields(options)
        self.positions = [(key, COPIED_FIELDS.index(field)) for key, field in observed.items()]
        self._unobserved = [np.empty(0, RECORD[field]) for field in COPIED_FIELDS]
        self._kinds = [
            (at, (count, *self._unobserved[at].shape[1:]), self._unobserved[at].dtype)
            for _, at in self.positions
        ]

    def new_arrays(self) -> Copies:
        """Return an array for each of `COPIED_FIELDS`, with no rows unless it is observed."""
        arrays = self._unobserved.copy()
        for position, shape, dtype in self._kinds:
            arrays[position] = np.empty(shape, dtype)
        return tuple(arrays)


def observation_space(options: Options) -> spaces.Dict:
    """Return the observation space that the options ask for."""
    # Breaking a start that has more than a full stock of one colour can yield all of it.
    stock = (FULL_STOCK - CELLS, FULL_STOCK) if options.legacy else (0, CELLS)
    arrays: dict[str, spaces.Space[Any]] = {
        "inventory": spaces.Box(*stock, (NUM_COLOURS,)),
        "compass": spaces.Box(-180, 180, (1,)),
        "agentPos": spaces.Box(np.array(POSE_LOW, np.float32), np.array(POSE_HIGH, np.float32)),
        "grid": spaces.Box(0, NUM_COLOURS, SHAPE, np.int8),
        "target_grid": spaces.Box(0, NUM_COLOURS, SHAPE, np.int8),
    }
    parts = {key: arrays[key] for key in observed_fields(options)}
    parts |= {
        key: text_space(options.text_form, MAX_DIALOG_CHARACTERS)
        for key in ("dialog", "instruction")
    }
    if options.action_space == "blocks":
        low, high = [-RADIUS, BOTTOM, -RADIUS, -1], [RADIUS, TOP, RADIUS, NUM_COLOURS]
        lows, highs = (np.array([row] * LAST_EDITS, np.int8) for row in (low, high))
        parts["last_edits"] = spaces.Box(lows, highs, dtype=np.int8)
        if options.vector_state:
            parts["grid_text"] = text_space(options.text_form, MAX_DIALOG_CHARACTERS)
    if options.render:
        parts["pov"] = spaces.Box(0, 255, options.image_shape, np.uint8)
    return spaces.Dict(parts)
