"""The base class of the Gymnasium environments, with the logic that all worlds share."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

import gymnasium
from gymnasium.envs.registration import EnvSpec

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import (
    ActionError,
    InputError,
    ResetNeededError,
    checked_render_mode,
    unknown,
)
from tiltyard.core.seeds import checked_seed
from tiltyard.core.world import SEAT, Episode, Outcome, Reward, Spaces
from tiltyard.envs.exclusive import Exclusive
from tiltyard.reward import RewardLike, bind, parse

Info = dict[str, Any]
InvalidAction = Literal["raise", "forfeit"]
ObservationT = TypeVar("ObservationT")
EpisodeT = TypeVar("EpisodeT", bound=Episode)


def checked_reset_options(options: Info | None, known: Collection[str]) -> Info:
    """Return a copy of the options of a `reset`, or raise `InputError` for an unknown one."""
    for key in options or ():
        if key not in known:
            raise InputError(unknown("option of reset", key, known))
    return dict(options or {})


def forfeit_for(invalid_action: InvalidAction, forfeit: Outcome) -> Outcome | None:
    """Return the outcome of an illegal move, or None if that is to raise an error."""
    if invalid_action not in get_args(InvalidAction):
        raise InputError(unknown("invalid_action", invalid_action, get_args(InvalidAction)))
    return forfeit if invalid_action == "forfeit" else None


class SingleEnv(gymnasium.Env[ObservationT, Any], ABC, Generic[ObservationT, EpisodeT]):
    """Adds seeding, action checks and the reward to the `Episode` that the judge runs.

    A rejected action or reset leaves the episode unchanged, and any other error ends it. After the
    last step, `info` contains the judge's `score` and `metrics`.
    """

    _world: str | None
    _reset_options: ClassVar[tuple[str, ...]] = ()
    _seat = SEAT
    _episode: EpisodeT
    _forfeit: Outcome | None = None

    def __init__(
        self, spaces: Spaces, reward_function: RewardLike, render_mode: str | None
    ) -> None:
        self.observation_space, self.action_space = spaces
        self.render_mode = checked_render_mode(render_mode)
        self._check = action_checker(spaces.action, forgives_rounding=True)
        self._reward = bind(reward_function, self._world)
        self._has_begun = self._running = False
        self._exclusive = Exclusive()

    @property
    def reward_function(self) -> Reward:
        """This environment's own copy of the reward."""
        return self._reward.function

    @property
    def state(self) -> Any:
        """The true state of the world, which rewards read."""
        return self._begun().state(self._seat)

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's `EnvSpec`. It holds the reward as a string, so that Minari can store it."""
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec and not isinstance(spec.kwargs.get("reward_function"), str | None):
            with suppress(InputError):  # It holds the user's own code.
                parse(text := repr(self.reward_function), self._world)
                spec = dataclasses.replace(spec, kwargs=spec.kwargs | {"reward_function": text})
        self._spec = spec

    @abstractmethod
    def _restart(self, seed: int | None, options: Info) -> Info:
        """Begin an episode in `_episode`. Return the info that only a reset gives."""

    def _begin_reward(self) -> None:
        self._reward.before_reset(self.state)
        self._reward.extract(self.state)

    @abstractmethod
    def _advance(self, action: Any) -> tuple[float, bool, bool, Info]:
        """Take a legal action. Return the reward, `terminated`, `truncated` and the step's info."""

    def _paid(self, terminated: bool, truncated: bool) -> tuple[float, bool, bool, Info]:
        """Return what `_advance` does, for an episode that has taken one step."""
        reward, state = self._reward, self._episode.state(self._seat)
        earned = reward.extract(state, terminated or truncated, truncated)
        return earned, terminated, truncated, reward.terms() if reward.names else {}

    def _running_info(self) -> Info:
        """Return the info that is given after every step, and at a reset too."""
        return {}

    def _outcome(self) -> Outcome:
        return self._episode.outcome(self._seat)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[ObservationT, Info]:
        seed, options = checked_seed(seed), checked_reset_options(options, self._reset_options)
        with self._exclusive:
            super().reset(seed=seed)
            info = self._restart(seed, options)
            self._has_begun, self._running = True, False
            self._begin_reward()
            self._running = True
            return self._episode.observe(self._seat), info | self._running_info()

    def step(self, action: Any) -> tuple[ObservationT, float, bool, bool, Info]:
        with self._exclusive:
            if not self._running:
                raise ResetNeededError("no episode is running. Call reset first")
            episode, seat, action = self._episode, self._seat, self._check(action)
            if refusal := episode.refusal(seat, action):
                return self._refuse(refusal)
            self._running = False
            reward, terminated, truncated, info = self._advance(action)
            info = self._running_info() | info
            if terminated or truncated:
                info["score"], info["metrics"] = self._outcome()
            else:
                self._running = True
            return episode.observe(seat), reward, terminated, truncated, info

    def render(self) -> Any:
        with self._exclusive:
            return self._begun().picture() if self.render_mode else None

    def close(self) -> None:
        with self._exclusive:
            self._running = False
            if self._has_begun:
                self._episode.close()

    def _refuse(self, refusal: str) -> tuple[ObservationT, float, bool, bool, Info]:
        if self._forfeit is None:
            raise ActionError(refusal)
        self._running = False
        loss, info = forfeiture(self._forfeit, self._outcome(), refusal)
        return self._episode.observe(self._seat), loss, True, False, self._running_info() | info

    def _begun(self) -> EpisodeT:
        if not self._has_begun:
            raise ResetNeededError("no episode has begun. Call reset first")
        return self._episode


def forfeiture(forfeit: Outcome, reached: Outcome, refusal: str) -> tuple[float, Info]:
    """Return the reward and the info of an illegal move. The reward is minus the score lost."""
    info = {"score": forfeit.score, "metrics": dict(forfeit.metrics), "invalid_action": refusal}
    return min(forfeit.score - reached.score, 0.0), info
