"""Any batched world as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from tiltyard.adapters.observations import Features, feature_input
from tiltyard.core.errors import InputError, needing_extra
from tiltyard.core.text import as_numbers, text_space

with needing_extra("sb3"):
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor

__all__ = ["vec_env"]


def vec_env(envs: VectorEnv[Any, Any, Any], features: Features | None = None) -> VecEnv:
    """Return a `VecEnv` that logs episode returns. The batch becomes its to step.

    A batch with several seats gets one row for each player, so that one policy plays itself.

    Args:
        envs: The batch.
        features: Turns a batch of observations, of any size, into an array with a row for each.
            Without it, text becomes word counts, as `text_form="counts"` gives them, and nested
            dicts become one, with keys such as `"robot_observation/position"`.
    """
    if hasattr(envs, "per_player"):
        envs = envs.per_player()
    if hasattr(envs, "set_autoreset_mode"):
        envs.set_autoreset_mode(AutoresetMode.SAME_STEP)
    if envs.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
        raise InputError('make the batch with autoreset_mode="SameStep" before wrapping it')
    if isinstance(envs.single_action_space, spaces.Dict | spaces.Tuple):
        raise InputError(
            f"Stable-Baselines3 cannot act in {envs.single_action_space}. Choose a discrete or "
            "box action space, such as the builder's default"
        )
    return VecMonitor(_Adapter(envs, features))


class _Adapter(VecEnv):  # type: ignore[misc]
    def __init__(self, envs: VectorEnv[Any, Any, Any], features: Features | None) -> None:
        self.envs = envs
        self._convert: Any = self._for_networks
        space = envs.single_observation_space
        parts = _unnested(space) if isinstance(space, spaces.Dict) else {}
        self._texts = [key for key, part in parts.items() if isinstance(part, spaces.Text)]
        if features is not None:
            batch, self._convert = feature_input(batch_space(space, 2), features)
            if batch.shape[0] != 2 or len(batch.shape) < 2:
                raise InputError(
                    f"features gave the shape {batch.shape} for 2 observations. It gets a batch "
                    "of any size, and must give a row of numbers for each"
                )
            space = spaces.Box(-np.inf, np.inf, batch.shape[1:])
        elif parts:
            space = spaces.Dict(parts | {key: text_space("counts", 0) for key in self._texts})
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
        dones = terminated | truncated
        final_observations, final_info = info.pop("final_obs", None), info.pop("final_info", {})
        infos = _by_row(info, self.num_envs)
        if final_observations is not None:
            final_infos, ended = _by_row(final_info, self.num_envs), np.flatnonzero(dones)
            for row, last in zip(ended, self._convert_each(final_observations[ended]), strict=True):
                infos[row] = final_infos[row] | {
                    "terminal_observation": last,
                    "TimeLimit.truncated": bool(truncated[row] and not terminated[row]),
                }
        return self._convert(observations), rewards.astype(np.float32), dones, infos

    def _convert_each(self, observations: Sequence[Any]) -> Any:
        space, count = self.envs.single_observation_space, len(observations)
        batch = concatenate(space, observations, create_empty_array(space, count))
        converted = self._convert(batch)
        if isinstance(converted, dict):
            return [{key: part[row] for key, part in converted.items()} for row in range(count)]
        return converted

    def _for_networks(self, observation: Any) -> Any:
        if not isinstance(observation, dict):
            return observation
        parts = _unnested(observation)
        return parts | {key: _counts(parts[key]) for key in self._texts}

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Any]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._require_all(indices)
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        self._require_all(indices)
        return [getattr(self.envs, method_name)(*args, **kwargs)] * int(self.num_envs)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _require_all(self, indices: Any) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError(f"indices is {indices}, but the rows are one batch. Leave it out")


def _unnested(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for key, part in tree.items():
        is_nested = isinstance(part, Mapping)
        parts |= _unnested(part, f"{prefix}{key}/") if is_nested else {prefix + key: part}
    return parts


def _counts(texts: Sequence[str]) -> Any:
    return np.array([as_numbers(text, "counts") for text in texts])


def _by_row(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """Turn Gymnasium's masked arrays into one dict for each row."""
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, values in info.items():
        if not key.startswith("_"):
            items = _by_row(values, count) if isinstance(values, dict) else values
            for row in np.flatnonzero(info[f"_{key}"]).tolist():
                rows[row][key] = items[row]
    return rows
