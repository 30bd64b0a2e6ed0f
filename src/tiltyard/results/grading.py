"""Turns a score into a grade."""

import datetime as dt
import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple

import msgspec

from tiltyard.results.statistics import format_score

_Points = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Threshold(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The points for a score of at least so much."""

    score: Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]
    points: _Points


class Goal(NamedTuple):
    """Something that earns points, in words, and whether a score has reached it."""

    text: str
    points: float
    is_met: bool


class Grading(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A grade is the highest points of any goal that is met. Without goals, it is the score.

    Attributes:
        baselines: The points for scoring more than each of these on the same episodes.
        late_days: How long after its deadline an upload is still taken.
        late_penalty: The percentage of its grade that it loses for each day, or part of one.
    """

    thresholds: list[Threshold] = []
    baselines: dict[str, _Points] = {}
    late_days: Annotated[float, msgspec.Meta(ge=0, le=365)] = 0
    late_penalty: Annotated[float, msgspec.Meta(ge=0, le=100)] = 0

    def __post_init__(self) -> None:
        if self.late_penalty and self.most_points is None:
            raise ValueError(
                "late_penalty needs points to deduct from. Add thresholds or baselines"
            )

    @property
    def most_points(self) -> float | None:
        """The best grade, if there are goals."""
        points = [*(each.points for each in self.thresholds), *self.baselines.values()]
        return max(points, default=None)

    def goals(self, score: float = -math.inf, baselines: Mapping[str, float] = {}) -> list[Goal]:
        """Return the goals from the least points to the most, given the baselines' scores."""
        goals = [
            Goal(f"Score at least {format_score(each.score)}", each.points, score >= each.score)
            for each in self.thresholds
        ]
        goals += (
            Goal(f"Beat the baseline {name}", points, score > baselines.get(name, math.inf))
            for name, points in self.baselines.items()
        )
        return sorted(goals, key=lambda each: each.points)

    def grade(self, score: float, baselines: Mapping[str, float], days_late: int = 0) -> float:
        """Return the grade of a score."""
        if not (goals := self.goals(score, baselines)):
            return score
        points = max((each.points for each in goals if each.is_met), default=0)
        return round(points * max(1 - days_late * self.late_penalty / 100, 0), 2)


def days_late(uploaded: dt.datetime, deadline: dt.datetime | None) -> int:
    """Return the number of days that have begun since a deadline."""
    return max(math.ceil((uploaded - deadline) / dt.timedelta(days=1)), 0) if deadline else 0
