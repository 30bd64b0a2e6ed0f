"""The records of a run's files."""

from collections import Counter
from typing import Any, Self, TypeVar

import msgspec

from tiltyard.core.track import Limits, Rules
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.episode.log import Header, Versions
from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.judge.policy.usage import Usage
from tiltyard.judge.spec import RunSpec, TaskSet
from tiltyard.results.statistics import Interval
from tiltyard.sandbox import Grants

StructT = TypeVar("StructT", bound=msgspec.Struct)

FORMAT = 2


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """The base class of what a command returns, and prints with `--json`."""

    def to_json(self) -> bytes:
        """Return indented JSON. A number that is not finite becomes null."""
        return to_json(self)


def to_json(record: object) -> bytes:
    """Return indented JSON."""
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


def take(shape: type[StructT], source: object, **others: Any) -> StructT:
    """Make a record from the attributes of another that have the same names."""
    names = (name for name in shape.__struct_fields__ if hasattr(source, name))
    return shape(**{name: getattr(source, name) for name in names} | others)


class Audited(Record, frozen=True, kw_only=True):
    """A record that `verify` can compute again from logs.

    Attributes:
        format: The version of the file format.
        verified: True if every episode replayed exactly, and `problems` is empty.
        problems: What `verify` found wrong, or the episodes that the judge failed to play.
        notes: What `verify` could not check this time, in addition to `claimed`.
        claimed: The keys that replay can never prove, so that you must trust the judge for them.
    """

    format: int = 1
    verified: bool = False
    problems: list[str] = []
    notes: list[str] = []
    claimed: list[str] = []

    def with_problems(self, problems: list[str], notes: list[str] = []) -> Self:  # noqa: B006
        """Internal. Return it with more problems and notes."""
        return msgspec.structs.replace(
            self,
            verified=self.verified and not problems,
            problems=self.problems + problems,
            notes=list(dict.fromkeys(self.notes + notes)),
        )


class Image(msgspec.Struct, frozen=True):
    """The container image of a run. A folder has no hash."""

    name: str
    sha256: str | None


class Plan(RunSpec, frozen=True, kw_only=True):
    """A spec, with who plays it and where. Only the same plan may resume a store.

    Attributes:
        submission: None in a tournament.
    """

    format: int = 1
    submission: Entrant | None
    isolation: str
    image: Image | None
    grants: Grants
    versions: Versions

    @property
    def track_hash(self) -> str:
        """The seal, as the files of its format give it."""
        return self.first_seal if self.format == 1 else self.seal


class Result(Audited, frozen=True, kw_only=True):
    """A run's score, with everything that is needed to repeat the run, as in `result.json`.

    It contains no measured times, so it depends on the clock only if a policy times out.

    Attributes:
        score: The world's aggregate of the episodes' scores. Higher is better. It is NaN if
            `verify` finds that the logs give none.
        interval: The score's 95% confidence interval, if there is one.
        why_no_interval: The reason, if `interval` is None.
        median: The weighted median of the episodes' scores.
        iqm: The weighted interquartile mean of the episodes' scores.
        metrics: The weighted mean of each of the episodes' metrics.
        isolation: The sandbox in which submissions ran, or `none`.
        image: The name and hash of the container image, if one was used.
        grants: The extra access that submissions had, such as files, GPUs or the network.
        submission: The name, hash and choices of what was evaluated.
        opponent: The same for whoever played the other seats, if there are any.
        rules: The track's name, its world, the world's options and the forfeit score.
        limits: The track's limits on time, memory and the like.
        choices: The options that the track lets a submission set. It is None in files of format 1.
        tasks: The source, number and hash of the tasks.
        seed: The master seed. On a hidden track, keep it secret, like the rest of the result.
        track_hash: The seal, which is one hash of everything that decides the score.
        versions: The versions of Tiltyard, the world and its engines, and the platform.
        episodes: The result of each episode.
        verified: True if every episode replayed exactly, and `problems` is empty.
        problems: What `verify` found wrong, or the episodes that the judge failed to play.
    """

    score: float
    interval: Interval | None
    why_no_interval: str | None = None
    median: float
    iqm: float
    metrics: dict[str, float]
    isolation: str
    image: Image | None
    grants: Grants
    submission: Entrant
    opponent: Entrant | None
    rules: Rules
    limits: Limits
    choices: dict[str, list[Any]] | None = None
    tasks: TaskSet
    seed: int
    track_hash: str
    versions: Versions
    episodes: list[EpisodeResult]

    def __repr__(self) -> str:
        state = "verified" if self.verified else "not verified"
        return f"<Result: score {self.score:g} over {len(self.episodes)} episodes, {state}>"

    @property
    def statuses(self) -> dict[str, int]:
        """The number of episodes with each status, the commonest first."""
        return dict(Counter(episode.status for episode in self.episodes).most_common())


class Verdict(Audited, frozen=True, kw_only=True):
    """The outcome of `verify` on a single log.

    Attributes:
        score: The episode's score, or 0 if the log does not replay.
        metrics: The episode's metrics.
        rules: The rules that the log names, or None if it does not replay.
        versions: The versions that the log names, or None if it does not replay.
        episodes: A list of the one episode. It is empty if the log does not replay.
    """

    score: float = 0.0
    metrics: dict[str, float] = {}
    rules: Rules | None = None
    versions: Versions | None = None
    episodes: list[EpisodeResult] = []

    @classmethod
    def of(cls, episode: EpisodeResult, header: Header) -> Self:
        """Internal. Describe a log that has replayed."""
        return cls(
            verified=not episode.inexact,
            claimed=["rules", "versions", "episodes.message"],
            score=episode.score,
            metrics=episode.metrics,
            rules=header.rules,
            versions=header.versions,
            episodes=[episode],
        )

    @property
    def statuses(self) -> dict[str, int]:
        """The episode's status with a count of 1, in the same form as `Result.statuses`."""
        return {episode.status: 1 for episode in self.episodes}

    def __getattr__(self, name: str) -> None:
        # Programs for Tiltyard 0.1 got a `Result` here, with None for what only a run knows.
        if name not in Result.__struct_fields__:
            raise AttributeError(name)

    def to_json(self) -> bytes:
        return to_json({name: getattr(self, name) for name in Result.__struct_fields__})


class PublicResult(Record, frozen=True, kw_only=True):
    """What a participant may see of a hidden run: no task, seed, traceback or printed output."""

    format: int = 1
    track: str
    track_hash: str
    submission: Entrant
    score: float
    interval: Interval | None
    why_no_interval: str | None = None
    median: float
    iqm: float
    metrics: dict[str, float]
    statuses: dict[str, int]
    verified: bool
    isolation: str

    @classmethod
    def of(cls, result: Result) -> Self:
        """Take the public part of a run's result."""
        return take(cls, result, track=result.rules.track)


class RewardSummary(msgspec.Struct, frozen=True):
    """Plain statistics of the episodes' scores, without weights. `std` is the population's."""

    mean: float
    median: float
    std: float


class Timing(msgspec.Struct, frozen=True):
    """Measured times. They have their own file so that `result.json` is the same on every run.

    Attributes:
        run_seconds: The duration of the run or, if it was resumed, of its last part.
        episodes: By the path of each one's log.
    """

    run_seconds: float
    episodes: dict[str, Usage]
