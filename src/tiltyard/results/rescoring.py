"""What a run's episodes would have earned under another reward."""

import msgspec

from tiltyard.core.track import Track
from tiltyard.core.world import Reward
from tiltyard.judge.episode.log import LogFile
from tiltyard.judge.episode.replay import replaying
from tiltyard.results.records import Record
from tiltyard.reward.seats import SeatReward


class RescoredEpisode(msgspec.Struct, frozen=True):
    """One episode's sum of the reward over its steps, and of each named term."""

    task: str
    status: str
    steps: int
    total: float
    terms: dict[str, float]
    log: str


class Rescoring(Record, frozen=True):
    """The totals under a reward, with their plain means over the episodes. It is not a score."""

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
