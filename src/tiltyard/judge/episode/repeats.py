"""Compares plays of one episode by their actions."""

import zlib
from array import array
from collections.abc import Mapping
from typing import Any

import msgspec

from tiltyard.core.errors import show
from tiltyard.core.track import Track
from tiltyard.judge.episode.log import LogFile
from tiltyard.judge.episode.replay import replaying
from tiltyard.judge.policy.guest.wire import encode


class Difference(msgspec.Struct, frozen=True):
    """The first step at which two plays of an episode differ.

    Attributes:
        task: The id of the episode's task.
        repeat: Counts the episodes of that task, from 0.
        step: The number of the step, from 0.
        seat: The seat that acted differently.
        first: The seat's action in the first play, or the status with which it failed.
        second: The same for the second play.
    """

    task: str
    repeat: int
    step: int
    seat: str
    first: str
    second: str


class _Moves(list[Mapping[str, Any]]):
    stride = 1

    def after_step(self, actions: Mapping[str, Any]) -> None:
        self.append(actions)


def action_checksums(log: LogFile, track: Track | None) -> tuple[bytes, float]:
    """Replay a log. Return four bytes for each action of the judged seat, and its score."""
    with replaying(log, track) as run:
        run.match.watchers.append(moves := _Moves())
        result = run.finish().result
    own = (zlib.crc32(encode(each[result.seat])) for each in moves if result.seat in each)
    return array("I", own).tobytes(), result.score


def first_difference(first: LogFile, second: LogFile, track: Track) -> Difference | None:
    """Replay two logs of one episode, and compare their actions and then their failures."""
    plays = []
    for log in (first, second):
        with replaying(log, track) as run:
            run.match.watchers.append(moves := _Moves())
            run.finish()
            # What a seat does after the last step is its failure, if it has one.
            moves.append({seat: each.status for seat, each in run.match.failures.items()})
            plays.append(moves)
    key = run.match.header.key
    for step, (ours, theirs) in enumerate(zip(*plays, strict=False)):
        for seat in {**ours, **theirs}:
            one, other = ours.get(seat, "nothing"), theirs.get(seat, "nothing")
            if encode(one) != encode(other):
                return Difference(key.task, key.repeat, step, seat, show(one), show(other))
    return None
