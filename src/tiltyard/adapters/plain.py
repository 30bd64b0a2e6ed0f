"""Removes text and nested dicts from observations, since many libraries accept neither."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from tiltyard.adapters.observations import no_fixed_size
from tiltyard.core.text import as_numbers, text_space


class PlainForm:
    """Turns text into word counts, and nested parts into one dict with keys such as `"a/b"`.

    Attributes:
        space: The space of the converted observations.
    """

    def __init__(self, space: spaces.Space[Any]) -> None:
        self._given = space
        parts = _unnested(space, space)
        for part in parts.values():
            if isinstance(part, spaces.Sequence | spaces.Graph | spaces.OneOf):
                raise no_fixed_size(part)
        # MiniGrid's missions have a space of their own, which is not a `Text`.
        self._texts = [key for key, part in parts.items() if part.dtype == np.dtype(str)]
        parts |= {key: text_space("counts", 0) for key in self._texts}
        self._is_single = not isinstance(space, spaces.Dict | spaces.Tuple)
        self.space: spaces.Space[Any] = parts[""] if self._is_single else spaces.Dict(parts)

    def __call__(self, observation: Any) -> Any:
        """Convert one observation, or a batch of them."""
        parts = _unnested(observation, self._given)
        parts |= {key: _counts(parts[key]) for key in self._texts}
        return parts[""] if self._is_single else parts


class PlainObservation(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """A wrapper that converts observations to a form that Stable-Baselines3 and TorchRL accept.

    Text becomes word counts, as with `text_form="counts"`. Nested dicts and tuples become one
    flat dict, with keys such as `"robot_observation/position"`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._convert = PlainForm(env.observation_space)
        self.observation_space = self._convert.space

    def observation(self, observation: Any) -> Any:
        return self._convert(observation)


def _unnested(value: Any, space: spaces.Space[Any], name: str = "") -> dict[str, Any]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return {name: value}
    parts: dict[str, Any] = {}
    for key, part in space.items() if isinstance(space, Mapping) else enumerate(space):
        parts |= _unnested(value[key], part, f"{name}/{key}" if name else str(key))
    return parts


def _counts(texts: str | Sequence[str]) -> Any:
    if isinstance(texts, str):
        return as_numbers(texts, "counts").copy()
    return np.array([as_numbers(text, "counts") for text in texts])
