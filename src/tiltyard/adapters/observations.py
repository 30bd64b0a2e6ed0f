"""Observations in the forms that the libraries' default networks take."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tiltyard.core.text import as_numbers, text_space

Floats = NDArray[np.float32]


def network_input(space: spaces.Space[Any]) -> tuple[spaces.Box, Callable[[Any], Floats]]:
    """Return a float32 space, and the function that takes an observation into it.

    A box keeps its shape, and is scaled from its bounds, where it has them, to run from 0 to 1.
    Text becomes word counts. Anything else becomes one vector of its parts, in the space's order.
    A submission applies this to give an RLlib network what it saw in training.
    """
    if isinstance(space, spaces.Text):
        scaled, scale = network_input(text_space("counts", space.max_length))
        return scaled, partial(_from_text, scale)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        keys = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
        parts = {key: network_input(space[key]) for key in keys}  # type: ignore[index]
        low = np.concatenate([box.low.ravel() for box, _ in parts.values()])
        high = np.concatenate([box.high.ravel() for box, _ in parts.values()])
        return spaces.Box(low, high), partial(
            _from_parts, {key: part[1] for key, part in parts.items()}
        )
    if not isinstance(space, spaces.Box):
        return spaces.Box(0, 1, (spaces.flatdim(space),)), partial(_one_hot, space)
    bounded = space.bounded_below & space.bounded_above & (space.high > space.low)
    low, high = space.low.astype(np.float32), space.high.astype(np.float32)
    offset, span = np.where(bounded, low, 0), np.where(bounded, high - low, 1)
    return spaces.Box((low - offset) / span, (high - offset) / span), partial(_scale, offset, span)


def _scale(offset: Floats, span: Floats, observation: Any) -> Floats:
    return (np.asarray(observation, np.float32) - offset) / span


def _from_text(scale: Callable[[Any], Floats], text: str) -> Floats:
    return scale(as_numbers(text, "counts"))


def _from_parts(converters: dict[Any, Callable[[Any], Floats]], observation: Any) -> Floats:
    return np.concatenate(
        [convert(observation[key]).ravel() for key, convert in converters.items()]
    )


def _one_hot(space: spaces.Space[Any], observation: Any) -> Floats:
    return np.asarray(spaces.flatten(space, observation), np.float32)
