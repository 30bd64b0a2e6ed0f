"""Ranks verified runs, and finds which of them are statistically tied."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.core.progress import Progress
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.audit import choice_faults
from tiltyard.results.comparison import disagreement, terms
from tiltyard.results.entries import Entry, PlanCheck, Status, audit_runs
from tiltyard.results.intervals import pairwise_signs, rank_range
from tiltyard.results.records import FORMAT, Audited, Result
from tiltyard.results.runs import score_estimate
from tiltyard.results.statistics import Interval
from tiltyard.results.store import Store
from tiltyard.results.tables import bounds, to_csv

BOARD_FILE = "leaderboard.json"

# The full cause could name a hidden task.
_PUBLIC_CAUSES: dict[Status, str] = {
    "broken": "could not start",
    "judge_failed": "could not be replayed",
    "unfinished": "unfinished",
    "damaged": "its files are damaged",
    "unverified": "failed verification",
    "inexact": "drifted in replay",
    "not_comparable": "other rules, tasks or seed",
}
_INEXACT = "it drifted in replay. To rank it by the replay's score, pass --allow-inexact"


class Standing(msgspec.Struct, frozen=True, kw_only=True):
    """One run on a leaderboard.

    Attributes:
        rank: The run's rank, or None unless `status` is `judged`. Equal scores share a rank.
        rank_range: The best and the worst rank that the run could have. The ranges of all runs
            hold together with 95% confidence.
        name: The name of the submission.
        run: The name of the run's folder.
        folder: The path of that folder, relative to the leaderboard's.
        sha256: The hash of the submission's files.
        status: `judged` if it has a rank. The page "Results" explains the other statuses.
        score: The score that replay gave.
        interval: The score's 95% confidence interval, if there is one.
        why_no_interval: The reason, if a score has no interval.
        tied_with: The runs whose scores do not differ significantly from this one's, after a
            Bonferroni correction for the number of pairs.
        failed_episodes: The number of episodes in which the policy failed.
        verified: True if every episode replayed exactly.
        isolation: The sandbox that the run claims to have used.
        problem: Why the run has no rank.
    """

    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    name: str
    run: str
    folder: str | None = None
    sha256: str | None = None
    status: Status = "judged"
    score: float | None = None
    interval: Interval | None = None
    why_no_interval: str | None = None
    tied_with: list[str] = []
    failed_episodes: int | None = None
    verified: bool = False
    isolation: str | None = None
    problem: str | None = None


class Leaderboard(Audited, frozen=True, kw_only=True):
    """The outcome of `leaderboard`. It is `verified` if every ranked run is.

    Attributes:
        track: The name of the track, or None if no run has a rank.
        track_hash: The seal of the ranked runs: a hash of their rules, limits, tasks and seed.
        episodes: The number of episodes in each ranked run.
        allow_inexact: True if runs that drifted in replay were ranked too.
        standings: The ranked runs from best to worst, followed by those without a rank.
    """

    track: str | None
    track_hash: str | None
    episodes: int | None
    allow_inexact: bool = False
    standings: list[Standing]

    def __repr__(self) -> str:
        return f"<Leaderboard of {len(self.standings)} runs>"


def rank_runs(
    entries: list[Entry], folders: Mapping[str, str], *, allow_inexact: bool
) -> Leaderboard:
    """Rank audited runs by their replayed scores, and list the others with their causes."""
    by_run = {entry.entrant: entry for entry in entries}
    runs = {run: entry.result for run, entry in sorted(by_run.items()) if entry.result}
    for run in [run for run in runs if not runs[run].verified and not allow_inexact]:
        by_run[run], _ = by_run[run].failed("inexact", _INEXACT), runs.pop(run)
    for run, cause in _odd_ones_out(runs).items():
        by_run[run], _ = by_run[run].failed("not_comparable", cause), runs.pop(run)
    order = sorted(runs, key=lambda run: -runs[run].score)
    estimates = {run: score_estimate(runs[run].rules, runs[run].episodes) for run in order}
    signs = pairwise_signs(estimates)

    def standing(run: str) -> Standing:
        entry, result = by_run[run], runs.get(run)
        named = Standing(name=run, run=run, folder=folders[run], sha256=entry.sha256)
        if not result:
            return msgspec.structs.replace(named, status=entry.status, problem=entry.error)
        return msgspec.structs.replace(
            named,
            rank=1 + sum(other.score > result.score for other in runs.values()),
            name=result.submission.name,
            score=result.score,
            rank_range=rank_range(signs[run]),
            interval=estimates[run].interval(),
            why_no_interval=estimates[run].reason,
            tied_with=[other for other, sign in signs[run].items() if not sign],
            failed_episodes=len(result.episodes) - result.statuses.get("ok", 0),
            verified=result.verified,
            isolation=result.isolation,
        )

    best = max((runs[run] for run in order), key=lambda each: each.format, default=None)
    return Leaderboard(
        format=FORMAT,
        verified=all(result.verified for result in runs.values()),
        claimed=["standings.name", "standings.sha256", "standings.isolation"],
        track=best.rules.track if best else None,
        track_hash=best.track_hash if best else None,
        episodes=len(best.episodes) if best else None,
        allow_inexact=allow_inexact,
        standings=list(map(standing, [*order, *sorted(by_run.keys() - runs.keys())])),
    ).with_problems([], [note for result in runs.values() for note in result.notes])


def _odd_ones_out(runs: Mapping[str, Result]) -> dict[str, str]:
    """Return why each run cannot be compared with the largest group of those that can."""
    found = {run: terms(result) for run, result in sorted(runs.items())}

    def support(run: str) -> tuple[int, int, bool, int]:
        alike = sum(not disagreement(found[run], other) for other in found.values())
        return alike, len(runs[run].episodes), runs[run].seed == 0, runs[run].format

    causes, usual = {}, max(found, key=support, default="")
    for run, result in runs.items():
        # Format 1 does not say what was on offer, but does say what was chosen.
        offered = None if result.choices is not None or result.rules.script else runs[usual].choices
        if cause := disagreement(found[usual], found[run]):
            causes[run] = f"{usual} and {run} are not comparable: they differ in their {cause}"
        elif cause := next(choice_faults(result.submission.choices, offered), None):
            causes[run] = cause
    return causes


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
            "replay": "verified" if each.verified else "inexact" if each.rank else "failed",
            "isolation": each.isolation,
            "sha256": each.sha256,
            "problem": each.problem,
            **dict(zip(("best_rank", "worst_rank"), each.rank_range or (None, None), strict=True)),
        }
        for each in standings
    )
    return {BOARD_FILE: replace(board, standings=standings), "leaderboard.csv": to_csv(rows)}


def audit_board(
    root: Path, batch: Batch, check: PlanCheck, progress: Progress | None
) -> Leaderboard:
    """Rank a leaderboard's runs again, and return that with all that is wrong in the stored one."""
    claimed = Store(root).read(BOARD_FILE, Leaderboard)
    claims = {each.run: each for each in claimed.standings}
    folders = {run: each.folder or "" for run, each in claims.items()}
    if not all(folders.values()):
        raise InputError(f"{root / BOARD_FILE} does not say where its runs are. Rank them again")
    entries = audit_runs(
        ((Entry(entrant=run), root / folders[run]) for run in claims), batch, check, progress
    )
    for number, entry in enumerate(entries):  # The board may have been made with a track.
        is_other = entry.result and entry.result.track_hash != claimed.track_hash
        if is_other and claims[entry.entrant].status == "not_comparable":
            entries[number] = entry.failed("not_comparable", "it has another seal")
    board = rank_runs(entries, folders, allow_inexact=claimed.allow_inexact)
    unearned = (each for each in board.standings if each.problem and claims[each.run].rank)
    problems = [f"{each.run}: {each.problem}" for each in unearned]
    return board.with_problems(problems or list(Store(root).summary_faults(board_summaries(board))))
