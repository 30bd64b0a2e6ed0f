"""Robust averages, and how numbers are shown."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiltyard.core.world import weighted_mean

Floats = NDArray[np.float64]
Interval = tuple[float, float]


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
