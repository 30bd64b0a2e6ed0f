"""Converts observations to the forms that the default networks of training libraries accept."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from tiltyard.core.errors import InputError, show
from tiltyard.core.text import as_numbers, text_space

Floats = NDArray[np.float32]
Features = Callable[[Any], ArrayLike]


def network_input(space: spaces.Space[Any]) -> tuple[spaces.Box, Callable[[Any], Floats]]:
    """Return a float32 `Box`, and the function that converts an observation to it.

    A box keeps its shape, and is scaled to the range 0 to 1 wherever it has bounds. Text becomes
    word counts. Any other space becomes one vector of its parts, in the space's order.

    The RLlib adapters apply this conversion during training, so a submission must apply it too.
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
    if isinstance(space, spaces.Sequence | spaces.Graph):
        raise no_fixed_size(space)
    if not isinstance(space, spaces.Box):
        return spaces.Box(0, 1, (spaces.flatdim(space),)), partial(_one_hot, space)
    bounded = space.bounded_below & space.bounded_above & (space.high > space.low)
    low, high = space.low.astype(np.float32), space.high.astype(np.float32)
    offset, span = np.where(bounded, low, 0), np.where(bounded, high - low, 1)
    return spaces.Box((low - offset) / span, (high - offset) / span), partial(_scale, offset, span)


def no_fixed_size(space: spaces.Space[Any]) -> InputError:
    """Return the error for a space that only the user's own function can convert."""
    return InputError(
        f"{space} has no fixed size. Pass a function as `features`, which turns an observation "
        "into one array"
    )


def feature_input(
    space: spaces.Space[Any], features: Features
) -> tuple[spaces.Box, Callable[[Any], Floats]]:
    """Like `network_input`, but for a user's function, which is called once to find the shape."""
    if not callable(features):
        raise InputError(f"features is {show(features)}, but must be a function of an observation")
    space = copy.deepcopy(space)
    space.seed(0)
    convert = partial(_as_floats, features)
    return spaces.Box(-np.inf, np.inf, convert(space.sample()).shape), convert


def _as_floats(features: Features, observation: Any) -> Floats:
    result = features(observation)
    try:
        floats = np.asarray(result, np.float32)
    except (TypeError, ValueError):
        floats = None
    if floats is None or floats.ndim == 0:
        raise InputError(f"features gave {show(result)}, but must give one array of numbers")
    return floats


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
