"""What a run's episodes would have earned under another reward."""

import msgspec

from tiltyard.core.track import Track
from tiltyard.core.world import Reward
from tiltyard.judge.episode.log import LogFile
from tiltyard.judge.episode.replay import replaying
from tiltyard.results.records import Record
from tiltyard.reward.seats import SeatReward


class RescoredEpisode(msgspec.Struct, frozen=True):
    """What one episode would have earned under another reward.

    Attributes:
        task: The id of the task.
        status: How the episode ended, such as `ok` or `timeout`.
        steps: The number of steps.
        total: The sum of the reward over those steps.
        terms: The same sum for each named term of the reward.
        log: The path of the episode's log.
    """

    task: str
    status: str
    steps: int
    total: float
    terms: dict[str, float]
    log: str


class Rescoring(Record, frozen=True):
    """The outcome of `rescore`. It describes a training reward, and does not change any score.

    Attributes:
        reward: The reward, as an expression.
        mean: The unweighted mean of the episodes' totals.
        terms: The same mean for each named term of the reward.
        episodes: The totals of each episode.
    """

    reward: str
    mean: float
    terms: dict[str, float]
    episodes: list[RescoredEpisode]

    def __repr__(self) -> str:
        return f"<Rescoring: mean {self.mean:g} over {len(self.episodes)} episodes>"


def rescore_log(log: LogFile, track: Track | None, reward: Reward) -> RescoredEpisode:
    """Replay a log under a reward."""
    with replaying(log, track) as run:
        earned = SeatReward.following(reward, run.match, run.match.header.key.seat)
        found = run.finish().result
    return RescoredEpisode(
        found.task, found.status, found.steps, earned.collect(), earned.collect_terms(), found.log
    )


def summarise(reward: str, episodes: list[RescoredEpisode]) -> Rescoring:
    """Collect the episodes of a run."""
    terms = {name: _mean([each.terms[name] for each in episodes]) for name in episodes[0].terms}
    return Rescoring(
        reward=reward, mean=_mean([each.total for each in episodes]), terms=terms, episodes=episodes
    )


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)  # Unlike fsum, it lets infinities of both signs give NaN.
