"""Pairs runs episode by episode."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.track import Aggregator
from tiltyard.core.world import weighted_mean
from tiltyard.results.records import Record, Result
from tiltyard.results.statistics import (
    Design,
    Floats,
    Interval,
    interquartile_mean,
    interval,
    mean_deviations,
)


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
        probability: That of improvement: that the first does better in an episode drawn by weight.
            A tie counts half.
        metric: If given, it stands in for the score in all figures, and "better" means higher.
    """

    first: Contender
    second: Contender
    difference: float
    interval: Interval | None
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
    """Compare two sets of runs, by name. Both tasks and runs are resampled."""
    _require_comparable({**first, **second})
    rules, episodes = (run := next(iter(first.values()))).rules, run.episodes
    design, aggregate = Design.of(episodes), weighted_mean if metric else rules.aggregator()
    ours, theirs = (
        np.array([_values(name, run, metric) for name, run in runs.items()])
        for runs in (first, second)
    )
    one, one_spread = _contender(list(first), ours, design, aggregate, seed=1)
    two, two_spread = _contender(list(second), theirs, design, aggregate, seed=2)
    difference = one.score - two.score
    spread = None if one_spread is None or two_spread is None else one_spread - two_spread
    wins = (np.sign(ours[:, None] - theirs[None]) + 1) / 2
    by_pair = np.average(wins, axis=2, weights=design.weights)
    wins_spread = _total_spread(
        design.deviations(wins.mean(axis=(0, 1))), (by_pair.mean(axis=1), by_pair.mean(axis=0))
    )
    return Comparison(
        first=one,
        second=two,
        difference=difference,
        interval=interval(difference, spread),
        probability=float(by_pair.mean()),
        probability_interval=interval(float(by_pair.mean()), wins_spread, 0, 1),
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


def _contender(
    runs: list[str], table: Floats, design: Design, aggregate: Aggregator, seed: int
) -> tuple[Contender, Floats | None]:
    scores = np.array([aggregate(row, design.weights.tolist()) for row in table.tolist()])
    by_run = [design.deviations(row, aggregate) for row in table]
    over_tasks = None if by_run[0] is None else np.array(by_run).mean(axis=0)
    spread, score = _total_spread(over_tasks, [scores], seed), float(scores.mean())
    iqm = interquartile_mean(table.ravel(), np.tile(design.weights, len(runs)))
    bounds = interval(score, spread, table.min(), table.max())
    return Contender(runs, score, bounds, iqm), spread


def _total_spread(
    over_tasks: Floats | None, sides: Sequence[Floats], seed: int = 1
) -> Floats | None:
    """Add the deviations from resampling each side's runs to those from resampling tasks."""
    parts = [mean_deviations(runs, n) for n, runs in enumerate(sides, seed) if len(runs) > 1]
    parts += [] if over_tasks is None else [over_tasks]
    return np.sum(parts, axis=0) if parts else None
