"""Ratings from matches: a Bradley-Terry fit on the Elo scale, or scores with partners."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations, product
from typing import NamedTuple

import msgspec
import numpy as np

from tiltyard.results.intervals import Design
from tiltyard.results.matches import MatchResult, duels, failures_by_entrant
from tiltyard.results.statistics import Floats, Interval

MEAN_RATING = 1500.0
POINTS_PER_LOGIT = 400 / math.log(10)
# A wide normal prior keeps the rating of an unbeaten entrant finite.
_PRIOR_LOGITS = 3.0
_NEWTON_STEPS = 200
_NORMAL = 1.96

Matrix = list[list[float | None]]


class Rating(msgspec.Struct, frozen=True, kw_only=True):
    """An entrant's rating in a tournament or on a ladder.

    With more than two sides, a match counts as a win, a draw or a loss against each other side.

    Attributes:
        rank: The entrant's rank. Equal ratings share a rank.
        entrant: The entrant's name.
        rating: Its strength on the Elo scale, where a lead of 400 points means odds of ten to one.
            In a cooperative game, it is the entrant's mean score over its partners.
        interval: The rating's 95% confidence interval. A cooperative game may have none.
        wins: The number of its wins.
        draws: The number of its draws.
        losses: The number of its losses.
        failures: How often its policy failed.
    """

    rank: int
    entrant: str
    rating: float
    interval: Interval | None
    wins: int
    draws: int
    losses: int
    failures: int


class Strength(NamedTuple):
    """A rating with its 95% interval."""

    rating: float
    interval: Interval | None

    @classmethod
    def of(cls, logits: float, error: float) -> "Strength":
        """Put an estimate on the Elo scale. It is rounded, so that equal records tie."""
        rating = float(np.round(MEAN_RATING + POINTS_PER_LOGIT * logits, 3))
        margin = float(np.round(_NORMAL * POINTS_PER_LOGIT * error, 3))
        return cls(rating, (rating - margin, rating + margin))


def rank(strengths: Mapping[str, Strength], matches: Sequence[MatchResult]) -> list[Rating]:
    """Return the entrants from best to worst, with what they have won and lost."""
    record, failures = Counter[tuple[str, float]](), failures_by_entrant(matches)
    for duel in (duel for match in matches for duel in duels(match)):
        record.update((name, duel.points) for name in {*duel.first} - {*duel.second})
        record.update((name, 1 - duel.points) for name in {*duel.second} - {*duel.first})
    ratings: list[Rating] = []
    for name in sorted(strengths, key=lambda name: (-strengths[name].rating, name)):
        rating, interval = strengths[name]
        is_tied = ratings and ratings[-1].rating == rating
        ratings.append(
            Rating(
                rank=ratings[-1].rank if is_tied else len(ratings) + 1,
                entrant=name,
                rating=rating,
                interval=interval,
                wins=record[name, 1],
                draws=record[name, 0.5],
                losses=record[name, 0],
                failures=len(failures[name]),
            )
        )
    return ratings


def win_shares(matches: Sequence[MatchResult]) -> dict[tuple[str, str], float]:
    """Return the share of their duels that one entrant won against another. A draw counts half."""
    points = defaultdict(list)
    for duel in (duel for match in matches for duel in duels(match)):
        first, second = set(duel.first), set(duel.second)
        for one, other in product(first - second, second - first):
            points[one, other].append(duel.points)
            points[other, one].append(1 - duel.points)
    return {pair: sum(each) / len(each) for pair, each in points.items()}


def matrix(ratings: Sequence[Rating], cells: Mapping[tuple[str, str], float]) -> Matrix:
    """Lay out a figure for each pair of entrants, in the order of their ratings."""
    return [[cells.get((row.entrant, each.entrant)) for each in ratings] for row in ratings]


def fit(
    entrants: Sequence[str], matches: Sequence[MatchResult], *, fits_prior: bool = False
) -> dict[str, Strength]:
    """Return the likeliest strengths. The order of the matches does not matter.

    A team is as strong as the sum of its members. Where matches were chosen by earlier results, a
    prior that is too wide spreads the ratings out, so `fits_prior` takes its width from the data.
    """
    from scipy import sparse  # It takes a while to import, and workers never need it.

    numbers = {name: number for number, name in enumerate(sorted(entrants))}
    found = Counter(duel for match in matches for duel in duels(match))
    sides = sparse.lil_array((len(found), len(numbers)))
    points, games = np.zeros((2, len(found)))
    for row, (duel, count) in enumerate(sorted(found.items())):
        points[row], games[row] = duel.points, duel.weight * count
        for sign, side in ((1, duel.first), (-1, duel.second)):
            for name in side:
                sides[row, numbers[name]] += sign
    design, size, variance = sides.tocsr(), len(numbers), _PRIOR_LOGITS**2
    strengths = np.zeros(size)
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-(design @ strengths)))
        information = sparse.diags_array(games * chances * (1 - chances))
        curvature = (design.T @ information @ design).toarray() + np.eye(size) / variance
        covariance: Floats = np.linalg.inv(curvature)
        step = covariance @ (design.T @ (games * (points - chances)) - strengths / variance)
        strengths += step / max(np.abs(step).max(), 1)
        before = variance
        if fits_prior:  # Empirical Bayes. Two made-up entrants steady it in a small field.
            variance = (strengths @ strengths + covariance.trace() + 2 * _PRIOR_LOGITS**2) / (
                size + 2
            )
        if max(np.abs(step).max(), abs(variance - before)) < 1e-10:
            break
    centring = np.eye(size) - 1 / size
    errors = np.sqrt(np.diag(centring @ covariance @ centring))
    return {name: Strength.of(strengths[at], errors[at]) for name, at in numbers.items()}


class _WithPartner(NamedTuple):
    task: str
    group: str
    weight: float
    score: float


def cooperation(
    entrants: Sequence[str], matches: Sequence[MatchResult], bounds: Interval
) -> tuple[dict[str, Strength], dict[tuple[str, str], float]]:
    """Return each entrant's mean score over its partners, and its mean with each of them.

    A match that another seat fails does not count for those who finish, unless they have no other.
    """
    whole: dict[str, dict[str, list[tuple[str, float]]]] = {name: {} for name in entrants}
    spoilt: dict[str, dict[str, list[tuple[str, float]]]] = {name: {} for name in entrants}
    for match in matches:
        has_failure = any(each.failure for each in match.seats)
        for own, partner in permutations(match.seats, 2):
            if own.entrant != partner.entrant:
                found = (spoilt if has_failure and not own.failure else whole)[own.entrant]
                found.setdefault(partner.entrant, []).append((match.task, own.score))
    strengths, means = {}, {}
    for name in entrants:
        partners = whole[name] or spoilt[name]
        episodes = [
            _WithPartner(task, task, 1 / len(played), score)
            for played in partners.values()
            for task, score in played
        ]
        scores = [each.score for each in episodes]
        estimate = Design.of(episodes).estimate(scores, bounds=bounds)
        strengths[name] = Strength(estimate.value, estimate.interval())
        for other, played in partners.items():
            means[name, other] = math.fsum(score for _, score in played) / len(played)
    return strengths, means
