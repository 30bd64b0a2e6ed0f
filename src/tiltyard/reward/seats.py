"""Tracks the reward of one seat in a match, for both the judge and the environments."""

from collections.abc import Mapping
from typing import Any, Self

from tiltyard.core.match import Match
from tiltyard.core.world import Episode
from tiltyard.reward.binding import RewardLike, bind
from tiltyard.reward.single import BoundReward


class SeatReward:
    """Sums what a seat earns between its turns. Call `prepare` and `begin` for each episode."""

    stride = 1

    def __init__(self, bound: BoundReward, seat: str) -> None:
        self.bound, self._seat = bound, seat

    @classmethod
    def following(cls, reward: RewardLike, match: Match[Any], seat: str) -> Self:
        """Follow a match that has just begun."""
        follower = cls(bind(reward), seat)
        follower.prepare(match.episode)
        follower.begin(match)
        return follower

    def prepare(self, episode: Episode) -> None:
        """Forget the last episode."""
        self.bound.before_reset(episode.state(self._seat))

    def begin(self, match: Match[Any]) -> None:
        """Evaluate the first state, whose reward is discarded, and start watching the steps."""
        self.resume(match)
        self.bound.extract(match.episode.state(self._seat), self._has_left)

    def resume(self, match: Match[Any]) -> None:
        """Watch a match whose present state the reward has already read."""
        self._episode, self._has_left = match.episode, self._seat not in match.episode.live
        self._earned, self._terms = 0.0, dict.fromkeys(self.bound.names, 0.0)
        match.watchers.append(self)

    def after_step(self, actions: Mapping[str, Any]) -> None:
        if self._has_left:
            return
        episode, seat = self._episode, self._seat
        self._has_left = done = seat not in episode.live
        self._earned += self.bound.extract(
            episode.state(seat), done, done and episode.truncated(seat)
        )
        if self._terms:
            for name, value in self.bound.terms().items():
                self._terms[name] += value

    def collect(self) -> float:
        """Return the sum of the rewards since the last call."""
        earned, self._earned = self._earned, 0.0
        return earned

    def collect_terms(self) -> dict[str, float]:
        """Return the sum of each named term since the last call."""
        terms, self._terms = self._terms, dict.fromkeys(self._terms, 0.0)
        return terms
