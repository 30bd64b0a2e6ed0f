"""Perceives the grid and the pose from the view."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.worlds.builder.actions import no_op, require_flying
from tiltyard.worlds.builder.controller import Action
from tiltyard.worlds.builder.engine.carving import UNSEEN, carve
from tiltyard.worlds.builder.engine.layout import FULL_STOCK, NUM_COLOURS, SHAPE, Floats, Grid
from tiltyard.worlds.builder.engine.physics import MAX_TURN, aim, in_zone
from tiltyard.worlds.builder.follower.tracking import Tracker
from tiltyard.worlds.builder.grids import grid_index

# A lap follows a square between the zone and the border, where no block can be in the way.
_HALF_SIDE, _TURN = 6.4, 4.0
_STEPS_PER_LAP = round(360 / _TURN)
# The height and pitch of each lap.
_LAPS = ((4.0, -20.0), (0.5, 10.0))


class Vision:
    """Estimates the grid and the agent's pose from first-person images.

    It flies around the build zone, finds the blocks by space carving, and then keeps track of its
    own edits. It uses no learning, and relies on the exact physics and rendering of the world.
    """

    def __init__(self, action_space: spaces.Space[Any]) -> None:
        self._space = require_flying(action_space, "Vision")
        # Compile now, so that it counts as a submission's start-up time, not its thinking time.
        pixel = np.zeros((1, 1, 3), np.uint8)
        Tracker().look(pixel)
        carve(np.zeros(SHAPE, np.int8), pixel, (0.0, 0.0, 0.0), 0.0, 0.0)
        self.reset()

    def reset(self) -> None:
        """Begin an episode."""
        self._tracker = Tracker()
        self._belief = np.full(SHAPE, UNSEEN, np.int8)
        self._stock = np.zeros(NUM_COLOURS)
        self._steps, self._is_exploring = 0, True

    def see(self, observation: Mapping[str, Any], action: Action | None) -> dict[str, Any]:
        """Return the observation that followed `action`, plus estimated `grid` and `agentPos`."""
        tracker, view = self._tracker, np.asarray(observation["pov"])
        has_channels_first = view.shape[-1] != 3
        view = np.array(
            np.moveaxis(view, 0, -1) if has_channels_first else view, np.uint8, order="C"
        )
        stock, self._stock = self._stock, np.array(observation["inventory"], float)
        if action is not None:
            tracker.turn(action)
            self._note_click(stock - self._stock)
            tracker.move(action, self._grid(), not self._is_exploring and self._is_all_found())
        tracker.look(view)
        if self._is_exploring and len(tracker.places) == 1:
            carve(self._belief, view, tracker.places[0], tracker.yaw, tracker.pitch)
        pose = np.array([*tracker.places[0], tracker.pitch, tracker.yaw])
        return {**observation, "grid": self._grid(), "agentPos": pose}

    def explore(self) -> Action | None:
        """Return an action that shows more of the grid, or None when exploring is done."""
        lap, step = divmod(self._steps, _STEPS_PER_LAP)
        is_empty = (self._stock == FULL_STOCK).all()
        if is_empty or lap == len(_LAPS) or (lap and not step and self._is_all_found()):
            self._is_exploring = False
            return None
        self._steps += 1
        tracker, (height, pitch) = self._tracker, _LAPS[lap]
        yaw = math.radians(tracker.yaw + _TURN)
        back, right = (
            np.array([-math.sin(yaw), math.cos(yaw)]),
            np.array([math.cos(yaw), math.sin(yaw)]),
        )
        x, y, z = tracker.places[0]
        way = back * _HALF_SIDE / abs(back).max() - (x, z)
        action: Action = no_op(self._space)
        action["camera"][:] = _TURN, np.clip(pitch - tracker.pitch, -MAX_TURN, MAX_TURN)
        if (distance := math.hypot(*way)) > 0.5:
            action["movement"][:2] = way @ back / distance, way @ right / distance
        action["movement"][2] = height - y
        action["movement"] = action["movement"].clip(-1, 1)
        return action

    def _grid(self) -> Grid:
        return np.maximum(self._belief, 0)

    def _is_all_found(self) -> bool:
        """Return whether the blocks found are exactly those missing from the inventory."""
        found = np.bincount(self._grid().ravel(), minlength=NUM_COLOURS + 1)[1:]
        return bool(((FULL_STOCK - found).clip(0) == self._stock.clip(0)).all())

    def _note_click(self, spent: Floats) -> None:
        """Place or break the block in sight, if the inventory shows that the agent did."""
        if not spent.any():
            return
        tracker, colour = self._tracker, int(spent.argmax()) + 1 if spent.sum() > 0 else 0
        hit, front = aim(self._grid(), tracker.places[0], tracker.yaw, tracker.pitch)
        if in_zone(*(cell := front if colour else hit)):
            self._belief[grid_index(cell)] = colour
