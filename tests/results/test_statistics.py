from typing import NamedTuple

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.results import statistics
from tiltyard.results.intervals import Design, pairwise_signs, rank_range


class Episode(NamedTuple):
    task: str
    group: str
    weight: float
    score: float


def interval_of(episodes):
    return Design.of(episodes).estimate([each.score for each in episodes]).interval()


def estimate(scores, **more):
    return Design(np.ones(len(scores)), np.arange(len(scores))).estimate(scores, **more)


def related_tasks(random, groups):
    """Tasks share their group's difficulty, as IGLU's share a structure. The true mean is 0."""
    return [
        Episode(f"{group}-{task}", str(group), random.integers(1, 10), level + random.normal())
        for group, level in enumerate(random.normal(size=groups))
        for task in range(random.integers(2, 12))
    ]


@pytest.mark.parametrize("groups", [6, 32])
def test_intervals_cover_a_known_mean_95_times_in_100(groups):
    random = np.random.default_rng(groups)
    intervals = [interval_of(related_tasks(random, groups)) for _ in range(400)]
    covered = np.mean([low < 0 < high for low, high in intervals])
    assert 0.925 <= covered <= (0.975 if groups > 10 else 1)


@pytest.mark.parametrize("size", [2, 3, 5, 30, 100])
@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda random, size: random.random(size), 0.5),
        (lambda random, size: 1.0 * (random.random(size) < 0.5), 0.5),
        (lambda random, size: random.exponential(size=size), 1),
    ],
    ids=["uniform", "win or lose", "skewed"],
)
def test_coverage_at_every_size(draw, mean, size):
    random = np.random.default_rng(size)
    intervals = list(filter(None, (estimate(draw(random, size)).interval() for _ in range(1500))))
    covered = np.mean([low <= mean <= high for low, high in intervals])
    assert 0.92 <= covered <= (0.98 if size > 5 else 1)


def test_many_symmetric_scores_get_students_interval():
    scores = np.linspace(0, 1, 1001)
    expected = scipy.stats.ttest_1samp(scores, 0).confidence_interval()
    assert estimate(scores).interval() == pytest.approx(tuple(expected), abs=1e-5)


def test_equal_scores_get_no_interval_unless_their_range_is_known():
    assert estimate([0.1] * 7).interval() is None
    assert "the same figure" in estimate([0.1] * 7).reason
    assert "one episode" in estimate([0.3], bounds=(0, 1)).reason
    exact = scipy.stats.binomtest(20, 20).proportion_ci()
    assert estimate([1] * 20, bounds=(0, 1)).interval() == pytest.approx(tuple(exact))
    assert estimate([0.9, 1, 1], bounds=(0, 1)).interval()[1] == 1


def test_a_constant_difference_needs_six_units():
    signs = [estimate([1] * size).minus(estimate([0] * size)).sign() for size in (2, 5, 6)]
    assert signs == [0, 0, 1]


def test_a_worlds_own_aggregate_is_covered_too():
    def geometric(values, weights):
        return float(np.exp(np.average(np.log(values), weights=weights)))

    random = np.random.default_rng(0)
    found = [
        estimate(random.lognormal(size=20), aggregate=geometric).interval() for _ in range(300)
    ]
    assert 0.92 <= np.mean([low <= 1 <= high for low, high in found]) <= 0.99


def test_ties_allow_for_the_number_of_pairs():
    random, right = np.random.default_rng(0), 0
    for _ in range(200):
        signs = pairwise_signs({name: estimate(random.random(30)) for name in range(10)})
        right += all(rank_range(each) == (1, 10) for each in signs.values())
    assert right >= 184
    levels = {"best": 3, "even": 1, "odd": 1, "worst": 0}
    signs = pairwise_signs(
        {name: estimate(each + random.random(30)) for name, each in levels.items()}
    )
    assert [rank_range(each) for each in signs.values()] == [(1, 1), (2, 3), (2, 3), (4, 4)]


def test_related_tasks_widen_the_interval():
    episodes = related_tasks(np.random.default_rng(0), 32)
    unrelated = [each._replace(group=each.task) for each in episodes]
    assert np.ptp(interval_of(episodes)) > 1.5 * np.ptp(interval_of(unrelated))
    assert interval_of(episodes[:1]) is None


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 4)), min_size=1, max_size=20))
def test_a_weight_counts_as_so_many_copies(pairs):
    values, weights = np.array(pairs).T
    copies = np.sort(np.repeat(values, 4 * weights))
    middle = copies[len(copies) // 4 : 3 * len(copies) // 4]
    assert statistics.median(values, weights) == np.median(copies)
    assert statistics.interquartile_mean(values, weights) == pytest.approx(middle.mean(), abs=1e-9)
