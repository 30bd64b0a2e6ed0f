"""A Gymnasium environment for one seat of a match, in which opponents play the others."""

from collections.abc import Mapping
from typing import Any

from tiltyard.core.match import Match
from tiltyard.core.world import Outcome
from tiltyard.envs.opponents import Opponent
from tiltyard.envs.single import EpisodeT, Info, ObservationT, SingleEnv
from tiltyard.reward import RewardLike
from tiltyard.reward.seats import SeatReward


class SeatedEnv(SingleEnv[ObservationT, EpisodeT]):
    """A step lasts until the seat is to move again, or has left. Its rewards are summed."""

    def __init__(
        self,
        match: Match[Any],
        seat: str,
        opponents: Mapping[str, Opponent],
        reward_function: RewardLike,
        render_mode: str | None,
    ) -> None:
        super().__init__(match.spaces[seat], reward_function, render_mode)
        self._match, self._seat, self._opponents = match, seat, opponents
        self._earnings = SeatReward(self._reward, seat)

    def _enter(self, episode: EpisodeT, seeds: Mapping[str, int]) -> None:
        """Begin a match on an episode for which the reward is prepared, and wait for our turn."""
        self._episode = episode
        self._match.begin(episode)
        self._earnings.begin(self._match)
        for seat, opponent in self._opponents.items():
            opponent.begin(self._match, seeds[seat])
        self._await_turn()

    def _begin_reward(self) -> None:
        """Do nothing: `_enter` has begun the reward already, since opponents may move first."""

    def _advance(self, action: Any) -> tuple[float, bool, bool, Info]:
        self._move(action)
        self._await_turn()
        has_left = self._seat not in self._episode.live
        truncated = has_left and bool(self._episode.truncated(self._seat))
        earned, terms = self._earnings.collect(), self._earnings.collect_terms()
        return earned, has_left and not truncated, truncated, terms

    def _outcome(self) -> Outcome:
        return self._match.outcome(self._seat)

    def _await_turn(self) -> None:
        while self._seat not in self._match.acting and self._seat in self._episode.live:
            self._move(None)

    def _move(self, action: Any) -> None:
        match, others = self._match, self._opponents
        match.advance(
            [others[each].act(match) if each in others else action for each in match.acting]
        )
        for opponent in others.values():
            opponent.tell(match)
