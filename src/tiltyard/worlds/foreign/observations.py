"""Finds observations on which a correct policy could crash, so that it is not charged for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import show


def misfit(value: Any, space: spaces.Space[Any], name: str = "the observation") -> str | None:
    """Return how a value departs from its space, if it does.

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
