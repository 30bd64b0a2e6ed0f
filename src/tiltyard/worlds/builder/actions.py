"""The action spaces, and how each becomes the engine's row of controls."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tiltyard.core.errors import InputError
from tiltyard.worlds.builder.engine import layout
from tiltyard.worlds.builder.engine.layout import (
    BOTTOM,
    HEIGHT,
    NUM_COLOURS,
    NUM_CONTROLS,
    RADIUS,
    WIDTH,
    Floats,
)
from tiltyard.worlds.builder.engine.physics import MAX_TURN
from tiltyard.worlds.builder.options import Options

END_ID = 18

# A block action is an edit, [x, y, z, colour], in which numbers past the colours are commands.
FINISH, FIRST_QUESTION = NUM_COLOURS + 1, NUM_COLOURS + 2
TOPICS = ("colour", "count", "place")
_FIRST_EDIT = (-RADIUS, BOTTOM, -RADIUS, 0)

_BUTTONS = ("forward", "back", "left", "right", "jump", "attack", "use")
PLACE_BLOCK, BREAK_BLOCK = 1, 2

# A flat action is back, right, lift, yaw, pitch, a number for each colour, break, place and end.
_FLAT_COLOURS = slice(5, 5 + NUM_COLOURS)
_FLAT_END = _FLAT_COLOURS.stop + 2
_PRESSED = 0.5


def _discrete_controls() -> Floats:
    effects = [
        (layout.BACK, 0),
        *((control, sign) for control in (layout.BACK, layout.RIGHT) for sign in (-1, 1)),
        (layout.LIFT, 1),
        *((layout.COLOUR, colour) for colour in range(1, NUM_COLOURS + 1)),
        *((axis, sign * MAX_TURN) for axis in (layout.YAW, layout.PITCH) for sign in (-1, 1)),
        *((control, 1) for control in (layout.BREAK, layout.PLACE, layout.END)),
    ]
    table = np.zeros((len(effects), NUM_CONTROLS))
    for action, (control, value) in enumerate(effects):
        table[action, control] = value
    return table


DISCRETE_CONTROLS = _discrete_controls()
"""The row of controls of each discrete action."""


class RepeatedActions(spaces.Dict):
    """An ordinary `Dict` space, whose class tells a planner that `frame_skip` is above 1."""


def action_space(options: Options) -> spaces.Space[Any]:
    """Return the action space that the options ask for."""
    if options.action_space == "blocks":
        return _block_space(FIRST_QUESTION + len(TOPICS) * (options.question_cost is not None))
    if options.flat_actions:
        return spaces.Box(-1, 1, (_FLAT_END + options.end_action,))
    if options.discrete:
        return spaces.Discrete(END_ID + options.end_action)
    parts: dict[str, spaces.Space[Any]] = {"camera": spaces.Box(-MAX_TURN, MAX_TURN, (2,))}
    if options.flying:
        parts["movement"] = spaces.Box(-1, 1, (3,))
        parts["inventory"] = spaces.Discrete(NUM_COLOURS + 1)
        parts["placement"] = spaces.Discrete(3)
    else:
        parts |= {button: spaces.Discrete(2) for button in _BUTTONS}
        parts["hotbar"] = spaces.Discrete(NUM_COLOURS + 1)
    if options.end_action:
        parts["end"] = spaces.Discrete(2)
    return RepeatedActions(parts) if options.frame_skip > 1 else spaces.Dict(parts)


def _block_space(commands: int) -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete([WIDTH, HEIGHT, WIDTH, commands], start=list(_FIRST_EDIT))


def is_blockwise(space: spaces.Space[Any]) -> bool:
    """Return whether each action of a space is a whole edit."""
    return isinstance(space, spaces.MultiDiscrete)


def command(number: int) -> NDArray[np.int64]:
    """Return the block action that finishes, or asks a question."""
    return np.array([0, 0, 0, number], np.int64)


def no_op(space: spaces.Space[Any]) -> Any:
    """Return the action that changes no block, in any of the builder's spaces."""
    if is_blockwise(space):
        return command(FINISH)
    if isinstance(space, spaces.Dict):
        return {key: no_op(part) for key, part in space.items()}
    return np.zeros(space.shape, space.dtype) if space.shape else 0


def final_action(space: spaces.Space[Any]) -> Any:
    """Return the action that ends the episode if the space has one, and else `no_op`'s."""
    if is_blockwise(space):
        return command(FINISH)
    if isinstance(space, spaces.Dict):
        return no_op(space) | ({"end": 1} if "end" in space.spaces else {})
    if isinstance(space, spaces.Box):
        return (np.arange(space.shape[0]) == _FLAT_END).astype(space.dtype)
    return END_ID if END_ID in space else 0


def without_end(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """Return the part of the space that does not end the episode."""
    if is_blockwise(space):
        return _block_space(FINISH)
    if isinstance(space, spaces.Dict):
        never: dict[str, Any] = {"end": spaces.Discrete(1)} if "end" in space.spaces else {}
        return spaces.Dict({**space, **never})
    if isinstance(space, spaces.Box):
        return spaces.Box(space.low, space.high - final_action(space))
    return spaces.Discrete(END_ID)


def require_flying(space: spaces.Space[Any], who: str) -> spaces.Dict:
    """Return the space if it is that of flying, and else raise `InputError`."""
    if isinstance(space, spaces.Box):
        raise InputError(f"{who} returns dict actions, so leave flat_actions off")
    if not isinstance(space, spaces.Dict) or "movement" not in space.spaces:
        raise InputError(
            f'{who} needs to fly, so set action_space = "flying" in gymnasium.make, or under '
            "[options] in submission.toml"
        )
    return space


def controls_reader(options: Options) -> Callable[[Any], Floats]:
    """Return the function that turns a checked action into controls.

    It also takes a batch of actions, unless they are discrete.
    """
    if options.flat_actions:
        return partial(_read_flat, options.flying)
    if options.flying:
        return _read_flying
    return list(DISCRETE_CONTROLS).__getitem__ if options.discrete else _read_buttons


def _read_buttons(action: Mapping[str, Any]) -> Floats:
    back, right = action["back"] - action["forward"], action["right"] - action["left"]
    clicks = action["hotbar"], action["attack"], action["use"]
    return _stack(action, (back, right, action["jump"]), clicks)


def _read_flying(action: Mapping[str, Any]) -> Floats:
    placement = action["placement"]
    clicks = action["inventory"], placement == BREAK_BLOCK, placement == PLACE_BLOCK
    return _stack(action, _columns(action["movement"]), clicks)


def _read_flat(flying: bool, action: Any) -> Floats:
    controls = np.zeros((*action.shape[:-1], NUM_CONTROLS))
    movement, colours = action[..., :3], action[..., _FLAT_COLOURS]
    if flying:
        # Only the direction counts, so without this threshold a flyer could hardly stand still.
        controls[..., :3] = movement
        controls[..., :2] *= (abs(movement[..., :2]) > _PRESSED).any(axis=-1, keepdims=True)
    else:
        controls[..., :3] = movement > _PRESSED
        controls[..., :2] -= movement[..., :2] < -_PRESSED
    controls[..., layout.YAW : layout.PITCH + 1] = action[..., 3:5] * MAX_TURN
    controls[..., layout.COLOUR] = (colours.argmax(axis=-1) + 1) * (colours.max(axis=-1) > _PRESSED)
    buttons = action[..., _FLAT_COLOURS.stop :]
    controls[..., layout.BREAK : layout.BREAK + buttons.shape[-1]] = buttons > _PRESSED
    return controls


def _columns(vectors: Any) -> Any:
    return vectors.tolist() if vectors.ndim == 1 else vectors.T


def _stack(action: Mapping[str, Any], movement: Any, clicks: tuple[Any, Any, Any]) -> Floats:
    end = action["end"] if "end" in action else 0 * clicks[0]
    controls = np.array((*movement, *_columns(action["camera"]), *clicks, end), np.float64)
    return np.ascontiguousarray(controls.T)
