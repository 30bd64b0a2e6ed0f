"""The vector environment of any world: one `WorldEnv` in each row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from tiltyard.core.world import Spaces
from tiltyard.envs.batched import BatchedEnv, Mask, by_row
from tiltyard.envs.single import Info
from tiltyard.envs.source import RESET_OPTIONS
from tiltyard.envs.world_env import METADATA, WorldEnv
from tiltyard.reward import Reward


class _OwnRewards:
    """Stands in for a `BatchReward`, since each row has a reward of its own."""

    names = ()

    def __init__(self, function: Reward, size: int) -> None:
        self.function, self.latest = function, np.zeros(size)

    def before_reset(self, states: Any, rows: Mask) -> None:
        pass

    def extract(self, *_: Any) -> NDArray[np.float64]:
        return self.latest.copy()


class WorldVectorEnv(BatchedEnv):
    """Gives the same results as a `SyncVectorEnv` of the given environments."""

    _reset_options = RESET_OPTIONS
    metadata = METADATA

    def __init__(
        self, envs: list[WorldEnv], autoreset_mode: AutoresetMode | str, num_threads: int | None
    ) -> None:
        first, self._envs = envs[0], envs
        spaces = Spaces(first.observation_space, first.action_space)
        self._rewards = _OwnRewards(first.reward_function, len(envs))
        super().__init__(len(envs), spaces, 0.0, autoreset_mode, num_threads, first.render_mode)
        self._reward = self._rewards
        self._observations: list[Any] = [None] * len(envs)
        self._infos: list[Info] = [{} for _ in envs]
        self.states = [None] * len(envs)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions are legal in each row."""
        return np.stack([env.action_masks() for env in self._envs])

    def close_extras(self, **kwargs: Any) -> None:
        with self._exclusive:
            super().close_extras()
            for env in self._envs:
                env.close()

    def _restart(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        own = {key: by_row(key, value, self.num_envs) for key, value in options.items()}

        def reset(row: int) -> None:
            env, chosen = self._envs[row], {key: values[row] for key, values in own.items()}
            self._observations[row], self._infos[row] = env.reset(seed=seeds[row], options=chosen)
            self.states[row] = env.state

        self._threads.each(reset, rows.nonzero()[0].tolist())
        return {}

    def _advance(self, actions: Any, rows: Mask) -> tuple[Mask, Mask]:
        each = list(iterate(self.action_space, actions))
        terminated, truncated = self._nobody.copy(), self._nobody.copy()

        def step(row: int) -> None:
            seen, reward, terminated[row], truncated[row], info = self._envs[row].step(each[row])
            self._observations[row], self._rewards.latest[row], self._infos[row] = (
                seen,
                reward,
                info,
            )

        self._threads.each(step, rows.nonzero()[0].tolist())
        return terminated, truncated

    def _observe(self) -> Any:
        space = self.single_observation_space
        return concatenate(space, self._observations, create_empty_array(space, self.num_envs))

    def _final_observations(self, rows: list[int]) -> list[Any]:
        return [self._observations[row] for row in rows]

    def _pictures(self) -> list[Any]:
        return [env.render() for env in self._envs]

    def _running_info(self, rows: Mask) -> Info:
        info: Info = {}
        for row in rows.nonzero()[0].tolist():
            info = self._add_info(info, self._infos[row], row)
        return info
