"""Wraps any vector environment as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from gymnasium.wrappers.vector import DictInfoToList

from tiltyard.adapters.observations import Features, feature_input, network_input
from tiltyard.adapters.plain import PlainForm
from tiltyard.core.errors import InputError, needing_extra

with needing_extra("sb3"):
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor

__all__ = ["vec_env"]


def vec_env(
    envs: VectorEnv[Any, Any, Any], features: Features | None = None, *, flat: bool = False
) -> VecEnv:
    """Wrap a vector environment as a `VecEnv` that logs episode returns.

    In a multi-player game, each player becomes one environment, so the policy trains by self-play.
    The wrapper may change the autoreset mode of `envs`, so do not step `envs` directly afterwards.

    Args:
        envs: The vector environment, in any autoreset mode. It may have Gymnasium's wrappers.
        features: A function that turns a batch of observations, of any size, into an array with
            one row for each. `uint8` images stay as they are, and anything else becomes `float32`.
            By default, observations are converted as by `PlainObservation`.
        flat: Turn each observation into one vector, as `network_input` does. It cannot be combined
            with `features`.
    """
    layers: list[Any] = [envs]
    while isinstance(layers[-1], VectorWrapper):
        layers.append(layers[-1].env)
    *wrappers, base = layers
    if any(isinstance(each, DictInfoToList) for each in wrappers):
        raise InputError("vec_env makes a list of infos itself. Remove the wrapper DictInfoToList")
    if hasattr(base, "per_player") and not wrappers:
        envs = base = base.per_player()
    elif hasattr(base, "per_player"):
        if (envs.observation_space, envs.action_space) != (
            base.observation_space,
            base.action_space,
        ):
            raise InputError(
                "a wrapper changes the spaces of this multi-player game. Put the wrapper around "
                "the game's per_player() instead"
            )
        wrappers[-1].env = base.per_player()  # Gymnasium's wrappers expect one reward in each row.
    if not wrappers and hasattr(base, "set_autoreset_mode"):  # A wrapper remembers the old mode.
        base.set_autoreset_mode(AutoresetMode.SAME_STEP)
    if isinstance(envs.single_action_space, spaces.Dict | spaces.Tuple):
        raise InputError(
            f"Stable-Baselines3 does not support the action space {envs.single_action_space}. "
            "Choose a discrete or box action space, such as the builder's with flat_actions=True"
        )
    if flat and features:
        raise InputError("features and flat=True both convert observations. Give only one of them")
    if flat:
        features = partial(
            _flat, envs.observation_space, network_input(envs.single_observation_space)[1]
        )
    return VecMonitor(_Adapter(envs, features))


class _Adapter(VecEnv):  # type: ignore[misc]
    def __init__(self, envs: VectorEnv[Any, Any, Any], features: Features | None) -> None:
        self.envs, given = envs, envs.single_observation_space
        self._convert: Callable[[Any], Any]
        if features is None:
            self._convert = form = PlainForm(given)
            space = form.space
        else:
            space, self._convert = _feature_form(given, features)
        self._resets_itself = envs.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP
        super().__init__(envs.num_envs, space, envs.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.envs.reset(seed=self._seeds[0], options=self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        return self._convert(observations)

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        dones, seen = terminated | truncated, self._convert(observations)
        final_observations, final_info = info.pop("final_obs", None), info.pop("final_info", {})
        infos = _by_row(info, np.ones(self.num_envs, bool))
        if ended := np.flatnonzero(dones).tolist():
            if self._resets_itself:
                last = self._convert_each(final_observations[ended])
                for row, final in enumerate(_by_row(final_info, dones)):
                    infos[row] = final if dones[row] else infos[row]
            else:
                last = [_copy_row(seen, row) for row in ended]
                seen = self._convert(self.envs.reset(options={"reset_mask": dones.copy()})[0])
            for row, observation in zip(ended, last, strict=True):
                infos[row]["terminal_observation"] = observation
                infos[row]["TimeLimit.truncated"] = bool(truncated[row] and not terminated[row])
        return seen, rewards.astype(np.float32), dones, infos

    def _convert_each(self, observations: Sequence[Any]) -> list[Any]:
        space, count = self.envs.single_observation_space, len(observations)
        batch = self._convert(concatenate(space, observations, create_empty_array(space, count)))
        return [_copy_row(batch, row) for row in range(count)]

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Any]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._owner(attr_name), attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._require_all(indices)
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        rows = list(self._get_indices(indices))
        if method_name not in ("action_masks", "compute_reward"):  # These change no row.
            self._require_all(indices)
        result = getattr(self._owner(method_name), method_name)(*args, **kwargs)
        return [result[row] if method_name == "action_masks" else result for row in rows]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _owner(self, name: str) -> VectorEnv[Any, Any, Any]:
        return self.envs if hasattr(self.envs, name) else self.envs.unwrapped

    def _require_all(self, indices: Any) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError(
                f"indices is {indices}, but this call applies to the whole batch. Leave indices out"
            )


def _feature_form(
    space: spaces.Space[Any], features: Features
) -> tuple[spaces.Box, Callable[[Any], Any]]:
    """Return the space of one row of features, and the function that converts a batch."""
    pair = batch_space(space, 2)
    batch, convert = feature_input(pair, features)
    if batch.shape[0] != 2 or len(shape := batch.shape[1:]) == 0:
        raise InputError(
            f"features gave the shape {batch.shape} for 2 observations. It gets a batch "
            "of any size, and must give a row of numbers for each"
        )
    if len(shape) == 3 and np.asarray(features(pair.sample())).dtype == np.uint8:
        return spaces.Box(0, 255, shape, np.uint8), partial(_pictures, features)
    return spaces.Box(-np.inf, np.inf, shape), convert


def _flat(space: spaces.Space[Any], convert: Callable[[Any], Any], observations: Any) -> Any:
    return np.stack([convert(each).ravel() for each in iterate(space, observations)])


def _pictures(features: Features, observations: Any) -> Any:
    return np.asarray(features(observations))


def _copy_row(batch: Any, row: int) -> Any:
    if isinstance(batch, dict):
        return {key: _copy_row(part, row) for key, part in batch.items()}
    return batch[row].copy()


def _by_row(info: dict[str, Any], present: Any) -> list[dict[str, Any]]:
    """Turn Gymnasium's masked arrays into one dict for each row.

    A key without a mask, as within the `episode` of `RecordEpisodeStatistics`, has its parent's.
    """
    rows: list[dict[str, Any]] = [{} for _ in present]
    for key, values in info.items():
        if not key.startswith("_"):
            mask = info.get(f"_{key}", present)
            items = _by_row(values, mask) if isinstance(values, dict) else values
            for row in np.flatnonzero(mask).tolist():
                rows[row][key] = items[row]
    return rows
