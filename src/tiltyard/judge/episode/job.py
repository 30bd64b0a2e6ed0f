"""One episode that is due, as plain data."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, ClassVar

import msgspec

from tiltyard.core.seeds import derive_seed
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.spec.run_spec import RunSpec
from tiltyard.judge.spec.schedule import EpisodeKey, Schedule, safe_name


class Job(msgspec.Struct, frozen=True, tag=True):
    """Something for a worker to do.

    Attributes:
        returns: The type of the answer.
        is_local: It reads the caller's files, so no node of a cluster can do it.
    """

    returns: ClassVar[Any] = None
    is_local: ClassVar[bool] = False


class Times(msgspec.Struct, frozen=True):
    """The measured time of the submission alone, and of its whole episode before the replay."""

    thinking_seconds: float
    play_seconds: float


class Played(msgspec.Struct, frozen=True):
    """An episode's log, what each seat printed, and how long it took. It holds no score."""

    log: bytes
    printed: dict[str, bytes]
    times: Times


class EpisodeJob(Job, frozen=True):
    """One episode of a spec, with an entrant in each seat.

    Attributes:
        seal: That of the spec. In an audit of format 1, this and `entrants` are empty.
        number: Its place in the schedule.
        task: The encoded task. An audit takes it from the log.
        log: The path of its log within the store. It is safe on any file system.
    """

    returns: ClassVar[Any] = Played

    seal: str | None
    entrants: dict[str, Entrant]
    number: int
    key: EpisodeKey
    task: bytes | None
    log: str


def episode_jobs(
    spec: RunSpec,
    seal: str | None,
    schedule: Schedule,
    numbers: Iterable[int],
    entrants: tuple[Entrant | None, Entrant | None],
    prefix: str,
) -> Iterator[EpisodeJob]:
    """Yield the jobs in which the first entrant has one seat, and the second all others.

    On a hidden track they come in a secret order, so that the order tells a policy nothing.
    """
    if spec.rules.hidden:
        numbers = sorted(numbers, key=partial(derive_seed, spec.seed, "order"))
    for number in numbers:
        key, task = schedule.key(number, spec.seed), schedule.tasks[schedule.task_index(number)]
        seated = {seat: each for seat in schedule.seats if (each := entrants[seat != key.seat])}
        log = f"{prefix}{number:06d}-{safe_name(task.id)}.tlog"
        yield EpisodeJob(seal, seated, number, key, task.data, log)
