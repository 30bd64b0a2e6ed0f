"""The base class of the vector environments, with the logic that all worlds share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence, Sized
from typing import Any, ClassVar

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import (
    InputError,
    ResetNeededError,
    checked_render_mode,
    require_count,
    show,
    unknown,
)
from tiltyard.core.seeds import checked_seed
from tiltyard.core.world import Reward, Spaces
from tiltyard.envs.exclusive import Exclusive
from tiltyard.envs.single import Info, checked_reset_options
from tiltyard.envs.source import RESET_OPTIONS, Source
from tiltyard.envs.threads import RowThreads
from tiltyard.reward import BatchReward, RewardLike, bind_batch

Mask = NDArray[np.bool_]


class BatchedEnv(VectorEnv[Any, Any, Any], ABC):
    """Implements seeding, action checks, rewards and autoreset, as `SyncVectorEnv` does.

    Each environment of the batch is a row. With `num_seats`, rewards and flags have the shape
    (environments, seats). A seat's flag stays set after it has left the game, and an episode ends
    when all its seats have left.

    Attributes:
        states: The true state of all rows, which rewards read.
    """

    _world: ClassVar[str | None] = None
    _reset_options: tuple[str, ...] = ()
    _source: Source | None = None
    states: Any
    closed = True  # Gymnasium 1.2 would otherwise close a batch whose constructor failed.

    def __init__(
        self,
        num_envs: int,
        spaces: Spaces,
        reward_function: RewardLike,
        autoreset_mode: AutoresetMode | str,
        num_threads: int | None,
        render_mode: str | None,
        num_seats: int | None = None,
    ) -> None:
        self.num_envs = num_envs = require_count("num_envs", num_envs)
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space = batch_space(spaces.observation, num_envs)
        self.action_space = batch_space(spaces.action, num_envs)
        self.metadata, self.render_mode = dict(self.metadata), checked_render_mode(render_mode)
        self.set_autoreset_mode(autoreset_mode)
        self._check = action_checker(self.action_space, "actions", forgives_rounding=True)
        bound = bind_batch(reward_function, num_envs * (num_seats or 1), self._world)
        self._reward: Any = _SeatedReward(bound, num_envs, num_seats) if num_seats else bound
        self._nobody = np.zeros((num_envs, num_seats) if num_seats else num_envs, bool)
        self._threads = RowThreads(num_threads)
        self._no_seeds = [None] * num_envs
        self._set_ended(np.zeros(num_envs, bool))
        self._everyone = np.ones(num_envs, bool)
        self._generators: dict[int, np.random.Generator] = {}
        self._exclusive = Exclusive()
        self.closed = False

    @property
    def reward_function(self) -> Reward:
        """The batch's own copy of the reward."""
        function: Reward = self._reward.function
        return function

    def set_autoreset_mode(self, mode: AutoresetMode | str) -> None:
        """Change when episodes restart. Call `reset` afterwards."""
        try:
            self.metadata["autoreset_mode"] = self.autoreset_mode = AutoresetMode(mode)
        except ValueError:
            known = [each.value for each in AutoresetMode]
            raise InputError(unknown("autoreset_mode", mode, known)) from None
        self._started = False

    @abstractmethod
    def _restart(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        """Begin an episode in each marked row, given all rows' seeds. Return the rows' info."""

    def _start(self, rows: list[int], tasks: list[Any], seeds: list[int]) -> None:
        """Start the given task in each row. Only a batch that follows a track needs this."""
        raise NotImplementedError

    @abstractmethod
    def _advance(self, actions: Any, rows: Mask) -> tuple[Mask, Mask]:
        """Step the marked rows. Return new arrays of all rows' `terminated` and `truncated`."""

    @abstractmethod
    def _observe(self) -> Any:
        """Return new observations of all rows."""

    @abstractmethod
    def _pictures(self) -> Iterable[NDArray[np.uint8]]:
        """Return a picture of each row."""

    def _running_info(self, rows: Mask) -> Info:
        """Return the info that the marked rows give after every step, and at a reset too."""
        return {}

    def _final_info(self, rows: Mask) -> Info:
        """Return the info of the marked rows, whose episodes have just ended."""
        return {}

    def _final_observations(self, rows: list[int]) -> list[Any]:
        observations = self._observe()
        return [_row_of(observations, row) for row in rows]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Reset all rows, or those in `options["reset_mask"]`. Row i gets the seed `seed + i`."""
        options = checked_reset_options(options, ("reset_mask", *self._reset_options))
        with self._exclusive:
            rows = self._rows_to_reset(options.pop("reset_mask", None))
            info = self._begin(rows, self._row_seeds(seed), options)
            self._set_ended(self._ended & ~rows)
            self._started = False
            self._reward.extract(self.states, self._nobody, rows)
            self._started = True
            return self._observe(), info

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], Mask, Mask, Info]:
        with self._exclusive:
            if not self._started:
                raise ResetNeededError("call reset before step, and again after a step has failed")
            actions = self._check(actions)
            stepping, info = self._everyone, {}
            restarted = self._ended_rows
            if restarting := len(restarted):
                if self.autoreset_mode is AutoresetMode.DISABLED:
                    raise ResetNeededError(
                        f"environments {show(restarted.tolist())} have ended. "
                        'Call reset(options={"reset_mask": mask}) first'
                    )
                stepping, info = self._everyone.copy(), self._begin(self._ended, self._no_seeds, {})
                stepping[restarted] = False
            self._started = False  # An error from here on ends the episodes.
            terminated, truncated = self._advance(actions, stepping)
            info |= self._running_info(self._everyone)
            done = terminated | truncated
            self._set_ended(ended := done if done.ndim == 1 else np.asarray(done.all(axis=1)))
            rewards = self._reward.extract(self.states, done, self._everyone, truncated)
            if restarting:
                rewards[restarted] = 0.0
            if self._reward.names and restarting < self.num_envs:
                info |= masked(self._reward.terms(stepping), stepping)
            if len(self._ended_rows):
                info |= self._final_info(ended)
                if self._source:
                    info["score"][ended] = info["score"][ended].clip(self._source.forfeit.score)
                if self.autoreset_mode is AutoresetMode.SAME_STEP:
                    info = self._restart_at_once(ended, info)
            self._started = True
            return self._observe(), rewards, terminated, truncated, info

    def render(self) -> Any:
        with self._exclusive:
            if not self._started:
                raise ResetNeededError("no episode has begun. Call reset first")
            return tuple(self._pictures()) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        with self._exclusive:
            self._threads.close()

    def _set_ended(self, rows: Mask) -> None:
        # For a few rows, indices are several times as quick as a mask.
        self._ended, self._ended_rows = rows, rows.nonzero()[0]

    def _follow(self, source: Source) -> None:
        """Play a track's episodes, in place of those that `_restart` would choose."""
        self._source, self._reset_options = source, RESET_OPTIONS

    def _row_generators(
        self, rows: list[int], seeds: Sequence[int | None]
    ) -> list[np.random.Generator]:
        """Return the rows' random generators, seeded as in a single environment's reset."""
        for row in rows:
            if seeds[row] is not None or row not in self._generators:
                self._generators[row], _ = seeding.np_random(seeds[row])
        return [self._generators[row] for row in rows]

    def _restart_on_track(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        assert self._source
        indices, ids = rows.nonzero()[0].tolist(), np.empty(self.num_envs, object)
        wanted, repeats = (by_row(key, options.get(key), self.num_envs) for key in RESET_OPTIONS)
        starts = [
            self._source.draw(random, wanted[row], repeats[row])
            for row, random in zip(indices, self._row_generators(indices, seeds), strict=True)
        ]
        self._start(indices, [each.task for each in starts], [each.world_seed for each in starts])
        ids[indices] = [each.task_id for each in starts]
        return masked({"task": ids}, rows)

    def _begin(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        restart = self._restart_on_track if self._source else self._restart
        info = restart(rows, seeds, options)
        info |= self._running_info(rows)
        self._reward.before_reset(self.states, rows)
        return info

    def _restart_at_once(self, rows: Mask, info: Info) -> Info:
        final_observations, indices = np.full(self.num_envs, None), rows.nonzero()[0].tolist()
        for row, observation in zip(indices, self._final_observations(indices), strict=True):
            final_observations[row] = observation
        final = {"final_obs": final_observations, "final_info": _only_rows(info, rows)}
        info = _only_rows(info, ~rows) | masked(final, rows) | self._begin(rows, self._no_seeds, {})
        info |= self._running_info(self._everyone)
        self._set_ended(np.zeros_like(rows))
        self._reward.extract(self.states, self._nobody, rows)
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
            return self._no_seeds
        if isinstance(seed, int | np.integer):
            super().reset(seed=checked_seed(seed))
            return range(seed, seed + self.num_envs)
        if not isinstance(seed, Sized) or len(seed) != self.num_envs:
            raise InputError(
                f"seed is {show(seed)}. Give one integer, or a list of {self.num_envs}"
            )
        return [checked_seed(each) for each in seed]


class _SeatedReward:
    """Gives each seat of each environment a row of a `BatchReward`."""

    def __init__(self, bound: BatchReward, num_envs: int, num_seats: int) -> None:
        self.function, self.names = bound.function, bound.names
        self._bound = bound
        self._playing = self._paid = np.zeros((num_envs, num_seats), bool)

    def before_reset(self, states: Any, rows: Mask) -> None:
        self._playing = self._playing | rows[:, None]
        self._bound.before_reset(states, rows.repeat(self._playing.shape[1]))

    def extract(self, states: Any, done: Mask, rows: Mask, truncated: Mask | None = None) -> Any:
        self._paid = self._playing & rows[:, None]
        self._playing = self._playing & ~done
        flat_truncated = None if truncated is None else truncated.ravel()
        rewards = self._bound.extract(states, done.ravel(), self._paid.ravel(), flat_truncated)
        return rewards.reshape(done.shape)

    def terms(self, rows: Mask) -> Info:
        terms = self._bound.terms((self._paid & rows[:, None]).ravel())
        return {name: values.reshape(self._paid.shape) for name, values in terms.items()}


def by_row(name: str, option: object, count: int) -> Sequence[Any]:
    """Return an option of `reset` for each row, given one for all or a list."""
    if not isinstance(option, list | tuple | np.ndarray):
        return [option] * count
    if len(option) != count:
        raise InputError(
            f"the reset option {name!r} has {len(option)} values. Give one value for all "
            f"environments, or a list of {count}"
        )
    return list(option)


def masked(values: Info, rows: Mask) -> Info:
    """Return info in Gymnasium's form, where `_key` marks the rows that have `key`."""
    info = values.copy()
    for key in values:
        info["_" + key] = rows.copy()
    return info


def outcomes(scores: NDArray[Any], metrics: Info, rows: Mask) -> Info:
    """Return the judge's `score` and `metrics` of the marked rows, as info."""
    kept = {name: np.where(rows, values, 0) for name, values in metrics.items()}
    return masked({"score": np.where(rows, scores, 0), "metrics": masked(kept, rows)}, rows)


def _row_of(batch: Any, row: int) -> Any:
    if isinstance(batch, dict):
        return {key: _row_of(part, row) for key, part in batch.items()}
    return batch[row]


def _only_rows(info: Info, rows: Mask) -> Info:
    kept: Info = {}
    for key, value in info.items():
        if not key.startswith("_") and (present := info[f"_{key}"] & rows).any():
            value = _only_rows(value, rows) if isinstance(value, dict) else _blanked(value, ~rows)
            kept |= masked({key: value}, present)
    return kept


def _blanked(values: NDArray[Any], rows: Mask) -> NDArray[Any]:
    blanked = values.copy()
    blanked[rows] = None if values.dtype == object else 0
    return blanked
