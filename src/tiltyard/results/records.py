"""The records of `result.json` and `reward.json`, and the arithmetic that fills them."""

import statistics
from collections.abc import Sequence
from typing import Annotated

import msgspec

from tiltyard.core.seeds import MASTER_SEED_BITS
from tiltyard.core.world import AnyWorld, weighted_mean
from tiltyard.judge.log import Versions
from tiltyard.judge.replay import EpisodeResult
from tiltyard.judge.submission import Entrant
from tiltyard.judge.track import MAX_EPISODES, Limits, Rules

FORMAT = 1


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


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """A run's score, and all that is needed to repeat it. No clock has a say in it but timeouts.

    The result of a single log has None for what only a run knows.

    Attributes:
        score: The world's aggregate of the episodes' scores. Higher is better.
        interval: Reserved for a confidence interval of the score. Always None.
        metrics: The weighted mean of each of the episodes' metrics.
        verified: Every episode replayed exactly, and `problems` is empty.
        problems: What `verify` found wrong.
        isolation: The sandbox in which packages ran, or `none`.
        seed: The master seed. On a hidden track it is a secret, like the whole result.
    """

    format: int = FORMAT
    score: float
    interval: tuple[float, float] | None = None
    metrics: dict[str, float]
    verified: bool
    problems: list[str] = []
    isolation: str | None = None
    submission: Entrant | None = None
    opponent: Entrant | None = None
    rules: Rules | None = None
    limits: Limits | None = None
    tasks: TaskSet | None = None
    seed: int | None = None
    versions: Versions | None = None
    episodes: list[EpisodeResult]

    def __post_init__(self) -> None:
        if not 0 <= (self.seed or 0) < 2**MASTER_SEED_BITS:
            raise ValueError(f"the seed {self.seed} is out of range")

    def __repr__(self) -> str:
        state = "verified" if self.verified else "not verified"
        return f"<Result: score {self.score:g} over {len(self.episodes)} episodes, {state}>"

    def to_json(self) -> bytes:
        """Return the content of `result.json`."""
        return to_json(self)


class RewardSummary(msgspec.Struct, frozen=True):
    """Plain statistics of the episodes' scores, without weights. `std` is the population's."""

    mean: float
    median: float
    std: float


def to_json(record: object) -> bytes:
    """Return indented JSON."""
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


def total_score(world: AnyWorld, episodes: Sequence[EpisodeResult]) -> float:
    """Return the score of a run."""
    return world.aggregate([each.score for each in episodes], [each.weight for each in episodes])


def mean_metrics(episodes: Sequence[EpisodeResult]) -> dict[str, float]:
    """Return each metric's weighted mean over the episodes that have it."""
    columns: dict[str, tuple[list[float], list[float]]] = {}
    for episode in episodes:
        for name, value in episode.metrics.items():
            values, weights = columns.setdefault(name, ([], []))
            values.append(value)
            weights.append(episode.weight)
    return {name: weighted_mean(*column) for name, column in columns.items()}


def reward_summary(episodes: Sequence[EpisodeResult]) -> RewardSummary:
    """Return the content of `reward.json`."""
    scores = [episode.score for episode in episodes]
    return RewardSummary(
        statistics.fmean(scores), statistics.median(scores), statistics.pstdev(scores)
    )
