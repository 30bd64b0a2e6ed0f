"""The judge's rules for an episode in progress. Play and replay both go through them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from gymnasium.vector.utils import batch_space

from tiltyard.core.actions import Checker, action_checker
from tiltyard.core.errors import ActionError, WorldError
from tiltyard.core.track import MAX_SCORE, Track
from tiltyard.core.watchdog import watchdog
from tiltyard.core.world import AnyWorld, BulkEpisode, Outcome, world_label
from tiltyard.judge.episode import blocks
from tiltyard.judge.episode.job import EpisodeJob
from tiltyard.judge.episode.log import MAX_INLINE_TASK_BYTES, Failure, Header, current_versions
from tiltyard.judge.spec.schedule import task_hash
from tiltyard.reward import Reward, bind


class Watcher(Protocol):
    """Follows a match, and changes nothing in it.

    Attributes:
        stride: It is called at least after every step whose number this divides.
    """

    stride: int

    def after_step(self, actions: Mapping[str, Any]) -> None:
        """See the state that each moving seat's action has led to."""


class Match:
    """An episode in which actions are checked, and in which seats may forfeit.

    Attributes:
        episode: The world's episode.
        checkers: For each seat, what checks an action against its space.
        acting: The seats to move whose policies have not failed. With none, the match is over.
        failures: Why each of the seats that failed did.
        steps: The number of steps taken.
        watchers: Add to them before the first step.
    """

    def __init__(self, world: AnyWorld, header: Header, task: Any) -> None:
        self.world, self.header, self.task = world, header, task
        self.spaces = {seat: world.spaces(seat, header.choices[seat]) for seat in world.seats}
        self.checkers = {seat: action_checker(each.action) for seat, each in self.spaces.items()}
        self._block_checkers: dict[int, Checker] = {}
        with watchdog:
            self.episode = world.start(task, header.key.world_seed, header.choices)
        self.acting = self.episode.to_move
        self.failures: dict[str, Failure] = {}
        self.steps = 0
        self.watchers: list[Watcher] = []

    def close(self) -> None:
        """Free the episode."""
        with watchdog:
            self.episode.close()

    def legal(self, seat: str, action: Any) -> Any:
        """Return an action in its exact form, or raise `ActionError`."""
        action = self.checkers[seat](action)
        if refusal := self.episode.refusal(seat, action):
            raise ActionError(refusal)
        return action

    def legal_block(self, block: Any) -> Any:
        """Return a block in its exact form, or raise an `ActionError` that names the step."""
        if not isinstance(self.episode, BulkEpisode):
            raise ActionError("this world takes no blocks of actions")
        size, (seat,) = blocks.length(block), self.spaces
        if size not in self._block_checkers:
            space = batch_space(self.spaces[seat].action, size)
            self._block_checkers = {size: action_checker(space)}
        try:
            return self._block_checkers[size](block)
        except ActionError:
            for step, action in enumerate(blocks.rows(block), self.steps):
                try:
                    self.checkers[seat](action)
                except ActionError as error:
                    raise ActionError(f"at step {step}, {error}") from None
            raise

    def forfeit(self, failure: Failure) -> None:
        """Take a seat away from its policy. While others play on, it is idle."""
        self.failures[failure.seat] = failure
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

    def advance_block(self, block: Any) -> int:
        """Take the steps of a legal block, and return how many the episode had room for."""
        assert isinstance(self.episode, BulkEpisode)
        size, taken = blocks.length(block), 0
        while self.acting and taken < size:
            pauses = (each.stride - self.steps % each.stride for each in self.watchers)
            count = min((size - taken, *pauses))
            with watchdog:
                count = self.episode.step_many(blocks.part(block, slice(taken, taken + count)))
            self.steps, taken = self.steps + count, taken + count
            for watcher in self.watchers:
                watcher.after_step({self.acting[0]: blocks.part(block, taken - 1)})
            self.acting = self.episode.to_move
        return taken

    def outcome(self, seat: str) -> Outcome:
        """Return a seat's outcome. Finishing never scores less than failing."""
        forfeit = self.header.rules.forfeit
        if seat in self.failures:
            return Outcome(forfeit, self.world.forfeit_metrics)
        score, metrics = self.episode.outcome(seat)
        if not all(abs(value) <= MAX_SCORE for value in (score, *metrics.values())):
            raise WorldError(
                f"{world_label(self.world)} overflows: it gave the score {score}"
                + f" and the metrics {dict(metrics)}" * bool(metrics)
                + f". Keep such figures within ±{MAX_SCORE:g}"
            )
        return Outcome(max(float(score), forfeit), {k: float(v) for k, v in metrics.items()})

    def _step(self, actions: Mapping[str, Any]) -> None:
        with watchdog:
            self.episode.step(actions)
        self.steps += 1
        for watcher in self.watchers:
            watcher.after_step(actions)

    def _idle_actions(self) -> dict[str, Any]:
        episode = self.episode
        return {
            seat: episode.idle_action(seat) for seat in episode.to_move if seat in self.failures
        }

    def _pass_turns(self) -> None:
        """Idle through the turns of failed seats, for as long as another seat is in the game."""
        while True:
            self.acting = tuple(seat for seat in self.episode.to_move if seat not in self.failures)
            if self.acting or self.failures.keys() >= set(self.episode.live):
                return
            self._step(self._idle_actions())


def new_match(track: Track, job: EpisodeJob, choices: dict[str, dict[str, Any]]) -> Match:
    """Begin a job's episode, with the header of its log."""
    world, task = track.world, job.task or b""
    header = Header(
        rules=track.rules,
        versions=current_versions(track.rules.world, world, choices.values()),
        key=job.key,
        choices=choices,
        task_sha256=task_hash(task),
        task=task if len(task) <= MAX_INLINE_TASK_BYTES else None,
        seal=job.seal,
        entrants=job.entrants,
    )
    return Match(world, header, world.decode_task(task))


class SeatReward:
    """Follows one seat through a match under a reward, as an environment would.

    Attributes:
        terms: The sum of each named term.
    """

    stride = 1

    def __init__(self, reward: Reward, match: Match, seat: str) -> None:
        self._bound = bind(reward)
        self._episode, self._seat = match.episode, seat
        self._left = seat not in match.episode.live
        self._bound.before_reset(match.episode.state(seat))
        self._bound.extract(match.episode.state(seat), self._left)
        self._earned = 0.0
        self.terms = dict.fromkeys(self._bound.names, 0.0)
        match.watchers.append(self)

    def after_step(self, actions: Mapping[str, Any]) -> None:
        if self._left:
            return
        episode, seat = self._episode, self._seat
        self._left = seat not in episode.live
        truncated = self._left and episode.truncated(seat)
        self._earned += self._bound.extract(episode.state(seat), self._left, truncated)
        if self.terms:
            for name, value in self._bound.terms().items():
                self.terms[name] += value

    def collect(self) -> float:
        """Return the sum of the rewards since the last call."""
        earned, self._earned = self._earned, 0.0
        return earned
