"""Ranks verified runs, and finds which of them the data cannot tell apart."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, Literal

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.results.audit import choice_faults
from tiltyard.results.comparison import disagreement, terms
from tiltyard.results.records import FORMAT, Audited, Result
from tiltyard.results.statistics import Design, Interval, interval
from tiltyard.results.tables import bounds, to_csv

BOARD_FILE = "leaderboard.json"

Status = Literal[
    "ranked",
    "broken",
    "unfinished",
    "damaged",
    "unverified",
    "inexact",
    "not_comparable",
    "judge_failed",
]
# The full cause could name a hidden task.
_PUBLIC_CAUSES: dict[Status, str] = {
    "broken": "could not start",
    "unfinished": "unfinished",
    "damaged": "its files are damaged",
    "unverified": "failed verification",
    "inexact": "drifted in replay",
    "not_comparable": "other rules, tasks or seed",
    "judge_failed": "could not be replayed",
}


class UnrankedError(InputError):
    """Why a run gets no rank."""

    def __init__(self, status: Status, message: str, sha256: str | None = None) -> None:
        super().__init__(message)
        self.status, self.sha256 = status, sha256


class Standing(msgspec.Struct, frozen=True, kw_only=True):
    """One run on a leaderboard.

    Attributes:
        rank: Equal scores share one. A run has none unless its `status` is `ranked`.
        name: That of the submission.
        run: The name of its folder.
        folder: Its path, from the leaderboard's folder.
        sha256: Of the package.
        tied_with: The runs whose paired difference from this one has 0 in its 95% interval.
        problem: Why it has no rank.
    """

    rank: int | None = None
    name: str
    run: str
    folder: str | None = None
    sha256: str | None = None
    status: Status = "ranked"
    score: float | None = None
    interval: Interval | None = None
    tied_with: list[str] = []
    failed_episodes: int | None = None
    verified: bool = False
    isolation: str | None = None
    problem: str | None = None


class Leaderboard(Audited, frozen=True, kw_only=True):
    """Runs from best to worst, and then those without a rank.

    It is `verified` if all that have a rank are.
    """

    track: str | None
    track_hash: str | None
    episodes: int | None
    allow_inexact: bool = False
    standings: list[Standing]

    def __repr__(self) -> str:
        return f"<Leaderboard of {len(self.standings)} runs>"


def rank_runs(
    audited: Mapping[str, Result | UnrankedError],
    folders: Mapping[str, str],
    *,
    allow_inexact: bool,
) -> Leaderboard:
    """Rank runs by their replayed scores, and list the others with their causes."""
    runs = {run: each for run, each in audited.items() if isinstance(each, Result)}
    unranked = {run: each for run, each in audited.items() if isinstance(each, UnrankedError)}
    for run in [run for run in runs if not runs[run].verified and not allow_inexact]:
        cause = "it drifted in replay. To rank it by the replay's score, pass --allow-inexact"
        unranked[run] = UnrankedError("inexact", cause, runs.pop(run).submission.sha256)
    for run, cause in _odd_ones_out(runs).items():
        unranked[run] = UnrankedError("not_comparable", cause, runs.pop(run).submission.sha256)
    order = sorted(runs, key=lambda run: (-runs[run].score, run))
    ties = _ties({run: runs[run] for run in order})
    standings = [
        Standing(
            rank=1 + sum(other.score > result.score for other in runs.values()),
            name=result.submission.name,
            run=run,
            folder=folders[run],
            sha256=result.submission.sha256,
            score=result.score,
            interval=result.interval,
            tied_with=[other for other in order if frozenset((run, other)) in ties],
            failed_episodes=len(result.episodes) - result.statuses.get("ok", 0),
            verified=result.verified,
            isolation=result.isolation,
        )
        for run, result in ((run, runs[run]) for run in order)
    ]
    standings += [
        Standing(
            name=run,
            run=run,
            folder=folders[run],
            sha256=why.sha256,
            status=why.status,
            problem=str(why),
        )
        for run, why in sorted(unranked.items())
    ]
    best = max((runs[run] for run in order), key=lambda each: each.format, default=None)
    return Leaderboard(
        format=FORMAT,
        verified=all(result.verified for result in runs.values()),
        claimed=["standings.name", "standings.sha256", "standings.isolation"],
        track=best.rules.track if best else None,
        track_hash=best.track_hash if best else None,
        episodes=len(best.episodes) if best else None,
        allow_inexact=allow_inexact,
        standings=standings,
    )


def _odd_ones_out(runs: Mapping[str, Result]) -> dict[str, str]:
    """Return why each run cannot be compared with the largest group of those that can."""
    found = {run: terms(result) for run, result in sorted(runs.items())}

    def support(run: str) -> tuple[int, int, bool, int]:
        alike = sum(not disagreement(found[run], other) for other in found.values())
        return alike, len(runs[run].episodes), runs[run].seed == 0, runs[run].format

    causes, usual = {}, max(found, key=support, default="")
    for run in found:
        faults = choice_faults(runs[run].submission.choices, runs[usual].choices)
        if cause := disagreement(found[run], found[usual]):
            causes[run] = f"it and {usual} are not comparable: they differ in their {cause}"
        elif (
            runs[run].choices is None
            and not runs[run].rules.script
            and (cause := next(faults, None))
        ):
            causes[run] = cause
    return causes


def _ties(runs: Mapping[str, Result]) -> set[frozenset[str]]:
    spreads = {
        run: Design.of(result.episodes).deviations(
            [each.score for each in result.episodes], result.rules.aggregator()
        )
        for run, result in runs.items()
    }

    def are_tied(one: str, two: str) -> bool:
        first, second = spreads[one], spreads[two]
        spread = None if first is None or second is None else first - second
        ends = interval(runs[one].score - runs[two].score, spread)
        return ends is None or ends[0] <= 0 <= ends[1]

    return {frozenset(pair) for pair in combinations(runs, 2) if are_tied(*pair)}


def board_summaries(board: Leaderboard) -> dict[str, Any]:
    """Return the record and the table to publish, by file. They name no task."""
    replace = msgspec.structs.replace
    standings = [replace(each, problem=_PUBLIC_CAUSES.get(each.status)) for each in board.standings]
    rows = (
        {
            "rank": each.rank,
            "name": each.name,
            "run": each.run,
            "score": each.score,
            **bounds(each.interval),
            "tied_with": ", ".join(each.tied_with),
            "failed_episodes": each.failed_episodes,
            "replay": "verified"
            if each.verified
            else "inexact"
            if each.rank or each.status == "inexact"
            else "failed",
            "isolation": each.isolation,
            "sha256": each.sha256,
            "problem": each.problem,
        }
        for each in standings
    )
    return {BOARD_FILE: replace(board, standings=standings), "leaderboard.csv": to_csv(rows)}
