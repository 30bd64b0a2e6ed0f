"""Turns a list of block edits into the actions that fly, aim and click."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import InputError, ResetNeededError
from tiltyard.worlds.builder.actions import (
    BREAK_BLOCK,
    FINISH,
    PLACE_BLOCK,
    RepeatedActions,
    command,
    final_action,
    is_blockwise,
    no_op,
    require_flying,
)
from tiltyard.worlds.builder.engine.layout import SHAPE, Cell, Floats, Grid
from tiltyard.worlds.builder.engine.physics import MAX_TURN
from tiltyard.worlds.builder.engine.routing import MOVES, plan_click, shortest_turn, would_click
from tiltyard.worlds.builder.grids import Block, as_block, as_grid, grid_index
from tiltyard.worlds.builder.worksite import Detour, Worksite

Action = dict[str, Any]

_DETOURS_PER_CELL = 2
_MISSES_PER_CLICK = 5


@dataclass
class _Plan:
    cell: Cell
    colour: int
    yaw: float
    pitch: float
    route: deque[int]


class Controller:
    """Turns a list of edits into flying actions. Call `start` once, and then `act` on each step.

    It builds scaffolding to reach cells in mid-air, digs to buried ones, and undoes both
    afterwards. It reads `grid`, `agentPos` and `inventory`, which may be a policy's own estimates.

    Args:
        action_space: The action space of an environment with `action_space="flying"`.

    Attributes:
        final_action: The action that ends the episode, or a no-op if there is no such action.
    """

    def __init__(self, action_space: spaces.Space[Any]) -> None:
        self._space = require_flying(action_space, "the Controller")
        self.final_action: Action = final_action(action_space)
        self._goal: Grid | None = None
        self._detour: Detour = {}
        self._detours_taken: Counter[Cell] = Counter()
        self._plan: _Plan | None = None
        self._misses = 0
        # Compile now, so that it counts as a submission's start-up time, not its thinking time.
        _search(as_grid(np.zeros(SHAPE)), np.zeros(5), [((0, -1, -2), [0.0, -1.5, -2.0])])

    def start(self, observation: Mapping[str, Any], edits: Iterable[Sequence[Any]]) -> None:
        """Set the `[x, y, z, colour]` edits to make to the grid. Colour 0 removes a block."""
        if missing := {"grid", "agentPos", "inventory"}.difference(observation):
            raise InputError(
                f"the Controller needs {', '.join(sorted(missing))} in the observation. Set "
                "vector_state=True, or use the track builder-state"
            )
        goal = as_grid(observation["grid"]).copy()
        for x, y, z, colour in map(as_block, edits):
            goal[grid_index((x, y, z))] = colour
        self._goal, self._detour, self._plan, self._misses = goal, {}, None, 0
        self._detours_taken.clear()

    def act(self, observation: Mapping[str, Any]) -> Action | None:
        """Return the next action, or None when no more edits can be made."""
        if self._goal is None:
            raise ResetNeededError("call the Controller's start before act")
        grid, pose = as_grid(observation["grid"]), np.array(observation["agentPos"], float)
        self._plan = self._plan or self._next_plan(self._goal, grid, pose, observation["inventory"])
        return self._follow(self._plan, grid, pose) if self._plan else None

    def _next_plan(self, goal: Grid, grid: Grid, pose: Floats, inventory: Any) -> _Plan | None:
        while self._misses < _MISSES_PER_CLICK:
            interim = goal.copy()
            for cell, colour in self._detour.items():
                interim[grid_index(cell)] = colour
            site = Worksite(grid, interim, np.asarray(inventory))
            if plan := _search(grid, pose, list(site.clicks())):
                plan.colour = 0 if grid[grid_index(plan.cell)] else site.pending[plan.cell]
                return plan
            if self._detour:  # It has done what it can, so undoing it is now part of the work.
                self._detour = {}
            elif not self._take_detour(site):
                break
        return None

    def _take_detour(self, site: Worksite) -> bool:
        detours = {
            cell: detour
            for cell in site.workable()
            if self._detours_taken[cell] < _DETOURS_PER_CELL and (detour := site.detour(cell))
        }
        if not detours:
            return False
        cell = min(detours, key=lambda cell: (self._detours_taken[cell], len(detours[cell])))
        self._detours_taken[cell] += 1
        self._detour = detours[cell]
        return True

    def _follow(self, plan: _Plan, grid: Grid, pose: Floats) -> Action:
        x, y, z, pitch, yaw = pose.tolist()
        turn = np.array([shortest_turn(yaw, plan.yaw), plan.pitch - pitch])
        action: Action = no_op(self._space)
        action["camera"][:] = turn.clip(-MAX_TURN, MAX_TURN)
        yaw, pitch = yaw + action["camera"].item(0), pitch + action["camera"].item(1)
        if plan.route:
            bearing, speed, lift = MOVES[plan.route.popleft()]
            angle = math.radians(bearing - yaw)
            action["movement"][:] = speed * math.sin(angle), speed * math.cos(angle), lift
        elif np.abs(turn).max() <= MAX_TURN + 1e-3:
            self._plan = None
            if would_click(grid, (x, y, z), yaw, pitch, plan.cell):
                action["inventory"] = plan.colour
                action["placement"] = PLACE_BLOCK if plan.colour else BREAK_BLOCK
                self._misses = 0
            else:
                self._misses += 1
        return action


class BlockController:
    """The counterpart of `Controller` for block actions."""

    def __init__(self) -> None:
        self.final_action = command(FINISH)
        self._edits: deque[Block] = deque()

    def start(self, observation: Mapping[str, Any], edits: Iterable[Sequence[Any]]) -> None:
        """Set the edits to make. Those that return blocks to the inventory go first."""
        grid = as_grid(observation["grid"])
        last = {block[:3]: block for block in map(as_block, edits)}.values()
        self._edits = deque(
            sorted(last, key=lambda edit: (edit.colour > 0, not grid[grid_index(edit[:3])]))
        )

    def act(self, observation: Mapping[str, Any]) -> Any:
        """Return the next edit, or None once there is none."""
        return np.array(self._edits.popleft()) if self._edits else None


def controller_for(action_space: spaces.Space[Any]) -> Controller | BlockController:
    """Return the controller for an action space."""
    return BlockController() if is_blockwise(action_space) else Controller(action_space)


class SkipGuard:
    """Raises an error if `frame_skip` repeats the actions of a policy that plans single steps.

    The class of the action space usually shows this at once. In the sandbox the space is rebuilt
    from data, so the guard also checks whether the compass turns further than the action asked.
    """

    def __init__(self, who: str, action_space: spaces.Space[Any]) -> None:
        self._refusal = f"{who} plans one step at a time, so leave frame_skip at 1"
        if isinstance(action_space, RepeatedActions):
            raise InputError(self._refusal)
        self.reset()

    def reset(self) -> None:
        """Begin an episode."""
        self._compass = self._turn = 0.0

    def check(self, observation: Mapping[str, Any], action: Any) -> None:
        """Take each observation of an episode, with the action that answers it."""
        if "compass" not in observation or not isinstance(action, Mapping):
            return
        compass = float(observation["compass"][0])
        turned = (compass - self._compass + 180) % 360 - 180
        if abs(self._turn) > 0.1 and turned / self._turn > 1.5:
            raise InputError(self._refusal)
        self._compass, self._turn = compass, float(action["camera"][0])


def _search(grid: Grid, pose: Floats, clicks: list[tuple[Cell, list[float]]]) -> _Plan | None:
    if not clicks:
        return None
    cells, points = zip(*clicks, strict=True)
    index, yaw, pitch, route = plan_click(grid, pose, np.array(cells, np.int64), np.array(points))
    return _Plan(cells[index], 0, yaw, pitch, deque(route.tolist())) if index >= 0 else None
