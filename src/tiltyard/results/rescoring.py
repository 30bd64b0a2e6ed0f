"""What a run's episodes would have earned under another reward."""

from collections.abc import Sequence

import msgspec

from tiltyard.judge.replay import Replayed
from tiltyard.results.records import to_json


class RescoredEpisode(msgspec.Struct, frozen=True):
    """One episode's sum of the reward over its steps, and of each named term."""

    task: str
    status: str
    steps: int
    total: float
    terms: dict[str, float]
    log: str


class Rescoring(msgspec.Struct, frozen=True):
    """The totals under a reward, with their plain means over the episodes. It is not a score."""

    reward: str
    mean: float
    terms: dict[str, float]
    episodes: list[RescoredEpisode]

    def __repr__(self) -> str:
        return f"<Rescoring: mean {self.mean:g} over {len(self.episodes)} episodes>"

    def to_json(self) -> bytes:
        """Return indented JSON. A total that is not finite becomes null."""
        return to_json(self)


def summarise(reward: str, replays: Sequence[Replayed]) -> Rescoring:
    """Collect replays that were made under a reward."""
    episodes = [
        RescoredEpisode(
            each.result.task,
            each.result.status,
            each.result.steps,
            each.total_reward,
            each.terms,
            each.result.log,
        )
        for each in replays
    ]
    terms = {name: _mean([each.terms[name] for each in episodes]) for name in episodes[0].terms}
    return Rescoring(reward, _mean([each.total for each in episodes]), terms, episodes)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)  # Unlike fsum, it lets infinities of both signs give NaN.
