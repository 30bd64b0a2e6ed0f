"""Everything that decides a score, and its hash: the seal."""

import hashlib
from typing import Any, Self

import msgspec

from tiltyard.core.files import legible
from tiltyard.core.schedule import Schedule, task_hash, tasks_hash
from tiltyard.core.seeds import MASTER_SEED_BITS
from tiltyard.core.track import EpisodeCount, Limits, Rules
from tiltyard.judge.entrants.entrant import Entrant

NOT_IN_FIRST_SEAL = "the limits, the choices, the opponent and any data files"


class TaskSet(msgspec.Struct, frozen=True):
    """The tasks of a run.

    Attributes:
        source: The name of their file or folder, unless they were generated.
        episodes: The number for each task and seat.
        sha256: One hash of all tasks, in order.
    """

    source: str | None
    split: str | None
    count: EpisodeCount
    episodes: EpisodeCount
    sha256: str

    @classmethod
    def of(cls, schedule: Schedule) -> Self:
        """Describe a schedule's tasks."""
        source = legible(schedule.source.resolve().name) if schedule.source else None
        sha256 = tasks_hash(task_hash(task.data) for task in schedule.tasks)
        return cls(source, schedule.split, len(schedule.tasks), schedule.episodes, sha256)


class RunSpec(msgspec.Struct, frozen=True, kw_only=True):
    """A track with its overrides applied.

    Attributes:
        choices: What a submission may set. Files of format 1 do not say.
        opponent: Who plays the other seats of a run. A tournament keeps the track's, unused, so
            that it has the track's seal.
    """

    rules: Rules
    limits: Limits
    choices: dict[str, list[Any]] | None = None
    opponent: Entrant | None
    tasks: TaskSet
    seed: int

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**MASTER_SEED_BITS:
            raise ValueError("the seed is out of range")

    @property
    def seal(self) -> str:
        """The hash that an organiser can publish, and that gives away no secret."""
        # Leaving out what has its default keeps the seal when a later release adds a limit.
        limits, defaults = map(msgspec.structs.asdict, (self.limits, Limits()))
        return _hash(
            {
                "rules": self.rules,
                "limits": {name: each for name, each in limits.items() if each != defaults[name]},
                "choices": self.choices,
                "opponent": self.opponent and self.opponent.identity(),
                "tasks": [self.tasks.sha256, self.tasks.count, self.tasks.episodes],
                "seed": hex(self.seed),
            }
        )

    @property
    def first_seal(self) -> str:
        """The hash that Tiltyard 0.1 published."""
        rules = msgspec.structs.asdict(self.rules)
        del rules["files_sha256"]
        return _hash([rules, self.tasks.sha256, self.tasks.episodes, hex(self.seed)])


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
