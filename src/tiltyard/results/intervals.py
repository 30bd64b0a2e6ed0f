"""Confidence intervals that respect weights, groups of related tasks, and skewed scores.

The standard error is the jackknife's. Student's t interval around it covers too seldom where
scores are skewed, so it is stretched towards the long tail, and widened where there are too few
units to show that tail. The three constants for that were fitted by simulation, which
`benchmarks/interval_coverage.py` repeats on other seeds.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiltyard.core.track import Aggregator
from tiltyard.core.world import weighted_mean
from tiltyard.results.statistics import Floats, Interval

ALPHA = 0.05
_SKEW_STRETCH, _LEAST_STRETCH, _FEW_UNITS = 4.0, 0.8, 10
# An aggregate of a world's own is computed once for each unit, so many units are merged.
_MAX_CUSTOM_UNITS = 100
_UNBOUNDED = (-math.inf, math.inf)


class Estimate(NamedTuple):
    """A figure with its uncertainty.

    Attributes:
        influence: How far each unit pulls it. The squares sum to its variance.
        units: Their effective number, which unequal weights reduce.
        bounds: The range that a score can have.
        run_variances: Of the mean over each side's training seeds, with their number.
    """

    value: float
    influence: Floats
    units: float
    bounds: Interval = _UNBOUNDED
    run_variances: tuple[tuple[float, int], ...] = ()
    is_difference: bool = False

    def minus(self, other: "Estimate") -> "Estimate":
        """Return the paired difference from another estimate of the same design."""
        width, influence = self.bounds[1] - self.bounds[0], self.influence - other.influence
        if np.allclose(self.influence, other.influence, rtol=1e-9, atol=0):
            influence = np.zeros_like(influence)
        runs = self.run_variances + other.run_variances
        return Estimate(
            self.value - other.value, influence, self.units, (-width, width), runs, True
        )

    def over_runs(self, *sides: Floats) -> "Estimate":
        """Add the uncertainty of the choice of training seeds, given each run's figure."""
        found = [
            (float(each.var(ddof=1)) / len(each), len(each)) for each in sides if len(each) > 1
        ]
        return self._replace(run_variances=tuple(each for each in found if each[0]))

    def interval(self, alpha: float = ALPHA) -> Interval | None:
        """Return the interval that misses the true figure so often. If None, `reason` says why."""
        low, high = self.bounds
        parts = [(float(self.influence @ self.influence), self.units), *self.run_variances]
        below = above = 0.0
        if variance := sum(part for part, _ in parts):
            # Welch and Satterthwaite's degrees of freedom.
            freedom = 1 / sum((part / variance) ** 2 / max(count - 1, 1) for part, count in parts)
            caution = min(1 + (_FEW_UNITS / (freedom + 1)) ** 2, 4)
            margin = _student(round(freedom, 1), alpha / caution) * math.sqrt(variance)
            skew = float(((self.influence / math.sqrt(variance)) ** 3).sum())
            stretch = 1 + _SKEW_STRETCH * skew**2
            # A difference has two long tails, so its skew is often chance, and shortens nothing.
            least = 1 if self.is_difference else _LEAST_STRETCH
            long, short = margin * stretch, margin * max(1 / stretch, least)
            below, above = (short, long) if skew > 0 else (long, short)
        elif len(self.influence) > 1 and math.isfinite(high - low):
            # All units agree. Others, anywhere in the range, may have this share and go unseen.
            unseen = 1 - (alpha / 2) ** (1 / self.units)
            below, above = unseen * (self.value - low), unseen * (high - self.value)
        ends = (
            min(max(self.value - below, low), self.value),
            max(min(self.value + above, high), self.value),
        )
        return ends if ends[0] < ends[1] else None

    @property
    def reason(self) -> str | None:
        """Why it has no interval, if it has none."""
        if self.interval():
            return None
        if len(self.influence) < 2:
            return "one episode shows nothing of how scores vary"
        return (
            "every task gave the same figure, which shows nothing of how far another could differ"
        )

    def sign(self, alpha: float = ALPHA) -> int:
        """Return 1 or -1 if it is significantly above or below zero, and else 0."""
        if ends := self.interval(alpha):
            return (ends[0] > 0) - (ends[1] < 0)
        # The sign test needs no spread.
        return int(np.sign(self.value)) if 0.5**self.units < alpha / 2 else 0


def pairwise_signs(estimates: Mapping[str, Estimate]) -> dict[str, dict[str, int]]:
    """Return whether each is above (1) or below (-1) each other, or tied with it (0).

    By Bonferroni's rule, the chance that any of these signs is false is at most 5%.
    """
    signs: dict[str, dict[str, int]] = {name: {} for name in estimates}
    for one, two in combinations(estimates, 2):
        sign = estimates[one].minus(estimates[two]).sign(ALPHA / math.comb(len(estimates), 2))
        signs[one][two], signs[two][one] = sign, -sign
    return signs


def rank_range(signs: Mapping[str, int]) -> tuple[int, int]:
    """Return the best and worst rank that one's signs against the others allow."""
    found = list(signs.values())
    return 1 + found.count(-1), 1 + len(found) - found.count(1)


@lru_cache(maxsize=1024)
def _student(freedom: float, alpha: float) -> float:
    """Return the quantile, rounded so that every version of SciPy gives the same."""
    from scipy.special import stdtrit  # It takes a while to import, and workers never need it.

    return float(f"{stdtrit(freedom, 1 - alpha / 2):.5g}")


class Scored(Protocol):
    """What the statistics need to know of an episode."""

    @property
    def task(self) -> str: ...
    @property
    def group(self) -> str: ...
    @property
    def weight(self) -> float: ...
    @property
    def score(self) -> float: ...


class Design(NamedTuple):
    """Each episode's weight, and the number of the unit that it belongs to."""

    weights: Floats
    units: NDArray[np.intp]

    @classmethod
    def of(cls, episodes: Sequence[Scored]) -> "Design":
        """The independent units are groups or, if there is only one, tasks or else episodes."""
        weights = cls.weights_of(episodes)
        groups, tasks = [each.group for each in episodes], [each.task for each in episodes]
        for labels in (groups, tasks, range(len(episodes))):
            numbers: dict[object, int] = {}
            # An episode of no weight counts for nothing, wherever it is put.
            pairs = zip(labels, weights, strict=True)
            units = [numbers.setdefault(label, len(numbers)) if w else 0 for label, w in pairs]
            if len(numbers) > 1:
                break
        return cls(weights, np.array(units))

    @staticmethod
    def weights_of(episodes: Sequence[Scored]) -> Floats:
        """Return the episodes' weights. If all are 0, they count as equal."""
        weights = np.array([each.weight for each in episodes], float)
        return weights if weights.any() else np.ones(len(episodes))

    def estimate(
        self,
        values: ArrayLike,
        aggregate: Aggregator = weighted_mean,
        bounds: Interval = _UNBOUNDED,
    ) -> Estimate:
        """Return the aggregate of the episodes' values, and how each unit pulls it."""
        values, weights = np.asarray(values, float), self.weights
        value, is_mean = aggregate(values.tolist(), weights.tolist()), aggregate is weighted_mean
        units = self.units if is_mean else self.units % _MAX_CUSTOM_UNITS
        totals = np.bincount(units, weights / weights.sum())
        if (count := len(totals)) < 2:
            return Estimate(value, np.zeros(1), 1.0, bounds)
        if is_mean:
            rest = np.maximum(1 - totals, 1e-12)
            pulls = np.bincount(units, (values - value) * weights / weights.sum()) / rest
        else:
            kept = (units != unit for unit in range(count))
            pulls = value - np.array(
                [aggregate(values[at].tolist(), weights[at].tolist()) for at in kept]
            )
        if np.abs(pulls).max() <= 1e-13 * np.abs(values).max():  # It is only rounding.
            pulls = np.zeros(count)
        return Estimate(value, pulls * math.sqrt(1 - 1 / count), 1 / float(totals @ totals), bounds)
