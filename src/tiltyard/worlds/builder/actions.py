"""The three action spaces, and how each becomes the engine's row of controls."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.worlds.builder.engine import layout
from tiltyard.worlds.builder.engine.layout import NUM_COLOURS, NUM_CONTROLS, Floats
from tiltyard.worlds.builder.engine.physics import MAX_TURN
from tiltyard.worlds.builder.options import Options

END_ID = 18

_BUTTONS = ("forward", "back", "left", "right", "jump", "attack", "use")
PLACE_BLOCK, BREAK_BLOCK = 1, 2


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


_DISCRETE = _discrete_controls()


def action_space(options: Options) -> spaces.Space[Any]:
    """Return the action space that the options ask for."""
    if not options.flying and options.discretize:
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
    return spaces.Dict(parts)


def no_op(space: spaces.Space[Any]) -> Any:
    """Return the action that does nothing, in any of the builder's spaces."""
    if isinstance(space, spaces.Dict):
        return {key: no_op(part) for key, part in space.items()}
    return np.zeros(space.shape, space.dtype) if space.shape else 0


def final_action(space: spaces.Space[Any]) -> Any:
    """Return the action that ends the episode if the space has one, and else `no_op`'s."""
    if isinstance(space, spaces.Dict):
        return no_op(space) | ({"end": 1} if "end" in space.spaces else {})
    return END_ID if END_ID in space else 0


def require_flying(space: spaces.Space[Any], who: str) -> spaces.Dict:
    """Return the space if it is that of flying, and else raise `InputError`."""
    if not isinstance(space, spaces.Dict) or "movement" not in space.spaces:
        raise InputError(
            f'{who} flies: set action_space = "flying", in gymnasium.make or under '
            "[options] in submission.toml"
        )
    return space


def controls_reader(options: Options) -> Callable[[Any], Floats]:
    """Return the function that turns a checked action, or a batch of them, into controls."""
    if options.flying:
        return _read_flying
    return _read_discrete if options.discretize else _read_buttons


def _read_discrete(action: Any) -> Floats:
    rows: Floats = _DISCRETE[action] if type(action) is int else _DISCRETE.take(action, axis=0)
    return rows


def _read_buttons(action: Mapping[str, Any]) -> Floats:
    back, right = action["back"] - action["forward"], action["right"] - action["left"]
    clicks = action["hotbar"], action["attack"], action["use"]
    return _stack(action, (back, right, action["jump"]), clicks)


def _read_flying(action: Mapping[str, Any]) -> Floats:
    placement = action["placement"]
    clicks = action["inventory"], placement == BREAK_BLOCK, placement == PLACE_BLOCK
    return _stack(action, _columns(action["movement"]), clicks)


def _columns(vectors: Any) -> Any:
    return vectors.tolist() if vectors.ndim == 1 else vectors.T


def _stack(action: Mapping[str, Any], movement: Any, clicks: tuple[Any, Any, Any]) -> Floats:
    end = action["end"] if "end" in action else 0 * clicks[0]
    controls = np.array((*movement, *_columns(action["camera"]), *clicks, end), np.float64)
    return np.ascontiguousarray(controls.T)
