"""Robust averages, and bootstrap intervals that respect weights and groups of related tasks."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiltyard.core.track import Aggregator
from tiltyard.core.world import weighted_mean

Floats = NDArray[np.float64]
Interval = tuple[float, float]

RESAMPLES = 2000
_TAILS = (0.025, 0.975)
_NORMAL = NormalDist().inv_cdf(_TAILS[1])
# The 97.5% point of Student's t. Above these degrees of freedom, a short series gives it.
_STUDENT = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571}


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
    """Each episode's weight, and the number of the unit with which it is resampled."""

    weights: Floats
    units: NDArray[np.intp]

    @classmethod
    def of(cls, episodes: Sequence[Scored]) -> "Design":
        """Resample groups or, if there is only one, tasks or else single episodes."""
        weights = np.array([each.weight for each in episodes], float)
        weights = weights if weights.any() else np.ones(len(episodes))
        groups, tasks = [each.group for each in episodes], [each.task for each in episodes]
        for labels in (groups, tasks, range(len(episodes))):
            numbers: dict[object, int] = {}
            # An episode of no weight counts for nothing, wherever it is put.
            pairs = zip(labels, weights, strict=True)
            units = [numbers.setdefault(label, len(numbers)) if w else 0 for label, w in pairs]
            if len(numbers) > 1:
                break
        return cls(weights, np.array(units))

    def deviations(self, values: ArrayLike, aggregate: Aggregator = weighted_mean) -> Floats | None:
        """Return how far each resample's aggregate lies from the run's, if there are two units.

        The draws depend on the design alone, so that deviations of two runs are paired.
        """
        values, totals = np.asarray(values, float), np.bincount(self.units, self.weights)
        if (count := len(totals)) < 2:
            return None
        sums, weights = np.bincount(self.units, self.weights * values), self.weights
        # Unlike a `Generator`, it gives the same numbers under every version of NumPy.
        random, resampled = np.random.RandomState(0), np.empty(RESAMPLES)
        for index in range(RESAMPLES):
            drawn = random.randint(count, size=count, dtype=np.int32)
            if aggregate is weighted_mean:
                resampled[index] = sums.take(drawn).sum() / totals.take(drawn).sum()
            else:
                times = np.bincount(drawn, minlength=count)[self.units]
                resampled[index] = aggregate(
                    values.repeat(times).tolist(), weights.repeat(times).tolist()
                )
        effective_count = totals.sum() ** 2 / (totals**2).sum()
        return (resampled - aggregate(values.tolist(), weights.tolist())) * _stretch(
            effective_count
        )


def mean_deviations(values: ArrayLike, seed: int) -> Floats:
    """Return how far the mean of each resample of a few runs lies from their mean."""
    values = np.asarray(values, float)
    drawn = np.random.RandomState(seed).randint(
        len(values), size=(RESAMPLES, len(values)), dtype=np.int32
    )
    deviations: Floats = (values[drawn].mean(axis=1) - values.mean()) * _stretch(len(values))
    return deviations


def _stretch(count: float) -> float:
    """Return by how much a percentile interval from so few units is too narrow."""
    count = max(count, 2.0)
    freedom, z = round(count) - 1, _NORMAL
    series = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return _STUDENT.get(freedom, series) / z * math.sqrt(count / (count - 1))


def interval(
    estimate: float, deviations: Floats | None, least: float = -math.inf, most: float = math.inf
) -> Interval | None:
    """Return the 95% interval around an estimate, within the range that it can have."""
    if deviations is None:
        return None
    low, high = np.clip(estimate + np.quantile(deviations, _TAILS), least, most).tolist()
    return min(low, estimate), max(high, estimate)


def median(values: ArrayLike, weights: Floats) -> float:
    """Return the weighted median. Where two values have equal claim, it is their mean."""
    ordered, shares = _ordered(values, weights)
    low, high = np.searchsorted(shares, [0.5 - 1e-12, 0.5 + 1e-12])
    return float((ordered[low] + ordered[high]) / 2)


def interquartile_mean(values: ArrayLike, weights: Floats) -> float:
    """Return the mean of the middle half of the weight."""
    ordered, shares = _ordered(values, weights)
    return weighted_mean(ordered.tolist(), np.diff(shares.clip(0.25, 0.75), prepend=0.25).tolist())


def _ordered(values: ArrayLike, weights: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(values, kind="stable")
    return np.asarray(values, float)[order], weights[order].cumsum() / weights.sum()


def format_score(value: float) -> str:
    """Return a number with the digits that people compare.

    >>> [format_score(value) for value in (0.049, -12.5, -33912.26, 0.00001234, 0)]
    ['0.0490', '-12.50', '-33,912.3', '1.23e-05', '0.0000']
    """
    size = abs(value)
    if size >= 1e15 or 0 < size < 1e-3:
        return f"{value:.3g}"
    return f"{value + 0.0:,.{1 if size >= 1000 else 2 if size >= 10 else 4}f}"
