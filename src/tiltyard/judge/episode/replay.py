"""Scores an episode from its log alone. This is the only source of scores."""

import statistics
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal, NamedTuple

import msgspec

from tiltyard.core.errors import ActionError, InputError, MissingExtraError, WorldError, show
from tiltyard.core.track import MAX_SCORE, Track, TrackNeededError
from tiltyard.judge.episode import blocks
from tiltyard.judge.episode.log import (
    Block,
    End,
    Failure,
    Header,
    LogError,
    LogFile,
    Record,
    Steps,
    current_versions,
)
from tiltyard.judge.episode.match import LoggedMatch
from tiltyard.judge.policy.failures import FailureStatus

Status = Literal["ok"] | FailureStatus


class EpisodeResult(msgspec.Struct, frozen=True, kw_only=True):
    """How the judged submission did in one episode.

    Attributes:
        task: The task's id.
        group: The name that the task shares with related tasks.
        weight: How much the task counts in the run's score.
        repeat: Counts the episodes of one task, from 0.
        seat: The seat that the submission played.
        status: `ok`, or how the policy failed. A replay cannot prove that a failure happened.
        message: The cause or traceback of a failure.
        inexact: Whether the log is from other versions or another platform, and replayed
            differently.
        steps: The number of steps played.
        score: The episode's score, which is the track's forfeit if the policy failed.
        metrics: The world's other figures about the episode, by name.
        opponent_score: The mean score of the other seats, if there are any.
        opponent_failure: The status and message of the first other seat that failed.
        log: The log's path, relative to the run's `output` folder.
    """

    task: str
    group: str
    weight: float
    repeat: int
    seat: str
    status: Status
    message: str | None
    inexact: bool
    steps: int
    score: float
    metrics: dict[str, float]
    opponent_score: float | None = None
    opponent_failure: str | None = None
    log: str


class SeatOutcome(NamedTuple):
    """A seat's score and, if its policy failed, the status and message."""

    score: float
    failure: str | None


class Replayed(msgspec.Struct, frozen=True):
    """A log's header, without the task's bytes, and what its replay found.

    Attributes:
        seats: How each seat did, in the world's order.
        was_raised: The episode finished below the forfeit, and so got that.
        is_from_elsewhere: The log names other versions or another platform than the replay's.
    """

    header: Header
    result: EpisodeResult
    seats: dict[str, SeatOutcome]
    was_raised: bool
    is_from_elsewhere: bool


def replay(log: LogFile, track: Track | None = None) -> Replayed:
    """Replay a log. One of an organiser's environment needs its track.

    Raises:
        LogError: The log is damaged, or breaks the rules.
    """
    with replaying(log, track) as run:
        return run.finish()


@contextmanager
def replaying(log: LogFile, track: Track | None = None) -> Iterator["Replayer"]:
    """Yield a replay that has not begun, so that watchers can join its match."""
    header, records = log.open()
    owner = track if track and track.rules.names_code else None
    with closing(_match(header, log.task(header), owner)) as match:
        yield Replayer(match, records, log.name)


def _match(header: Header, data: bytes, owner: Track | None) -> LoggedMatch:
    """Begin a log's match. An organiser's code is loaded only from `owner`, never from the log."""
    try:
        if owner and owner.rules != header.rules and owner.rules != header.rules.completed():
            raise InputError("its rules, or its environment's code or files, are not the track's")
        world = owner.world if owner else header.rules.make_world()
        if set(header.choices) != set(world.seats) or header.key.seat not in world.seats:
            raise InputError(f"the world's seats are {', '.join(world.seats)}")
        if owner and any(header.choices.values()):
            raise InputError("its world has no choices")
        if not abs(header.rules.forfeit) <= MAX_SCORE or not 0 <= header.key.world_seed < 2**64:
            raise InputError("the forfeit or the seed is out of range")
        task = world.decode_task(data)
        if world.describe_task(task).id != header.key.task:
            raise InputError(f"its task is not {show(header.key.task)}")
        return LoggedMatch(world, header, task)
    except (MissingExtraError, TrackNeededError, WorldError):
        raise
    except (InputError, RecursionError) as error:
        raise LogError(f"the log's header is wrong: {error}") from None


def summarise(match: LoggedMatch, log: str, *, inexact: bool) -> EpisodeResult:
    """Return the result of a match that is over, and was played from a log."""
    header, seat = match.header, match.header.key.seat
    info, failure = match.world.describe_task(match.task), match.failures.get(seat)
    score, metrics = match.outcome(seat)
    others = [match.outcome(other).score for other in match.spaces if other != seat]
    rivals = [each for each in match.failures.values() if each.seat != seat]
    return EpisodeResult(
        task=info.id,
        group=info.group,
        weight=float(info.weight),
        repeat=header.key.repeat,
        seat=seat,
        status=failure.status if failure else "ok",
        message=failure.message if failure else None,
        inexact=inexact,
        steps=match.steps,
        score=score,
        metrics=dict(metrics),
        opponent_score=statistics.fmean(others) if others else None,
        opponent_failure=f"{rivals[0].status}: {rivals[0].message}" if rivals else None,
        log=log,
    )


class Replayer:
    """Applies a log's records to its match."""

    def __init__(self, match: LoggedMatch, records: Iterator[Record], name: str) -> None:
        self.match, self._records, self._name = match, records, name
        header = match.header
        versions = current_versions(header.rules.world, match.world, header.choices.values())
        self._may_drift = header.versions != versions
        self.has_drifted = False

    def finish(self) -> Replayed:
        """Follow the log to its end."""
        match = self.match
        for record in self._records:
            if isinstance(record, Steps) and record.actions:
                for actions in record.actions:
                    self._step(actions)
                self._compare(record.digest)
            elif isinstance(record, Block):
                self._block(record)
            elif (
                isinstance(record, Failure) and record.seat in match.spaces.keys() - match.failures
            ):
                match.forfeit(record.seat, record)
            elif isinstance(record, End):
                self._end(record)
                if next(self._records, None):
                    raise LogError("the log goes on after its end")
                return self._replayed(inexact=self.has_drifted or record.drifted)
            else:
                raise LogError(f"the log has a record out of place after step {match.steps}")
        raise LogError(f"the log is cut short after step {match.steps}")

    def _replayed(self, *, inexact: bool) -> Replayed:
        match, header = self.match, msgspec.structs.replace(self.match.header, task=None)
        result = summarise(match, self._name, inexact=inexact)
        is_at_forfeit = result.status == "ok" and result.score == header.rules.forfeit
        was_raised = is_at_forfeit and match.episode.outcome(result.seat).score < result.score
        causes = {seat: f"{each.status}: {each.message}" for seat, each in match.failures.items()}
        seats = {
            seat: SeatOutcome(match.outcome(seat).score, causes.get(seat)) for seat in match.spaces
        }
        return Replayed(header, result, seats, was_raised, self._may_drift)

    def _block(self, record: Block) -> None:
        try:
            block = self.match.legal_block(record.actions)
        except ActionError as error:
            raise LogError(str(error)) from None
        if self.match.advance_block(block) < blocks.length(block):
            self._drift("the log goes on after the episode has ended")
        self._compare(record.digest)

    def _step(self, actions: list[Any]) -> None:
        match = self.match
        if not match.acting or len(actions) != len(match.acting):
            self._drift(f"the log has {len(actions)} actions for {len(match.acting)} live seats")
            self._idle_step()
            return
        try:
            legal = list(map(match.legal, match.acting, actions))
        except ActionError as error:
            self._check_spaces(actions)
            self._drift(str(error))
            self._idle_step()
        else:
            match.advance(legal)

    def _check_spaces(self, actions: list[Any]) -> None:
        """Refuse an action outside the action space, which no drift can explain."""
        try:
            for seat, action in zip(self.match.acting, actions, strict=True):
                self.match.checkers[seat](action)
        except ActionError as error:
            raise LogError(f"at step {self.match.steps}, {error}") from None

    def _idle_step(self) -> None:
        if acting := self.match.acting:
            self.match.advance(list(map(self.match.idle_action, acting)))

    def _end(self, end: End) -> None:
        self._compare(end.digest)
        if self.match.acting:
            self._drift("the log ends before the episode does")
        elif end.steps != self.match.steps:
            self._drift(f"the log claims {end.steps} steps")
        # Where rewards are negative, a log must not gain by stopping early.
        while self.match.acting:
            self._idle_step()

    def _compare(self, digest: bytes) -> None:
        if digest != self.match.episode.digest():
            self._drift("the state is not the one that the log records")

    def _drift(self, cause: str) -> None:
        if not self._may_drift:
            raise LogError(f"at step {self.match.steps}, {cause}")
        self.has_drifted = True
