"""What policies are shown of someone else's environment, and whether that fits its space."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import show
from tiltyard.core.text import AnyText

MAX_TEXT_CHARACTERS = 10_000


class MaskedObservation(spaces.Dict):
    """The space of an observation combined with the `action_mask` from its info."""

    @classmethod
    def of(
        cls, observation: spaces.Space[Any], action: spaces.Discrete[Any]
    ) -> "MaskedObservation":
        """Return it as PettingZoo's own games with a mask have it."""
        mask = spaces.Box(0, 1, (int(action.n),), np.int8)
        return cls({"observation": observation, "action_mask": mask})


def plain_space(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """Return a space in which any library's own space of strings, such as a mission, is text."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        space, parts = copy.copy(space), space.spaces
        if isinstance(parts, dict):
            space.spaces = {key: plain_space(part) for key, part in parts.items()}
        else:
            space.spaces = tuple(map(plain_space, parts))
        return space
    is_plain = type(space).__module__.startswith("gymnasium.") or isinstance(space, spaces.Text)
    return AnyText(MAX_TEXT_CHARACTERS) if not is_plain and space.dtype == np.dtype(str) else space


def misfit(value: Any, space: spaces.Space[Any], name: str = "the observation") -> str | None:
    """Return why a value does not fit its space, so that a policy is not blamed for crashing on it.

    Unlike `space.contains`, it allows another dtype and finite values outside a `Box`, since many
    working environments give those.

    >>> misfit({"a": np.zeros(1)}, spaces.Dict(a=spaces.Box(0, 1, (2,))))
    "the observation['a'] has the shape (1,), but its space has (2,)"
    """
    if isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        return _array_misfit(value, space, name)
    if isinstance(space, spaces.Discrete):
        is_number = np.shape(value) == () and np.asarray(value).dtype.kind in "biuf"
        fits = is_number and 0 <= value - space.start < space.n
    elif isinstance(space, spaces.Dict):
        if fits := isinstance(value, Mapping) and space.keys() <= value.keys():
            faults = (misfit(value[key], part, f"{name}[{key!r}]") for key, part in space.items())
            return next(filter(None, faults), None)
    elif isinstance(space, spaces.Tuple):
        if fits := isinstance(value, tuple | list | np.ndarray) and len(value) == len(space):
            faults = (misfit(value[at], part, f"{name}[{at}]") for at, part in enumerate(space))
            return next(filter(None, faults), None)
    elif isinstance(space, spaces.Text):
        fits = isinstance(value, str)
    elif isinstance(space, spaces.Graph):
        fits = isinstance(value, tuple) and len(value) == len(spaces.GraphInstance._fields)
    else:
        fits = True
    return None if fits else f"{name} is {show(value)}, which is not in {show(space)}"


def _array_misfit(value: Any, space: spaces.Space[Any], name: str) -> str | None:
    try:
        array = np.asarray(value)
    except ValueError:  # Its rows have different lengths.
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        return f"{name} is {show(value)}, but must be an array of numbers"
    if array.shape != space.shape:
        return f"{name} has the shape {array.shape}, but its space has {space.shape}"
    if array.dtype.kind == "f" and isinstance(space, spaces.Box) and not np.isfinite(array).all():
        fits = np.isfinite(array) | (array == space.low) | (array == space.high)
        return None if fits.all() else f"{name} holds {array[~fits][0]}"
    return None
