"""Bradley-Terry ratings on the Elo scale. They depend on the wins alone, and not on their order."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.results.statistics import Floats, Interval

MEAN_RATING = 1500.0
_POINTS_PER_LOGIT = 400 / math.log(10)
# A wide normal prior keeps the rating of an unbeaten entrant finite.
_PRIOR_LOGITS = 3.0
_NEWTON_STEPS = 200
_NORMAL = 1.96


class MatchResult(msgspec.Struct, frozen=True, kw_only=True):
    """One episode, in which `entrant` had the one `seat` and `opponent` all others.

    Attributes:
        failure: With `opponent_failure`, the status and message of a side that failed.
        log: Its path within the tournament's `output` folder.
    """

    entrant: str
    opponent: str
    seat: str
    task: str
    score: float
    opponent_score: float
    failure: str | None = None
    opponent_failure: str | None = None
    log: str

    @classmethod
    def of(cls, entrant: str, opponent: str, episode: EpisodeResult) -> "MatchResult":
        """Internal. Describe an episode in which `entrant` was the one judged."""
        assert episode.opponent_score is not None
        return cls(
            entrant=entrant,
            opponent=opponent,
            seat=episode.seat,
            task=episode.task,
            score=episode.score,
            opponent_score=episode.opponent_score,
            failure=None if episode.status == "ok" else f"{episode.status}: {episode.message}",
            opponent_failure=episode.opponent_failure,
            log=episode.log,
        )

    @property
    def points(self) -> float:
        """1 if `entrant` won, 0 if it lost, and else 0.5. Failing loses to finishing."""
        ours, theirs = (
            (not self.failure, self.score),
            (not self.opponent_failure, self.opponent_score),
        )
        return 0.5 if ours == theirs else float(ours > theirs)


class Rating(msgspec.Struct, frozen=True, kw_only=True):
    """An entrant's strength. 400 points more mean ten times the odds of winning."""

    rank: int
    entrant: str
    rating: float
    interval: Interval
    wins: int
    draws: int
    losses: int
    failures: int


def failures_by_entrant(matches: Sequence[MatchResult]) -> defaultdict[str, list[str]]:
    """Return the cause of each of an entrant's failures."""
    causes = defaultdict(list)
    for match in matches:
        if match.failure:
            causes[match.entrant].append(match.failure)
        if match.opponent_failure:
            causes[match.opponent].append(match.opponent_failure)
    return causes


def rate(
    entrants: Sequence[str], matches: Sequence[MatchResult]
) -> tuple[list[Rating], list[list[float | None]]]:
    """Return the ratings and the win matrix."""
    numbers: Mapping[str, int] = {name: number for number, name in enumerate(sorted(entrants))}
    won, drawn = np.zeros((2, len(numbers), len(numbers)))
    for match in matches:
        row, column = numbers[match.entrant], numbers[match.opponent]
        won[row, column] += match.points == 1
        won[column, row] += match.points == 0
        drawn[[row, column], [column, row]] += match.points == 0.5
    points, failures = won + drawn / 2, failures_by_entrant(matches)
    strengths, errors = _fit(points)
    # Rounded, so that equal records give equal ratings.
    values = (MEAN_RATING + _POINTS_PER_LOGIT * strengths).round(3)
    margins = (_NORMAL * _POINTS_PER_LOGIT * errors).round(3)
    order = sorted(numbers.items(), key=lambda item: -values[item[1]])
    ratings = [
        Rating(
            rank=1 + int((values > values[row]).sum()),
            entrant=name,
            rating=float(values[row]),
            interval=(float(values[row] - margins[row]), float(values[row] + margins[row])),
            wins=int(won[row].sum()),
            draws=int(drawn[row].sum()),
            losses=int(won[:, row].sum()),
            failures=len(failures[name]),
        )
        for name, row in order
    ]
    games = points + points.T
    matrix = [
        [
            float(points[row, column] / games[row, column]) if games[row, column] else None
            for _, column in order
        ]
        for _, row in order
    ]
    return ratings, matrix


def _fit(points: Floats) -> tuple[Floats, Floats]:
    """Return the likeliest strengths in logits, and their standard errors about their mean."""
    count, games = len(points), points + points.T
    strengths, prior = np.zeros(count), np.eye(count) / _PRIOR_LOGITS**2
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(strengths[None] - strengths[:, None]))
        information = games * chances * chances.T
        curvature = np.diag(information.sum(axis=1)) - information + prior
        step = np.linalg.solve(
            curvature, (points - games * chances).sum(axis=1) - prior @ strengths
        )
        strengths += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-10:
            break
    centring = np.eye(count) - 1 / count
    return strengths, np.sqrt(np.diag(centring @ np.linalg.inv(curvature) @ centring))
