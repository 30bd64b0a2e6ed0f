"""Which episodes a run has: its tasks, their repeats and seats, and each one's seeds."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from tiltyard.core.errors import InputError, WorldError, require_count, show, unknown
from tiltyard.core.seeds import derive_seed
from tiltyard.core.track import MAX_EPISODES, MAX_SCORE, Track
from tiltyard.core.world import SPLITS, AnyWorld, world_label


class Overrides(msgspec.Struct, frozen=True):
    """Which tasks the person running the judge wants in place of the track's own."""

    tasks: Path | None = None
    split: str | None = None
    limit: int | None = None
    episodes: int | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Check those of a caller's keywords that are overrides."""
        tasks, split, limit, episodes = map(keywords.get, cls.__struct_fields__)
        if not isinstance(tasks, str | os.PathLike | None):
            raise InputError(
                f"tasks is {show(tasks)}, but must be a path. Save the tasks to a file first"
            )
        return cls(
            None if tasks is None else Path(tasks).expanduser().absolute(),
            None if split is None else str(split),
            None if limit is None else min(require_count("limit", limit), 2**62),
            None if episodes is None else min(require_count("episodes", episodes), 2**62),
        )


class EncodedTask(NamedTuple):
    """A task as the judge carries it. An audit knows only the id, and has no `data`."""

    id: str
    data: bytes | None = None


class EpisodeKey(msgspec.Struct, frozen=True):
    """Identifies one episode of a run, and holds its seeds.

    Attributes:
        task: The task's id.
        repeat: Counts the episodes of one task, from 0.
        seat: The seat of the submission being judged.
        world_seed: The world's seed, which no policy ever sees.
        policy_seeds: The seed that the policy in each seat gets.
    """

    task: str
    repeat: int
    seat: str
    world_seed: int
    policy_seeds: dict[str, int]


def episode_key(task: str, repeat: int, seat: str, seats: Iterable[str], seed: int) -> EpisodeKey:
    """Derive an episode's seeds. They depend on no other task, and on no order of play."""
    seeds = {each: derive_seed(seed, "policy", task, repeat, each, bits=32) for each in seats}
    return EpisodeKey(task, repeat, seat, derive_seed(seed, "world", task, repeat), seeds)


class Schedule(msgspec.Struct, frozen=True):
    """The episodes of a run. They are numbered by task, then by repeat, and then by seat.

    Attributes:
        episodes: The number for each task and seat.
        source: The file or folder of the tasks, unless they are generated.
    """

    tasks: list[EncodedTask]
    episodes: int
    seats: tuple[str, ...]
    source: Path | None = None
    split: str | None = None

    def __len__(self) -> int:
        return len(self.tasks) * self.episodes * len(self.seats)

    def task_index(self, number: int) -> int:
        """Return the place of an episode's task."""
        return number // (self.episodes * len(self.seats))

    def key(self, number: int, seed: int) -> EpisodeKey:
        """Return the key of an episode."""
        rounds, seat = divmod(number, len(self.seats))
        task = self.tasks[self.task_index(number)].id
        return episode_key(task, rounds % self.episodes, self.seats[seat], self.seats, seed)


def list_tasks(track: Track, overrides: Overrides, seed: int) -> "list[Any] | GeneratedTasks":
    """Return the tasks of a run."""
    source, split = _origin(track, overrides)
    if source:
        return list(track.world.load_tasks(source, split))[: overrides.limit]
    return GeneratedTasks(track.world, _generated_ids(track, split)[: overrides.limit], seed)


class GeneratedTasks(Sequence[Any]):
    """The tasks that a master seed gives for some ids. Each is made when it is asked for."""

    def __init__(self, world: AnyWorld, ids: list[str], seed: int) -> None:
        self._world, self.ids, self._seed = world, ids, seed

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: Any) -> Any:
        name = self.ids[index]
        return self._world.generate_task(derive_seed(self._seed, "task", name), name)


def _origin(track: Track, overrides: Overrides) -> tuple[Path | None, str | None]:
    split = (overrides.split or track.split or "").lower() or None
    return overrides.tasks or track.tasks_path, split


def make_schedule(track: Track, overrides: Overrides, seed: int) -> Schedule:
    """Load or generate a run's tasks."""
    world, episodes = track.world, overrides.episodes or track.episodes
    (source, split), listed = _origin(track, overrides), list_tasks(track, overrides, seed)
    tasks = [listed[index] for index in range(len(listed))]
    total = len(tasks) * episodes * len(world.seats)
    if not 0 < total <= MAX_EPISODES:
        raise InputError(f"the run would have {total:,} episodes. It needs 1 to {MAX_EPISODES:,}")
    infos = list(map(world.describe_task, tasks))
    for info in (info for info in infos if not 0 <= info.weight < MAX_SCORE):
        raise WorldError(
            f"{world_label(world)} gives {show(info.id)} the weight {info.weight}, but a weight "
            f"must be at least 0 and below {MAX_SCORE:g}"
        )
    ((commonest, count),) = Counter(info.id for info in infos).most_common(1)
    if count > 1:
        raise InputError(
            f"{source}: {count} tasks have the id {show(commonest)}. Give each task its own id"
        )
    pairs = zip(infos, tasks, strict=True)
    encoded = [EncodedTask(info.id, world.encode_task(task)) for info, task in pairs]
    return Schedule(encoded, episodes, tuple(world.seats), source, split)


def _generated_ids(track: Track, split: str | None) -> list[str]:
    if track.task_count is None:
        raise InputError(f"{track.path}: give [tasks] a `path` or a `count`, or pass --tasks")
    if split and split not in SPLITS:
        raise InputError(unknown("split", split, SPLITS))
    return [f"{split or 'generated'}-{index}" for index in range(track.task_count)]


def task_hash(data: bytes | None) -> str:
    """Return the SHA-256 of one encoded task."""
    return hashlib.sha256(data or b"").hexdigest()


def tasks_hash(hashes: Iterable[str]) -> str:
    """Return one SHA-256 of a run's task hashes, in order."""
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def safe_name(text: str) -> str:
    """Return as much of a text as can be part of a file's name on any system."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)[:60]
