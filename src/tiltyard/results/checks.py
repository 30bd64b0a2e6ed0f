"""Whether a submission is deterministic."""

from tiltyard.judge.episode.repeats import Difference
from tiltyard.results.records import Record


class Check(Record, frozen=True, kw_only=True):
    """The outcome of `check`, which plays the same episodes twice.

    Attributes:
        repeats: True if every episode went the same way both times.
        episodes: The number of episodes that were compared.
        differences: Where the two plays first differ, for each episode in which they do.
        failure: The status and message of the first episode that the submission failed, if any.
    """

    repeats: bool
    episodes: int
    differences: list[Difference]
    failure: str | None
