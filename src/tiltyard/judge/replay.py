"""Scores an episode from its log alone. This is the only source of scores."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from tiltyard.core.errors import ActionError, InputError, MissingExtraError, show
from tiltyard.core.world import AnyWorld, Reward
from tiltyard.judge.log import (
    End,
    Failure,
    FailureStatus,
    Header,
    LogError,
    Record,
    Steps,
    current_versions,
    open_log,
    read_task,
)
from tiltyard.judge.match import Match, SeatReward


class EpisodeResult(msgspec.Struct, frozen=True, kw_only=True):
    """How the judged submission did in one episode.

    Attributes:
        task: With `group` and `weight`, what the world says of the task.
        repeat: Counts the episodes of one task, from 0.
        seat: The submission's seat.
        status: `ok`, or how the policy failed. A failure is as reported: no replay can prove it.
        message: A failure's cause or traceback.
        inexact: The log comes from other versions or another platform, and drifted in replay.
        log: The log's path, relative to the run's `output` folder.
    """

    task: str
    group: str
    weight: float
    repeat: int
    seat: str
    status: Literal["ok"] | FailureStatus
    message: str | None
    inexact: bool
    steps: int
    score: float
    metrics: dict[str, float]
    log: str


class Replayed(msgspec.Struct, frozen=True, tag=True):
    """What a replay found.

    Attributes:
        header: The log's header, without the task's bytes.
        total_reward: With `terms`, the sum over the steps of a reward that was asked for.
    """

    header: Header
    result: EpisodeResult
    total_reward: float
    terms: dict[str, float]


def replay(folder: Path, name: str, reward: Reward | None = None) -> Replayed:
    """Replay the log `folder / name`.

    Raises:
        LogError: The log is damaged, or breaks the rules.
    """
    with open_log(folder / name) as (header, records):
        world, task, match = _set_up(folder / name, header)
        run = _Replay(match, header, reward)
        run.follow(records)
    seat, info = header.slot.seat, world.describe_task(task)
    failure = match.failures.get(seat)
    score, metrics = match.outcome(seat)
    result = EpisodeResult(
        task=info.id,
        group=info.group,
        weight=float(info.weight),
        repeat=header.slot.repeat,
        seat=seat,
        status=failure.status if failure else "ok",
        message=failure.message if failure else None,
        inexact=run.drifted,
        steps=match.steps,
        score=score,
        metrics=dict(metrics),
        log=name,
    )
    return Replayed(msgspec.structs.replace(header, task=None), result, run.total_reward, run.terms)


def _set_up(log: Path, header: Header) -> tuple[AnyWorld, Any, Match]:
    data = read_task(log, header)
    try:
        world = header.rules.make_world()
        if set(header.choices) != set(world.seats) or header.slot.seat not in world.seats:
            raise InputError(f"the world's seats are {', '.join(world.seats)}")
        if not math.isfinite(header.rules.forfeit) or not 0 <= header.slot.world_seed < 2**64:
            raise InputError("the forfeit or the seed is out of range")
        task = world.decode_task(data)
        if world.describe_task(task).id != header.slot.task:
            raise InputError(f"its task is not {show(header.slot.task)}")
        return world, task, Match(world, header, task)
    except MissingExtraError:
        raise
    except (InputError, RecursionError) as error:
        raise LogError(f"the log's header is wrong: {error}") from None


class _Replay:
    def __init__(self, match: Match, header: Header, reward: Reward | None) -> None:
        self._match = match
        self._seats = header.choices.keys()
        self._may_drift = header.versions != current_versions(header.rules.world)
        self._reward = SeatReward(reward, match, header.slot.seat) if reward is not None else None
        self.drifted = False
        self.total_reward = 0.0
        self.terms = dict.fromkeys(self._reward.bound.names if self._reward else (), 0.0)

    def follow(self, records: Iterator[Record]) -> None:
        match = self._match
        for record in records:
            if isinstance(record, Steps) and record.actions:
                for actions in record.actions:
                    self._step(actions)
                self._compare(record.digest)
            elif isinstance(record, Failure) and record.seat in self._seats - match.failures.keys():
                match.forfeit(record)
            elif isinstance(record, End):
                self._end(record)
                if next(records, None):
                    raise LogError("the log goes on after its end")
                return
            else:
                raise LogError(f"the log has a record out of place after step {match.steps}")
        raise LogError(f"the log is cut short after step {match.steps}")

    def _step(self, actions: list[Any]) -> None:
        match = self._match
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
            self._advance(legal)

    def _check_spaces(self, actions: list[Any]) -> None:
        """Refuse an action outside the action space, which no drift can explain."""
        try:
            for seat, action in zip(self._match.acting, actions, strict=True):
                self._match.checkers[seat](action)
        except ActionError as error:
            raise LogError(f"at step {self._match.steps}, {error}") from None

    def _idle_step(self) -> None:
        if acting := self._match.acting:
            self._advance([self._match.episode.idle_action(seat) for seat in acting])

    def _advance(self, actions: list[Any]) -> None:
        self._match.advance(actions)
        if self._reward and (reward := self._reward.after_step()) is not None:
            self.total_reward += reward
            for name, value in self._reward.bound.terms().items():
                self.terms[name] += value

    def _end(self, end: End) -> None:
        self._compare(end.digest)
        if self._match.acting:
            self._drift("the log ends before the episode does")
        elif end.steps != self._match.steps:
            self._drift(f"the log claims {end.steps} steps")
        # Where rewards are negative, a log must not gain by stopping early.
        while self._match.acting:
            self._idle_step()

    def _compare(self, digest: bytes) -> None:
        if digest != self._match.episode.digest():
            self._drift("the state is not the one that the log records")

    def _drift(self, cause: str) -> None:
        if not self._may_drift:
            raise LogError(f"at step {self._match.steps}, {cause}")
        self.drifted = True
