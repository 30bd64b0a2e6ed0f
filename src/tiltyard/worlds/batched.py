"""The part of a natively batched environment that no world need write again."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from typing import Any, ClassVar

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import InputError, ResetNeededError, require_count, show, unknown
from tiltyard.core.world import Reward, Spaces
from tiltyard.reward import RewardLike, bind_batch
from tiltyard.worlds.threads import RowThreads

Mask = NDArray[np.bool_]
Info = dict[str, Any]


class BatchedEnv(VectorEnv[Any, Any, Any], ABC):
    """Seeding, action checks, rewards and autoreset, as Gymnasium's `SyncVectorEnv` has them.

    Attributes:
        world: The name of the world, whose rewards a text may name.
        states: The batch as rewards read it.
    """

    world: ClassVar[str]
    states: Any

    def __init__(
        self,
        num_envs: int,
        spaces: Spaces,
        reward_function: RewardLike,
        autoreset_mode: AutoresetMode | str,
        num_threads: int | None,
    ) -> None:
        self.num_envs = num_envs = require_count("num_envs", num_envs)
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space = batch_space(spaces.observation, num_envs)
        self.action_space = batch_space(spaces.action, num_envs)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._check = action_checker(self.action_space, "actions")
        self._reward = bind_batch(reward_function, num_envs, self.world)
        self._threads = RowThreads(num_threads)
        self._generators: dict[int, np.random.Generator] = {}
        self._started = False
        self._ended = np.zeros(num_envs, bool)
        self._everyone = np.ones(num_envs, bool)

    @property
    def reward_function(self) -> Reward:
        """This batch's own copy of the reward."""
        return self._reward.function

    @abstractmethod
    def _restart(self, rows: Mask, generators: list[np.random.Generator], options: Info) -> Info:
        """Begin an episode in each marked row, given their generators. Return the rows' info."""

    @abstractmethod
    def _advance(self, actions: Any, rows: Mask) -> tuple[Mask, Mask]:
        """Step the marked rows. Return new arrays of all rows' `terminated` and `truncated`."""

    @abstractmethod
    def _observe(self) -> Any:
        """Return new observations of all rows."""

    @abstractmethod
    def _final_info(self, rows: Mask) -> Info:
        """Return the info of the marked rows, whose episodes have just ended."""

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Reset all rows, or those of `options["reset_mask"]`. Row i gets the seed `seed + i`."""
        options = dict(options or {})
        rows = self._rows_to_reset(options.pop("reset_mask", None))
        seeds = self._row_seeds(seed)
        for row in np.flatnonzero(rows).tolist():
            if seeds[row] is not None or row not in self._generators:
                self._generators[row], _ = seeding.np_random(seeds[row])
        info = self._begin(rows, options)
        self._ended = self._ended & ~rows
        self._started = False
        self._reward.extract(self.states, self._ended, rows)
        self._started = True
        return self._observe(), info

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], Mask, Mask, Info]:
        if not self._started:
            raise ResetNeededError("call reset before step, and again after a reward has failed")
        actions = self._check(actions)
        stepping, info = self._everyone, {}
        if restarting := np.count_nonzero(self._ended):
            if self.autoreset_mode is AutoresetMode.DISABLED:
                raise ResetNeededError(
                    f"environments {show(np.flatnonzero(self._ended).tolist())} have ended. "
                    'Call reset(options={"reset_mask": mask}) first'
                )
            stepping, info = ~self._ended, self._begin(self._ended, {})
        terminated, truncated = self._advance(actions, stepping)
        self._ended = done = terminated | truncated
        self._started = False  # An error in the reward ends the episodes.
        rewards = self._reward.extract(self.states, done, self._everyone, truncated)
        if restarting:
            rewards[~stepping] = 0.0
        if self._reward.names and restarting < self.num_envs:
            info |= masked(self._reward.terms(stepping), stepping)
        if np.count_nonzero(done):
            info |= self._final_info(done)
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                info = self._restart_at_once(done, info)
        self._started = True
        return self._observe(), rewards, terminated, truncated, info

    def close_extras(self, **kwargs: Any) -> None:
        self._threads.close()

    def _begin(self, rows: Mask, options: Info) -> Info:
        generators = [self._generators[row] for row in rows.nonzero()[0].tolist()]
        info = self._restart(rows, generators, options)
        self._reward.before_reset(self.states, rows)
        return info

    def _restart_at_once(self, rows: Mask, info: Info) -> Info:
        final_observations = np.full(self.num_envs, None)
        for row, observation in enumerate(iterate(self.observation_space, self._observe())):
            if rows[row]:
                final_observations[row] = observation
        final = {"final_obs": final_observations, "final_info": _only_rows(info, rows)}
        info = _only_rows(info, ~rows) | masked(final, rows) | self._begin(rows, {})
        self._ended = np.zeros_like(rows)
        self._reward.extract(self.states, self._ended, rows)
        return info

    def _rows_to_reset(self, mask: Any) -> Mask:
        if mask is None:
            return self._everyone
        rows = np.asarray(mask)
        if rows.shape != (self.num_envs,) or rows.dtype != bool:
            raise InputError(f"reset_mask is {show(mask)}, but must be {self.num_envs} booleans")
        if not self._started and not rows.all():
            raise ResetNeededError("reset all environments before using reset_mask")
        return rows

    def _row_seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            return range(seed, seed + self.num_envs)
        if not isinstance(seed, Sized) or len(seed) != self.num_envs:
            raise InputError(f"seed is {show(seed)}. Give one integer, or {self.num_envs} of them")
        return [None if each is None else int(each) for each in seed]


def masked(values: Info, rows: Mask) -> Info:
    """Return info in Gymnasium's form, where `_key` marks the rows that have `key`."""
    return values | {f"_{key}": rows.copy() for key in values}


def _only_rows(info: Info, rows: Mask) -> Info:
    kept: Info = {}
    for key, value in info.items():
        if not key.startswith("_") and (present := info[f"_{key}"] & rows).any():
            value = _only_rows(value, rows) if isinstance(value, dict) else np.where(rows, value, 0)
            kept |= masked({key: value}, present)
    return kept


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise InputError(
            unknown("autoreset_mode", mode, [each.value for each in AutoresetMode])
        ) from None
