"""What a built-in world shows in the viewer beyond `Panels`, and how a person plays it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.world import Panels


class Drawing(NamedTuple):
    """Data that the browser draws. Put the items that change last, as only those are sent again.

    Attributes:
        kind: `blocks` has items `(x, y, z, colour, mark)`, and perhaps `(x, y, z, "agent", yaw)`.
            `curves` has `(x, *ys)`, in which a missing y is None. `tree` has `(parent, value)`.
        style: Labels and colours. They are the same at every moment.
    """

    kind: Literal["blocks", "curves", "tree"]
    items: Sequence[tuple[Any, ...]]
    style: Mapping[str, Any]


@dataclass(frozen=True)
class Scene(Panels):
    """Panels, with drawings and a pace.

    Attributes:
        drawings: By caption.
        stills: Draws them as pictures, for an animation.
        sides: How to recognise each seat in the picture.
        step_seconds: How long a step lasts in the world, if it has a clock.
        is_video: Its pictures are cheap to draw, and change at every step.
        spoilers: The captions of what a person who plays must not see.
    """

    drawings: Mapping[str, Drawing] = field(default_factory=dict)
    stills: Callable[[], Mapping[str, NDArray[np.uint8]]] = dict
    sides: Mapping[str, str] = field(default_factory=dict)
    step_seconds: float | None = None
    is_video: bool = False
    spoilers: tuple[str, ...] = ()

    @classmethod
    def of(cls, panels: Panels) -> "Scene":
        """Return any world's panels as a scene."""
        if isinstance(panels, Scene):
            return panels
        return cls(panels.pictures, panels.texts, panels.charts)


class Key(NamedTuple):
    """A key: its `KeyboardEvent.code`, its printed label, and what it does."""

    code: str
    label: str
    meaning: str


class Controls(NamedTuple):
    """How a person plays a seat.

    Attributes:
        action: Returns the action of the keys that are down, given in the order of their pressing.
        is_real_time: The game goes on while no key is down.
        repeats: A key that is held acts again at each step. Any other acts once.
    """

    keys: Sequence[Key]
    action: Callable[[Sequence[str]], Any]
    is_real_time: bool = False
    repeats: Sequence[str] = ()
