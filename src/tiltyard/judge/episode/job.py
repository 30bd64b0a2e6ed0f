"""One episode that is to be played, as plain data."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import msgspec

from tiltyard.core.schedule import EpisodeKey, Schedule, safe_name
from tiltyard.core.seeds import derive_seed
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.policy.usage import Usage
from tiltyard.judge.spec import RunSpec


class Played(msgspec.Struct, frozen=True):
    """An episode's log, what each seat printed, and what it used. It holds no score."""

    log: bytes
    printed: dict[str, bytes]
    usage: Usage


class EpisodeJob(msgspec.Struct, frozen=True):
    """One episode of a spec, with an entrant in each seat.

    Attributes:
        seal: The spec's seal. In an audit of format 1, this and `entrants` are empty.
        number: Its place in the schedule.
        task: The encoded task. An audit takes it from the log.
        log: The path of its log within the store. It is safe on any file system.
    """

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
    entrants: Sequence[Entrant | None],
    prefix: str,
) -> Iterator[EpisodeJob]:
    """Yield the jobs in which the first entrant has the judged seat, and the others follow it.

    The last entrant takes all seats that are left.
    On a hidden track the jobs come in a secret order, so that the order tells a policy nothing.
    """
    seats, last = schedule.seats, len(entrants) - 1
    if spec.rules.hidden:
        numbers = sorted(numbers, key=partial(derive_seed, spec.seed, "order"))
    for number in numbers:
        key, task = schedule.key(number, spec.seed), schedule.tasks[schedule.task_index(number)]
        places = {seat: (at - number) % len(seats) for at, seat in enumerate(seats)}
        seated = {seat: each for seat in seats if (each := entrants[min(places[seat], last)])}
        log = f"{prefix}{number:06d}-{safe_name(task.id)}.tlog"
        yield EpisodeJob(seal, seated, number, key, task.data, log)
