"""Whether a package repeats itself."""

from tiltyard.judge.episode.repeats import Difference
from tiltyard.results.records import Record


class Check(Record, frozen=True, kw_only=True):
    """What two plays of the same episodes have shown.

    Attributes:
        repeats: Each episode went the same way both times.
        differences: One for each episode that did not.
        failure: The status and message of the first episode that the package failed, if any.
    """

    repeats: bool
    episodes: int
    differences: list[Difference]
    failure: str | None
