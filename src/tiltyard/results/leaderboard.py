"""Ranks verified runs, and finds which of them the data cannot tell apart."""

from collections.abc import Mapping
from itertools import combinations

import msgspec

from tiltyard.results.comparison import require_comparable, score_deviations
from tiltyard.results.records import Record, Result
from tiltyard.results.statistics import Design, Interval, interval


class Standing(msgspec.Struct, frozen=True, kw_only=True):
    """One run on a leaderboard.

    Attributes:
        rank: Equal scores share one. A run that fails verification has none.
        name: That of the submission.
        run: The name of its folder.
        tied_with: The runs whose paired difference from this one has 0 in its 95% interval.
        problem: The first thing that verification found wrong.
    """

    rank: int | None = None
    name: str
    run: str
    score: float | None = None
    interval: Interval | None = None
    tied_with: list[str] = []
    failed_episodes: int | None = None
    verified: bool = False
    isolation: str | None = None
    problem: str | None = None


class Leaderboard(Record, frozen=True, kw_only=True):
    """Runs from best to worst, and then those that failed verification."""

    track: str | None
    track_hash: str | None
    episodes: int | None
    standings: list[Standing]

    def public(self) -> "Leaderboard":
        """Internal. Return it without the words of any problem, which could name a hidden task."""
        replace = msgspec.structs.replace
        muted = [replace(each, problem=each.problem and "not verified") for each in self.standings]
        return replace(self, standings=muted)

    def __repr__(self) -> str:
        return f"<Leaderboard of {len(self.standings)} runs>"


def rank_runs(runs: Mapping[str, Result], unverified: Mapping[str, str]) -> Leaderboard:
    """Rank runs by their replayed scores, and list the others with their problems."""
    unranked = [Standing(name=run, run=run, problem=why) for run, why in sorted(unverified.items())]
    if not runs:
        return Leaderboard(track=None, track_hash=None, episodes=None, standings=unranked)
    require_comparable(runs)
    order = sorted(runs, key=lambda run: (-runs[run].score, run))
    best = runs[order[0]]
    design = Design.of(best.episodes)
    spreads = {run: score_deviations(runs[run], design) for run in order}

    def are_tied(one: str, two: str) -> bool:
        first, second = spreads[one], spreads[two]
        spread = None if first is None or second is None else first - second
        bounds = interval(runs[one].score - runs[two].score, spread)
        return bounds is None or bounds[0] <= 0 <= bounds[1]

    ties = {frozenset(pair) for pair in combinations(order, 2) if are_tied(*pair)}
    standings = [
        Standing(
            rank=1 + sum(other.score > result.score for other in runs.values()),
            name=result.submission.name if result.submission else run,
            run=run,
            score=result.score,
            interval=result.interval,
            tied_with=[other for other in order if frozenset((run, other)) in ties],
            failed_episodes=len(result.episodes) - result.statuses.get("ok", 0),
            verified=result.verified,
            isolation=result.isolation,
        )
        for run, result in ((run, runs[run]) for run in order)
    ]
    return Leaderboard(
        track=best.rules.track if best.rules else None,
        track_hash=best.track_hash,
        episodes=len(best.episodes),
        standings=standings + unranked,
    )
