"""The action spaces, and how their actions become the engine's commands."""

from typing import Any, get_args

import numpy as np
from gymnasium import spaces

from tiltyard.worlds.trifinger.engine.layout import (
    COMMAND_SIZE,
    SINGLE_PRECISION,
    TARGETS,
    TORQUES,
)
from tiltyard.worlds.trifinger.options import ActionType
from tiltyard.worlds.trifinger.portable.figures import (
    HIGHEST_JOINTS,
    LOWEST_JOINTS,
    MAX_ACTION_TORQUE,
    NUM_JOINTS,
    START_JOINTS,
    Floats,
)


def action_space(action_type: ActionType) -> spaces.Space[Any]:
    """Return a new action space. `"recorded"` holds any action of a challenge log exactly."""
    dtype = np.float64 if action_type == "recorded" else np.float32

    def box(low: Floats, high: Floats) -> spaces.Box:
        bounds = np.array((low, high), np.float32).astype(dtype)
        return spaces.Box(bounds[0], bounds[1], dtype=dtype)

    strongest = np.full(NUM_JOINTS, MAX_ACTION_TORQUE)
    parts: dict[str, spaces.Space[Any]] = {
        "torque": box(-strongest, strongest),
        "position": box(LOWEST_JOINTS, HIGHEST_JOINTS),
    }
    if action_type == "recorded":
        parts["position_control"] = spaces.Box(0, 1, (NUM_JOINTS,), np.uint8)
        parts["single_precision"] = spaces.Box(0, 1, (1,), np.uint8)
    return parts[action_type] if action_type in parts else spaces.Dict(parts)


def action_type_of(space: spaces.Space[Any]) -> ActionType:
    """Undo `action_space`."""
    names: tuple[ActionType, ...] = get_args(ActionType)
    return next(name for name in names if action_space(name) == space)


def new_commands(action_type: ActionType, count: int) -> Floats:
    """Return commands that do nothing: they hold the start pose, or give no torque."""
    commands = np.zeros((count, COMMAND_SIZE))
    commands[:, TARGETS] = np.nan if action_type == "torque" else START_JOINTS
    commands[:, SINGLE_PRECISION] = action_type in ("torque", "torque_and_position")
    return commands


def write_commands(action_type: ActionType, actions: Any, commands: Floats) -> None:
    """Write checked actions, or one action for all rows, into commands from `new_commands`."""
    if action_type == "position":
        commands[:, TARGETS] = actions
    elif action_type == "torque":
        commands[:, TORQUES] = actions
    else:
        commands[:, TORQUES], commands[:, TARGETS] = actions["torque"], actions["position"]
        if action_type == "recorded":
            np.copyto(commands[:, TARGETS], np.nan, where=actions["position_control"] == 0)
            commands[:, SINGLE_PRECISION:] = actions["single_precision"]


def read_actions(action_type: ActionType, commands: Floats) -> Any:
    """Undo `write_commands`, for one command or for many."""
    if action_type == "position":
        return commands[..., TARGETS].astype(np.float32)
    if action_type == "torque":
        return commands[..., TORQUES].astype(np.float32)
    torques, targets = commands[..., TORQUES], commands[..., TARGETS]
    if action_type == "torque_and_position":
        return {"torque": torques.astype(np.float32), "position": targets.astype(np.float32)}
    controlled = ~np.isnan(targets)
    return {
        "torque": torques.copy(),
        "position": np.where(controlled, targets, 0.0),
        "position_control": controlled.astype(np.uint8),
        "single_precision": commands[..., SINGLE_PRECISION:].astype(np.uint8),
    }


def idle_action(action_type: ActionType) -> Any:
    """Return the action that does nothing."""
    return read_actions(action_type, new_commands(action_type, 1)[0])
