"""The judge's rules for an episode in progress. Play and replay both go through them."""

import math
from collections.abc import Sequence
from typing import Any

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import ActionError, JudgeError
from tiltyard.core.world import AnyWorld, Outcome
from tiltyard.judge.log import Failure, Header
from tiltyard.reward import Reward, bind


class Match:
    """An episode in which actions are checked, and in which seats may forfeit.

    Attributes:
        episode: The world's episode.
        checkers: For each seat, what checks an action against its space.
        acting: The live seats whose policies have not failed. The match is over when there is none.
        failures: Why each of the seats that failed did.
        steps: The number of steps taken.
    """

    def __init__(self, world: AnyWorld, header: Header, task: Any) -> None:
        self._world = world
        self._forfeit = header.rules.forfeit
        self.checkers = {
            seat: action_checker(world.spaces(seat, header.choices[seat]).action)
            for seat in world.seats
        }
        self.episode = world.start(task, header.slot.world_seed, header.choices)
        self.acting = self.episode.live
        self.failures: dict[str, Failure] = {}
        self.steps = 0

    def legal(self, seat: str, action: Any) -> Any:
        """Return an action in its exact form, or raise `ActionError`."""
        action = self.checkers[seat](action)
        if refusal := self.episode.refusal(seat, action):
            raise ActionError(refusal)
        return action

    def forfeit(self, failure: Failure) -> None:
        """Take a seat away from its policy. While others play on, it is idle."""
        self.failures[failure.seat] = failure
        self.acting = tuple(seat for seat in self.acting if seat != failure.seat)

    def advance(self, actions: Sequence[Any]) -> None:
        """Take one step, given a legal action for each acting seat."""
        episode = self.episode
        by_seat = dict(zip(self.acting, actions, strict=True))
        if self.failures:
            by_seat |= {
                seat: episode.idle_action(seat) for seat in episode.live if seat in self.failures
            }
        episode.step(by_seat)
        self.steps += 1
        self.acting = episode.live
        if self.failures:
            self.acting = tuple(seat for seat in self.acting if seat not in self.failures)

    def outcome(self, seat: str) -> Outcome:
        """Return a seat's outcome. Finishing never scores less than failing."""
        if seat in self.failures:
            return Outcome(self._forfeit, self._world.forfeit_metrics)
        score, metrics = self.episode.outcome(seat)
        if not all(map(math.isfinite, (score, *metrics.values()))):
            raise JudgeError(f"the world gave the score {score} with the metrics {metrics}")
        return Outcome(max(float(score), self._forfeit), {k: float(v) for k, v in metrics.items()})


class SeatReward:
    """Follows one seat through a match under a reward, as an environment would."""

    def __init__(self, reward: Reward, match: Match, seat: str) -> None:
        self.bound = bind(reward)
        self._episode, self._seat = match.episode, seat
        self._left = seat not in match.episode.live
        self.bound.before_reset(match.episode.state(seat))
        self.bound.extract(match.episode.state(seat), self._left)

    def after_step(self) -> float | None:
        """Return the reward for the step just taken, or None if the seat had left before it."""
        if self._left:
            return None
        episode, seat = self._episode, self._seat
        self._left = seat not in episode.live
        return self.bound.extract(
            episode.state(seat), self._left, self._left and episode.truncated(seat)
        )
