"""The records of a run's files, and the arithmetic that fills them."""

import hashlib
import statistics as plain
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec

from tiltyard.core.seeds import MASTER_SEED_BITS
from tiltyard.core.world import weighted_mean
from tiltyard.judge.log import Versions
from tiltyard.judge.replay import EpisodeResult
from tiltyard.judge.schedule import Schedule, task_hash, tasks_hash
from tiltyard.judge.submission import Entrant
from tiltyard.judge.track import MAX_EPISODES, Limits, Rules
from tiltyard.results import statistics
from tiltyard.results.statistics import Interval
from tiltyard.sandbox import Grants

FORMAT = 1


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """What a command returns, and prints under `--json`."""

    def to_json(self) -> bytes:
        """Return indented JSON. A number that is not finite becomes null."""
        return to_json(self)


def to_json(record: object) -> bytes:
    """Return indented JSON."""
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


class TaskSet(msgspec.Struct, frozen=True):
    """The tasks of a run.

    Attributes:
        source: The name of their file or folder, unless they were generated.
        episodes: The number for each task and seat.
        sha256: One hash of all tasks, in order.
    """

    source: str | None
    split: str | None
    count: int
    episodes: Annotated[int, msgspec.Meta(ge=1, le=MAX_EPISODES)]
    sha256: str

    @classmethod
    def of(cls, schedule: Schedule) -> "TaskSet":
        """Describe a schedule's tasks."""
        source = schedule.source.resolve().name if schedule.source else None
        sha256 = tasks_hash(task_hash(task.data) for task in schedule.tasks)
        return cls(source, schedule.split, len(schedule.tasks), schedule.episodes, sha256)


class Image(msgspec.Struct, frozen=True):
    """The container image of a run. A folder has no hash."""

    name: str
    sha256: str | None


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """All that makes a run the one that it is. Only the same plan may resume it."""

    isolation: str
    image: Image | None
    grants: Grants
    submission: Entrant | None
    opponent: Entrant | None
    rules: Rules
    limits: Limits
    tasks: TaskSet
    seed: int
    versions: Versions


def track_hash(rules: Rules, tasks: TaskSet, seed: int) -> str:
    """Return the hash that an organiser can publish, and that gives away no secret."""
    sealed = [rules, tasks.sha256, tasks.episodes, hex(seed)]
    return hashlib.sha256(msgspec.json.encode(sealed, order="sorted")).hexdigest()


class Result(Record, frozen=True, kw_only=True):
    """A run's score, and all that is needed to repeat it. No clock has a say in it but timeouts.

    The result of a single log has None for what only a run knows.

    Attributes:
        score: The world's aggregate of the episodes' scores. Higher is better.
        interval: The score's 95% bootstrap interval, unless there is only one episode.
        median: With `iqm`, the interquartile mean: of the episodes' scores, by weight.
        metrics: The weighted mean of each of the episodes' metrics.
        verified: Every episode replayed exactly, and `problems` is empty.
        problems: What `verify` found wrong, or the episodes that the judge failed to play.
        isolation: The sandbox in which packages ran, or `none`.
        seed: The master seed. On a hidden track it is a secret, like the whole result.
        track_hash: One hash of the rules, the tasks and the seed.
    """

    format: int = FORMAT
    score: float
    interval: Interval | None = None
    median: float | None = None
    iqm: float | None = None
    metrics: dict[str, float]
    verified: bool
    problems: list[str] = []
    isolation: str | None = None
    image: Image | None = None
    grants: Grants | None = None
    submission: Entrant | None = None
    opponent: Entrant | None = None
    rules: Rules | None = None
    limits: Limits | None = None
    tasks: TaskSet | None = None
    seed: int | None = None
    track_hash: str | None = None
    versions: Versions | None = None
    episodes: list[EpisodeResult]

    def __post_init__(self) -> None:
        if not 0 <= (self.seed or 0) < 2**MASTER_SEED_BITS:
            raise ValueError(f"the seed {self.seed} is out of range")

    def __repr__(self) -> str:
        state = "verified" if self.verified else "not verified"
        return f"<Result: score {self.score:g} over {len(self.episodes)} episodes, {state}>"

    @property
    def statuses(self) -> dict[str, int]:
        """The number of episodes with each status, the commonest first."""
        return dict(Counter(episode.status for episode in self.episodes).most_common())


class PublicResult(Record, frozen=True, kw_only=True):
    """What a participant may see of a hidden run: no task, no seed and no word of the policy's."""

    format: int = FORMAT
    track: str
    track_hash: str
    submission: Entrant
    score: float
    interval: Interval | None
    median: float | None
    iqm: float | None
    metrics: dict[str, float]
    statuses: dict[str, int]
    verified: bool
    isolation: str | None

    @classmethod
    def of(cls, result: Result) -> "PublicResult":
        """Take the public part of a run's result."""
        assert result.rules
        shared = {name: getattr(result, name) for name in cls.__struct_fields__ if name != "track"}
        return cls(track=result.rules.track, **shared)


class Figures(NamedTuple):
    """The fields of a `Result` that follow from its episodes."""

    score: float
    interval: Interval | None
    median: float
    iqm: float
    metrics: dict[str, float]


def figures(rules: Rules, episodes: Sequence[EpisodeResult]) -> Figures:
    """Return a run's score, with the statistics beside it."""
    scores, design = [each.score for each in episodes], statistics.Design.of(episodes)
    aggregate = rules.aggregator()
    score = aggregate(scores, [each.weight for each in episodes])
    return Figures(
        score,
        statistics.interval(score, design.deviations(scores, aggregate), min(scores), max(scores)),
        statistics.median(scores, design.weights),
        statistics.interquartile_mean(scores, design.weights),
        _mean_metrics(episodes),
    )


def _mean_metrics(episodes: Sequence[EpisodeResult]) -> dict[str, float]:
    """Return each metric's weighted mean over the episodes that have it."""
    columns: dict[str, tuple[list[float], list[float]]] = {}
    for episode in episodes:
        for name, value in episode.metrics.items():
            values, weights = columns.setdefault(name, ([], []))
            values.append(value)
            weights.append(episode.weight)
    return {name: weighted_mean(*column) for name, column in columns.items()}


class RewardSummary(msgspec.Struct, frozen=True):
    """Plain statistics of the episodes' scores, without weights. `std` is the population's."""

    mean: float
    median: float
    std: float


def reward_summary(episodes: Sequence[EpisodeResult]) -> RewardSummary:
    """Return the content of `reward.json`."""
    scores = [episode.score for episode in episodes]
    return RewardSummary(plain.fmean(scores), plain.median(scores), plain.pstdev(scores))
