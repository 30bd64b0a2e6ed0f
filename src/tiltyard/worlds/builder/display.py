"""How the viewer shows the builder, and the keys with which a person plays it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.core.scenes import Controls, Drawing, Key, Scene
from tiltyard.worlds.builder.actions import BREAK_BLOCK, END_ID, FINISH, PLACE_BLOCK, TOPICS
from tiltyard.worlds.builder.diagrams import Marks, draw_structure, mark_edits
from tiltyard.worlds.builder.engine.drawing import BLOCK_RGB, Image
from tiltyard.worlds.builder.engine.layout import BOTTOM, RADIUS, Grid
from tiltyard.worlds.builder.engine.physics import MAX_TURN
from tiltyard.worlds.builder.grids import COLOURS
from tiltyard.worlds.builder.options import Options
from tiltyard.worlds.builder.state import State

_STEP_SECONDS = 0.05

_STYLE = {"colours": [fill for fill, _ in BLOCK_RGB], "radius": RADIUS}
# In the order of the discrete actions.
_KEYS = (
    Key("KeyQ", "Q", "wait"),
    Key("KeyW", "W", "forward"),
    Key("KeyS", "S", "back"),
    Key("KeyA", "A", "left"),
    Key("KeyD", "D", "right"),
    Key("Space", "Space", "jump"),
    *(Key(f"Digit{at}", str(at), colour) for at, colour in enumerate(COLOURS) if at),
    Key("ArrowLeft", "←", "turn left"),
    Key("ArrowRight", "→", "turn right"),
    Key("ArrowDown", "↓", "look down"),
    Key("ArrowUp", "↑", "look up"),
    Key("KeyX", "X", "break"),
    Key("KeyE", "E", "place"),
    Key("Enter", "Enter", "finish"),
)
_DESCEND = Key("KeyC", "C", "down")
_REPEATING = ["KeyQ", "KeyW", "KeyS", "KeyA", "KeyD", "Space", _DESCEND.code]
_REPEATING += [key.code for key in _KEYS if key.code.startswith("Arrow")]


def scene(state: State, options: Options, dialog: str, view: Image) -> Scene:
    """Return the dialog, the view, and the structure beside the target."""
    task, marks = state.task, mark_edits(state)
    agent = (round(state.x, 2), round(state.y - BOTTOM, 2), round(state.z, 2), "agent", state.yaw)
    drawings = {
        "Target": Drawing("blocks", _blocks(task.target, {}), _STYLE),
        "Result": Drawing("blocks", [*_blocks(state.grid, marks), agent], _STYLE | {"marks": True}),
    }
    stock = zip(COLOURS[1:], state.inventory.tolist(), strict=True)
    holding = ", ".join(f"{count:g} {colour}" for colour, count in stock)
    return Scene(
        pictures={"The agent's view": view},
        texts={
            "Dialog": dialog,
            "Blocks left": f"{holding}. Selected: {COLOURS[state.colour]}",
        },
        charts={"F1": {"F1": state.f1}},
        drawings=drawings,
        stills=lambda: {
            "Target": draw_structure(task.target),
            "Result": draw_structure(state.grid, marks),
        },
        step_seconds=_STEP_SECONDS * options.frame_skip if options.embodied else None,
        spoilers=() if options.target_in_obs else ("Target", "Result", "F1"),
    )


def _blocks(grid: Grid, marks: Marks) -> list[tuple[Any, ...]]:
    """Return the solid blocks and, with a negative colour, the marked cells that are empty."""
    colours = {cell: -colour for cell, (_, colour) in marks.items()}
    colours |= {(y, x, z): int(grid[y, x, z]) for y, x, z in np.argwhere(grid).tolist()}
    return [
        (x - RADIUS, y, z - RADIUS, colour, marks.get((y, x, z), (None,))[0])
        for (y, x, z), colour in sorted(colours.items())
    ]


def action_name(options: Options, action: Any) -> str | None:
    """Return an action in words, unless it is flat."""
    if options.action_space == "blocks":
        *cell, number = map(int, action)
        if number >= FINISH:
            return ("finish", *(f"ask for the {topic}" for topic in TOPICS))[number - FINISH]
        return f"{f'place {COLOURS[number]}' if number else 'remove'} at {tuple(cell)}"
    verb = "place" if options.select_and_place else "select"
    if isinstance(action, int):
        meaning = _KEYS[action].meaning
        return f"{verb} {meaning}" if meaning in COLOURS else meaning
    if not isinstance(action, Mapping):
        return None
    axes = [*action.get("movement", (0, 0, 0)), *action["camera"]]
    senses = ("forward back", "left right", "down up", "turn_left turn_right", "look_down look_up")
    words = [
        sense.split()[int(value > 0)].replace("_", " ")
        for sense, value in zip(senses, axes, strict=True)
        if value
    ]
    words += [key for key in ("forward", "back", "left", "right", "jump") if action.get(key)]
    if colour := action.get("inventory", action.get("hotbar")):
        words.append(f"{verb} {COLOURS[colour]}")
    words += ["place"] * bool(action.get("use") or action.get("placement") == PLACE_BLOCK)
    words += ["break"] * bool(action.get("attack") or action.get("placement") == BREAK_BLOCK)
    return ", ".join(words + ["finish"] * bool(action.get("end"))) or "wait"


def controls(options: Options, space: Any) -> Controls:
    """Return the keys. A step is taken only while one is down, since steps are limited."""
    keys = _KEYS[: END_ID + options.end_action]
    verb = "place" if options.select_and_place else "select"
    keys = tuple(
        key._replace(meaning=f"{verb} {key.meaning}") if key.meaning in COLOURS else key
        for key in keys
    )
    codes = [key.code for key in keys]
    if getattr(space, "n", None):
        return Controls(keys, lambda down: codes.index(down[-1]), repeats=_REPEATING)
    if "movement" not in getattr(space, "spaces", ()):
        raise InputError(
            "the keyboard supports only discrete walking and flying. Choose a track with one of "
            "those action spaces, such as builder"
        )
    flying = [key._replace(meaning="up") if key.code == "Space" else key for key in keys]
    return Controls([*flying, _DESCEND], lambda down: _fly(down, options), repeats=_REPEATING)


def _fly(down: Sequence[str], options: Options) -> dict[str, Any]:
    def axis(less: str, more: str) -> int:
        return (more in down) - (less in down)

    colours = [int(code[-1]) for code in down if code.startswith("Digit")]
    action = {
        "movement": [axis("KeyW", "KeyS"), axis("KeyA", "KeyD"), axis(_DESCEND.code, "Space")],
        "camera": [
            MAX_TURN * axis("ArrowLeft", "ArrowRight"),
            MAX_TURN * axis("ArrowDown", "ArrowUp"),
        ],
        "inventory": colours[-1] if colours else 0,
        "placement": PLACE_BLOCK if "KeyE" in down else BREAK_BLOCK * ("KeyX" in down),
    }
    return action | ({"end": int("Enter" in down)} if options.end_action else {})
