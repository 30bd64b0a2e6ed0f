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
    """One side of a comparison: a run, or several from different training seeds.

    Attributes:
        score: The mean of the runs' scores.
        iqm: The interquartile mean of all their episodes.
    """

    runs: list[str]
    score: float
    interval: Interval | None
    iqm: float


class Comparison(Record, frozen=True, kw_only=True):
    """How the first side does against the second. Intervals are at 95%.

    Attributes:
        difference: The first score less the second.
        why_no_interval: If the difference has none.
        significant: The episodes tell the two sides apart, at the level of 5%.
        probability: That of improvement: that the first does better in an episode drawn by weight.
            A tie counts half.
        metric: If given, it stands in for the score in all figures, and "better" means higher.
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
                "Judge both with the same track and flags"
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
            f"{each.status}. Compare the scores"
        )
    return [each.metrics[metric] for each in run.episodes]


def _mean_of_runs(runs: Sequence[Estimate]) -> Estimate:
    values, influence = (
        np.array([run.value for run in runs]),
        np.mean([run.influence for run in runs], axis=0),
    )
    return runs[0]._replace(value=float(values.mean()), influence=influence).over_runs(values)
