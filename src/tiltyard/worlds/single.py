"""The part of a Gymnasium environment that no world need write again."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar, Generic, TypeVar

import gymnasium

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import (
    ActionError,
    InputError,
    ResetNeededError,
    checked_render_mode,
    unknown,
)
from tiltyard.core.seeds import checked_seed
from tiltyard.core.world import SEAT, Episode, Reward, Spaces
from tiltyard.reward import RewardLike, bind

Info = dict[str, Any]
ObservationT = TypeVar("ObservationT")
EpisodeT = TypeVar("EpisodeT", bound=Episode)


def checked_reset_options(options: Info | None, known: Collection[str]) -> Info:
    """Return a copy of the options of a `reset`, or raise `InputError` for an unknown one."""
    for key in options or ():
        if key not in known:
            raise InputError(unknown("option of reset", key, known))
    return dict(options or {})


class SingleEnv(gymnasium.Env[ObservationT, Any], ABC, Generic[ObservationT, EpisodeT]):
    """Seeding, action checks, the reward and the end, around the `Episode` that the judge runs.

    A refused action or reset leaves the episode as it was. Any other error ends it. The info of
    the last step has the judge's `score` and `metrics`.
    """

    _world: ClassVar[str]
    _reset_options: ClassVar[tuple[str, ...]] = ()
    _seat = SEAT
    _episode: EpisodeT

    def __init__(
        self, spaces: Spaces, reward_function: RewardLike, render_mode: str | None
    ) -> None:
        self.observation_space, self.action_space = spaces
        self.render_mode = checked_render_mode(render_mode)
        self._check = action_checker(spaces.action)
        self._reward = bind(reward_function, self._world)
        self._has_begun = self._running = False

    @property
    def reward_function(self) -> Reward:
        """This environment's own copy of the reward."""
        return self._reward.function

    @property
    def state(self) -> Any:
        """The true state, as the reward reads it."""
        return self._begun().state(self._seat)

    @abstractmethod
    def _restart(self, seed: int | None, options: Info) -> Info:
        """Begin an episode in `_episode`. Return the info that only a reset gives."""

    def _prepare_reward(self) -> None:
        self._reward.before_reset(self.state)

    @abstractmethod
    def _advance(self, action: Any) -> tuple[bool, bool]:
        """Take a legal action, and return `terminated` and `truncated`."""

    def _running_info(self) -> Info:
        """Return the info that is given after every step, and at a reset too."""
        return {}

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[ObservationT, Info]:
        seed, options = checked_seed(seed), checked_reset_options(options, self._reset_options)
        super().reset(seed=seed)
        info = self._restart(seed, options)
        self._has_begun, self._running = True, False
        self._prepare_reward()
        self._reward.extract(self.state)
        self._running = True
        return self._episode.observe(self._seat), info | self._running_info()

    def step(self, action: Any) -> tuple[ObservationT, float, bool, bool, Info]:
        if not self._running:
            raise ResetNeededError("no episode is running. Call reset first")
        episode, seat, action = self._episode, self._seat, self._check(action)
        if refusal := episode.refusal(seat, action):
            raise ActionError(refusal)
        self._running = False
        terminated, truncated = self._advance(action)
        done = terminated or truncated
        reward = self._reward.extract(episode.state(seat), done, truncated)
        self._running = not done
        info = self._running_info()
        if self._reward.names:
            info |= self._reward.terms()
        if done:
            info["score"], info["metrics"] = episode.outcome(seat)
        return episode.observe(seat), reward, terminated, truncated, info

    def render(self) -> Any:
        return self._begun().picture() if self.render_mode else None

    def close(self) -> None:
        self._running = False
        if self._has_begun:
            self._episode.close()

    def _begun(self) -> EpisodeT:
        if not self._has_begun:
            raise ResetNeededError("no episode has begun. Call reset first")
        return self._episode
