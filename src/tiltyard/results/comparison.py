"""Pairs runs episode by episode."""

from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
import numpy as np

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.results.intervals import Design, Estimate
from tiltyard.results.records import Record, Result
from tiltyard.results.statistics import Floats, Interval, interquartile_mean


class Contender(msgspec.Struct, frozen=True):
    """One side of a comparison: one run, or several runs from different training seeds.

    Attributes:
        runs: The names of the runs.
        score: The mean of the runs' scores.
        interval: The 95% confidence interval of that mean, if there is one.
        iqm: The interquartile mean of all their episodes.
    """

    runs: list[str]
    score: float
    interval: Interval | None
    iqm: float


class Comparison(Record, frozen=True, kw_only=True):
    """The outcome of `compare`, which pairs two sides episode by episode.

    Attributes:
        first: The first side, A.
        second: The second side, B.
        difference: A's score minus B's.
        interval: The 95% confidence interval of the difference, if there is one.
        why_no_interval: The reason, if `interval` is None.
        significant: True if the difference is significant at the 5% level.
        probability: The probability that A does better than B in an episode that is drawn by
            weight. A tie counts half.
        probability_interval: The 95% confidence interval of that probability, if there is one.
        episodes: The number of paired episodes.
        metric: The metric that was compared in place of the score, if any. "Better" then means
            that the metric is higher.
    """

    first: Contender
    second: Contender
    difference: float
    interval: Interval | None
    why_no_interval: str | None
    significant: bool
    probability: float
    probability_interval: Interval | None
    episodes: int
    metric: str | None = None

    def __repr__(self) -> str:
        return f"<Comparison: difference {self.difference:g} over {self.episodes} episodes>"


def terms(result: Result) -> dict[str, object]:
    """Return all that two runs must share. What a file of format 1 does not say is left out."""
    rules = result.rules.completed()
    return {
        "world": rules.world,
        "version of the world": result.versions.world,
        **{f"option {name}": value for name, value in rules.options.items()},
        "environment's code": rules.code_sha256,
        "track's files": rules.files_sha256,
        **({} if result.choices is None else {"choices": result.choices}),
        "forfeit": rules.forfeit,
        "reveal_reward": rules.reveal_reward,
        "engines": sorted(result.versions.engines),
        **{f"limit {name}": value for name, value in msgspec.to_builtins(result.limits).items()},
        "opponent": result.opponent and result.opponent.identity()[0],
        "opponent's choices": result.opponent and result.opponent.choices,
        "seed": result.seed,
        "number of tasks": result.tasks.count,
        "tasks": result.tasks.sha256,
        "episodes for each task": result.tasks.episodes,
    }


def disagreement(first: Mapping[str, object], second: Mapping[str, object]) -> str | None:
    """Return the first of the terms in which two runs differ, with its values unless secret."""
    for key in (key for key in first if first[key] != second.get(key, first[key])):
        is_secret = key in ("seed", "tasks")
        return key + ("" if is_secret else f" ({show(first[key])} and {show(second[key])})")
    return None


def _require_comparable(runs: Mapping[str, Result]) -> None:
    due = None
    for name, result in runs.items():
        if result.problems:
            raise InputError(f"{name} is incomplete: {result.problems[0]}")
        found = terms(result) | {
            "tasks": (result.tasks.sha256, [(e.task, e.repeat, e.seat) for e in result.episodes])
        }
        if cause := disagreement(due := due or found, found):
            raise InputError(
                f"{next(iter(runs))} and {name} are not comparable: they differ in their {cause}. "
                "Evaluate both with the same track and flags"
            )


def compare_runs(
    first: Mapping[str, Result], second: Mapping[str, Result], metric: str | None = None
) -> Comparison:
    """Compare two sets of runs, by name. The intervals cover the choice of both tasks and runs."""
    _require_comparable({**first, **second})
    rules, episodes = (run := next(iter(first.values()))).rules, run.episodes
    design = Design.of(episodes)
    estimate = (
        design.estimate
        if metric
        else partial(design.estimate, aggregate=rules.aggregator(), bounds=rules.score_range)
    )
    tables = [
        np.array([_values(name, run, metric) for name, run in runs.items()])
        for runs in (first, second)
    ]
    one, two = (_mean_of_runs(list(map(estimate, table))) for table in tables)
    wins = (np.sign(tables[0][:, None] - tables[1][None]) + 1) / 2
    by_pair = np.average(wins, axis=2, weights=design.weights)
    chance = design.estimate(wins.mean(axis=(0, 1)), bounds=(0.0, 1.0))
    chance, difference = (
        chance.over_runs(by_pair.mean(axis=1), by_pair.mean(axis=0)),
        one.minus(two),
    )

    def contender(runs: Mapping[str, Result], table: Floats, found: Estimate) -> Contender:
        iqm = interquartile_mean(table.ravel(), np.tile(design.weights, len(runs)))
        return Contender(list(runs), found.value, found.interval(), iqm)

    return Comparison(
        first=contender(first, tables[0], one),
        second=contender(second, tables[1], two),
        difference=difference.value,
        interval=difference.interval(),
        why_no_interval=difference.reason,
        significant=bool(difference.sign()),
        probability=chance.value,
        probability_interval=chance.interval(),
        episodes=len(episodes),
        metric=metric,
    )


def _values(name: str, run: Result, metric: str | None) -> list[float]:
    if not metric:
        return [each.score for each in run.episodes]
    if metric not in run.metrics:
        raise InputError(f"{name}: {unknown('metric', metric, run.metrics)}")
    for each in (each for each in run.episodes if metric not in each.metrics):
        raise InputError(
            f"{name} has no {metric} for the task {show(each.task)}, whose status is "
            f"{each.status}. Leave out --metric to compare the scores"
        )
    return [each.metrics[metric] for each in run.episodes]


def _mean_of_runs(runs: Sequence[Estimate]) -> Estimate:
    values, influence = (
        np.array([run.value for run in runs]),
        np.mean([run.influence for run in runs], axis=0),
    )
    return runs[0]._replace(value=float(values.mean()), influence=influence).over_runs(values)
