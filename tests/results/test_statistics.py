from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.results import statistics
from tiltyard.results.statistics import Design


class Episode(NamedTuple):
    task: str
    group: str
    weight: float
    score: float


def interval_of(episodes):
    design, scores = Design.of(episodes), [each.score for each in episodes]
    return statistics.interval(
        np.average(scores, weights=design.weights), design.deviations(scores)
    )


def related_tasks(random, groups):
    """Tasks share their group's difficulty, as IGLU's share a structure. The true mean is 0."""
    return [
        Episode(f"{group}-{task}", str(group), random.integers(1, 10), level + random.normal())
        for group, level in enumerate(random.normal(size=groups))
        for task in range(random.integers(2, 12))
    ]


@pytest.mark.parametrize("groups", [6, 32])
def test_intervals_cover_a_known_mean_95_times_in_100(groups, monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 300)
    random = np.random.default_rng(groups)
    intervals = [interval_of(related_tasks(random, groups)) for _ in range(400)]
    assert np.mean([low < 0 < high for low, high in intervals]) == pytest.approx(0.95, abs=0.025)


def test_related_tasks_widen_the_interval_and_it_is_seeded():
    episodes = related_tasks(np.random.default_rng(0), 32)
    unrelated = [each._replace(group=each.task) for each in episodes]
    assert interval_of(episodes) == interval_of(episodes)
    assert np.ptp(interval_of(episodes)) > 1.5 * np.ptp(interval_of(unrelated))
    assert interval_of(episodes[:1]) is None


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 4)), min_size=1, max_size=20))
def test_a_weight_counts_as_so_many_copies(pairs):
    values, weights = np.array(pairs).T
    copies = np.sort(np.repeat(values, 4 * weights))
    middle = copies[len(copies) // 4 : 3 * len(copies) // 4]
    assert statistics.median(values, weights) == np.median(copies)
    assert statistics.interquartile_mean(values, weights) == pytest.approx(middle.mean(), abs=1e-9)
