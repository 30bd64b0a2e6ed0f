"""Which episodes a run has: its tasks, their repeats and seats, and each one's seeds."""

import hashlib
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec

from tiltyard.core.errors import InputError, require_count, show, unknown
from tiltyard.core.files import StrPath
from tiltyard.core.seeds import derive_seed, secret_seed
from tiltyard.core.world import SPLITS
from tiltyard.judge.track import MAX_EPISODES, Track, master_seed


class Selection(msgspec.Struct, frozen=True):
    """What the person running the judge sets in place of the track's own values."""

    tasks: StrPath | None = None
    split: str | None = None
    limit: int | None = None
    episodes: int | None = None
    seed: int | str | None = None


class EncodedTask(NamedTuple):
    """A task as the judge carries it."""

    id: str
    data: bytes


class Slot(msgspec.Struct, frozen=True):
    """One episode of a run.

    Attributes:
        task: The task's id.
        repeat: Counts the episodes of one task, from 0.
        seat: The seat of the submission being judged.
        world_seed: Never reaches a policy.
        policy_seeds: The seed that the policy in each seat gets.
    """

    task: str
    repeat: int
    seat: str
    world_seed: int
    policy_seeds: dict[str, int]


@dataclass(frozen=True)
class Schedule:
    """The tasks and seed of a run.

    Attributes:
        source: The file or folder of the tasks, unless they are generated.
        episodes: The number for each task and seat.
    """

    tasks: list[EncodedTask]
    source: Path | None
    split: str | None
    episodes: int
    seed: int

    def size(self, seats: Sequence[str]) -> int:
        """Return the number of all episodes."""
        return len(self.tasks) * self.episodes * len(seats)


def make_schedule(track: Track, selection: Selection) -> Schedule:
    """Load or generate a run's tasks."""
    limit = None if selection.limit is None else require_count("limit", selection.limit)
    episodes = track.episodes if selection.episodes is None else selection.episodes
    if not isinstance(selection.tasks, str | os.PathLike | None):
        raise InputError(f"tasks is {show(selection.tasks)}, but must be a path. Save them first")
    seed = _seed(track, selection)
    source = track.tasks_path if selection.tasks is None else Path(selection.tasks).expanduser()
    split = (selection.split or track.split or "").lower() or None
    world = track.world
    if source:
        tasks = list(world.load_tasks(source, split))[:limit]
    else:
        ids = _generated_ids(track, split)[:limit]
        tasks = [world.generate_task(derive_seed(seed, "task", name), name) for name in ids]
    total = len(tasks) * require_count("episodes", episodes) * len(world.seats)
    if not 0 < total <= MAX_EPISODES:
        raise InputError(f"the run would have {total:,} episodes. It needs 1 to {MAX_EPISODES:,}")
    encoded = [EncodedTask(world.describe_task(task).id, world.encode_task(task)) for task in tasks]
    ((commonest, count),) = Counter(task.id for task in encoded).most_common(1)
    if count > 1:
        raise InputError(
            f"{source}: {count} tasks have the id {show(commonest)}. Give each its own"
        )
    return Schedule(encoded, source, split, episodes, seed)


def _seed(track: Track, selection: Selection) -> int:
    if selection.seed is not None:
        return master_seed(selection.seed, hidden=track.rules.hidden)
    if track.seed is not None:
        return track.seed
    if not track.rules.hidden:
        return 0
    warnings.warn(
        f"{track.path} is hidden and has no `seed`, so each output folder gets its own. To compare "
        "submissions from several, give the track a seed",
        stacklevel=1,
    )
    return secret_seed()


def _generated_ids(track: Track, split: str | None) -> list[str]:
    if track.task_count is None:
        raise InputError(f"{track.path}: give [tasks] a `path` or a `count`, or pass --tasks")
    if split and split not in SPLITS:
        raise InputError(unknown("split", split, SPLITS))
    return [f"{split or 'generated'}-{index}" for index in range(track.task_count)]


def slots(task: str, episodes: int, seats: Sequence[str], seed: int) -> Iterator[Slot]:
    """Yield a task's episodes. Their seeds depend on no other task, and on no order of play."""
    for repeat, seat in product(range(episodes), seats):
        yield _slot(task, repeat, seat, seats, seed)


def _slot(task: str, repeat: int, seat: str, seats: Sequence[str], seed: int) -> Slot:
    policy_seeds = {
        each: derive_seed(seed, "policy", task, repeat, each, bits=32) for each in seats
    }
    return Slot(task, repeat, seat, derive_seed(seed, "world", task, repeat), policy_seeds)


class Fixture(NamedTuple):
    """An episode's place in its run, with its task and seeds."""

    number: int
    task: EncodedTask
    slot: Slot

    @property
    def log(self) -> str:
        """The path of its log within the run. It is safe on any file system."""
        return f"episodes/{self.number:06d}-{safe_name(self.slot.task)}.tlog"


def fixtures(schedule: Schedule, seats: Sequence[str], *, shuffled: bool) -> Iterator[Fixture]:
    """Yield a run's episodes in the order of play. Shuffled, it tells a policy nothing."""
    per_task = schedule.episodes * len(seats)
    numbers = list(range(schedule.size(seats)))
    if shuffled:
        numbers.sort(key=partial(derive_seed, schedule.seed, "order"))
    for number in numbers:
        task, (repeat, seat) = (
            schedule.tasks[number // per_task],
            divmod(number % per_task, len(seats)),
        )
        yield Fixture(number, task, _slot(task.id, repeat, seats[seat], seats, schedule.seed))


def task_hash(data: bytes) -> str:
    """Return the SHA-256 of one encoded task."""
    return hashlib.sha256(data).hexdigest()


def tasks_hash(hashes: Iterable[str]) -> str:
    """Return one SHA-256 of a run's task hashes, in order."""
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def safe_name(text: str) -> str:
    """Return as much of a text as can be part of a file's name on any system."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)[:60]
