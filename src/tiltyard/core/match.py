"""The rules around an episode. Play, replay and the environments all step through them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

from gymnasium.spaces import Discrete

from tiltyard.core.actions import action_checker, plain_action
from tiltyard.core.errors import ActionError, WorldError
from tiltyard.core.track import MAX_SCORE
from tiltyard.core.watchdog import watchdog
from tiltyard.core.world import Episode, Outcome, Spaces

CauseT = TypeVar("CauseT")

NO_FORFEIT = Outcome(-math.inf, {})


class Watcher(Protocol):
    """Observes a match without changing it.

    Attributes:
        stride: `after_step` is called at least after every step whose number is a multiple of this.
    """

    stride: int

    def after_step(self, actions: Mapping[str, Any]) -> None:
        """See the state that each moving seat's action has led to."""


class Match(Generic[CauseT]):
    """An episode in which actions are checked, and in which seats may forfeit. Call `begin` first.

    Args:
        spaces: By seat.
        forfeit: The outcome of a seat that has failed.
        label: What to call the world in a message.

    Attributes:
        checkers: For each seat, what checks an action against its space.
        episode: The world's episode.
        acting: The seats to move whose policies have not failed. With none, the match is over.
        failures: The cause of each failed seat's failure.
        steps: The number of steps taken.
        watchers: The observers of the match. Add them before the first step.
    """

    episode: Episode

    def __init__(self, spaces: Mapping[str, Spaces], forfeit: Outcome, label: str) -> None:
        self.spaces, self._forfeit, self._label = spaces, forfeit, label
        self.checkers = {seat: action_checker(each.action) for seat, each in spaces.items()}

    def begin(self, episode: Episode) -> None:
        """Take over an episode, and forget the one before."""
        self.episode, self.acting, self.steps = episode, episode.to_move, 0
        self.failures: dict[str, CauseT] = {}
        self.watchers: list[Watcher] = []

    def legal(self, seat: str, action: Any) -> Any:
        """Return an action in its canonical form, or raise `ActionError`."""
        action = self.checkers[seat](action)
        if refusal := self.episode.refusal(seat, action):
            raise ActionError(refusal)
        return action

    def idle_action(self, seat: str) -> Any:
        """Return the action of a seat that has no policy."""
        episode, space = self.episode, self.spaces[seat].action
        if (action := episode.idle_action(seat)) is not NotImplemented:
            return action
        action = plain_action(space, episode.observe(seat))
        later = (
            range(action, int(space.start) + int(space.n)) if isinstance(space, Discrete) else ()
        )
        return next((each for each in later if not episode.refusal(seat, each)), action)

    def forfeit(self, seat: str, cause: CauseT) -> None:
        """Take a seat away from its policy. While others play on, it is idle."""
        self.failures[seat] = cause
        self._pass_turns()

    def advance(self, actions: Sequence[Any]) -> None:
        """Take one step, given a legal action for each acting seat."""
        by_seat = dict(zip(self.acting, actions, strict=True))
        if self.failures:
            self._step(self._idle_actions() | by_seat)
            self._pass_turns()
        else:
            self._step(by_seat)
            self.acting = self.episode.to_move

    def outcome(self, seat: str) -> Outcome:
        """Return a seat's outcome. Finishing never scores less than failing."""
        if seat in self.failures:
            return self._forfeit
        score, metrics = self.episode.outcome(seat)
        if not all(abs(value) <= MAX_SCORE for value in (score, *metrics.values())):
            raise WorldError(
                f"{self._label} overflows: it gave the score {score}"
                + f" and the metrics {dict(metrics)}" * bool(metrics)
                + f". Keep such figures within ±{MAX_SCORE:g}"
            )
        floats = {name: float(value) for name, value in metrics.items()}
        return Outcome(max(float(score), self._forfeit.score), floats)

    def _step(self, actions: Mapping[str, Any]) -> None:
        with watchdog:
            self.episode.step(actions)
        self.steps += 1
        for watcher in self.watchers:
            watcher.after_step(actions)

    def _idle_actions(self) -> dict[str, Any]:
        moving = self.episode.to_move
        return {seat: self.idle_action(seat) for seat in moving if seat in self.failures}

    def _pass_turns(self) -> None:
        """Idle through the turns of failed seats, for as long as another seat is in the game."""
        while True:
            self.acting = tuple(seat for seat in self.episode.to_move if seat not in self.failures)
            if self.acting or self.failures.keys() >= set(self.episode.live):
                return
            self._step(self._idle_actions())
