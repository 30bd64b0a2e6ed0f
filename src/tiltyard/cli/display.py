"""What the commands print of each kind of result."""

from collections.abc import Sequence
from pathlib import Path

from tiltyard.cli.terminal import show_table, show_text
from tiltyard.results import (
    Archive,
    Check,
    Comparison,
    Copies,
    Diagnosis,
    Entries,
    Entry,
    Leaderboard,
    Rating,
    Rescoring,
    Result,
    Tournament,
    Verdict,
)
from tiltyard.results.matches import failures_by_entrant
from tiltyard.results.records import Audited
from tiltyard.results.statistics import Interval, format_score

_MAX_PROBLEMS_SHOWN = 20


def _estimate(value: float | None, interval: Interval | None = None) -> str:
    if value is None:
        return ""
    bounds = f"  (95%: {' to '.join(map(format_score, interval))})" if interval else ""
    return format_score(value) + bounds


def _rating(rating: Rating) -> str:
    bounds = " to ".join(f"{each:.0f}" for each in rating.interval or ())
    return f"{rating.rating:.0f}  (95%: {bounds})"


def _statuses(result: Result | Verdict) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in result.statuses.items())


def show_result(result: Result | Verdict, *, is_stored: bool = False) -> None:
    """Print the summary table of a run or a log."""
    inexact = sum(episode.inexact for episode in result.episodes)
    engines = result.versions.engines.items() if result.versions else ()
    claimed, replay = " (as claimed)" * is_stored, "verified" if result.verified else "not verified"
    rows = {
        "Track": result.rules and result.rules.track,
        "Submission": result.submission and f"{result.submission.name} ({result.submission.kind})",
        "Opponent": result.opponent and result.opponent.name,
        "Tasks": result.tasks and f"{result.tasks.count:,} ({result.tasks.source or 'generated'})",
        "Episodes": _statuses(result),
        "Engines": ", ".join(f"{name} {version}" for name, version in engines),
        "Sandbox": result.isolation and result.isolation + claimed,
        "Replay": f"inexact in {inexact:,} episodes" if inexact else replay,
        "Score": _estimate(result.score, result.interval),
        "No interval": result.why_no_interval,
        "Median": _estimate(result.median),
        "Interquartile mean": _estimate(result.iqm),
        **{f"  {name}": format_score(value) for name, value in result.metrics.items()},
    }
    show_table((name, value) for name, value in rows.items() if isinstance(value, str) and value)


def show_first_failure(result: Result) -> None:
    """Print the cause of the submission's first failure, and of the opponent's."""
    if failures := [each.opponent_failure for each in result.episodes if each.opponent_failure]:
        show_text(
            f"\nThe opponent failed in {len(failures):,} episodes. First: {failures[0]}", "yellow"
        )
    for episode in result.episodes:
        if episode.status != "ok":
            heading = f"First failure: {episode.status} at step {episode.steps} of {episode.log}"
            show_text(f"\n{heading}\n{episode.message}", "yellow")
            return


def show_audited(record: Audited, *, against_track: bool) -> None:
    """Print the figures that a verification has computed, and what it could not prove."""
    if isinstance(record, Result | Verdict):
        show_result(record, is_stored=True)
    elif isinstance(record, Entries):
        show_entries(record.entries)
    elif isinstance(record, Tournament):
        show_tournament(record)
    elif isinstance(record, Leaderboard):
        show_leaderboard(record)
    elif isinstance(record, Archive):
        show_archive(record)
    if record.verified:
        show_text("\nVerified: these figures follow from the logs.", "green")
    else:
        show_text(
            "\nNot verified: some logs come from other versions or another platform, and replayed "
            "differently here. The figures above are from this replay, and replace the recorded "
            "ones.",
            "yellow",
        )
    show_notes(record)
    show_text(
        f"A replay cannot prove these, so they are only claimed: {', '.join(record.claimed)}.",
        "dim",
    )
    if not against_track:
        show_text("Pass --track or --hash to also check that these are the right tasks.", "dim")


def show_notes(record: Audited) -> None:
    """Print what an audit could not check."""
    for note in record.notes:
        show_text(f"Note: {note}.", "yellow")


def show_problems(problems: Sequence[str]) -> None:
    """Print what a verification has found wrong."""
    lines = [f"  {problem}" for problem in problems[:_MAX_PROBLEMS_SHOWN]]
    if len(problems) > len(lines):
        lines.append(f"  and {len(problems) - len(lines):,} more, which --json lists")
    show_text("\n".join(["Verification failed:", *lines]), "red", stderr=True)


def show_rescoring(rescoring: Rescoring) -> None:
    """Print the summary table of a rescoring."""
    totals = [episode.total for episode in rescoring.episodes]
    show_table(
        [
            ("Reward", rescoring.reward[:1000]),
            ("Episodes", f"{len(totals):,}"),
            ("Range", f"{format_score(min(totals))} to {format_score(max(totals))}"),
            ("Mean total", format_score(rescoring.mean)),
            *((f"  {name}", format_score(value)) for name, value in rescoring.terms.items()),
        ]
    )


def show_entries(entries: Sequence[Entry]) -> None:
    """Print a row for each entrant, and the error of each one that has no result."""
    rows = (
        (each.entrant, _estimate(each.result.score, each.result.interval), _statuses(each.result))
        if each.result
        else (each.entrant, "", each.status)
        for each in entries
    )
    show_table(rows, ("Entrant", "Score", "Episodes"))
    _show_reasons({each.entrant: each.error for each in entries if each.error})


def show_comparison(comparison: Comparison) -> None:
    """Print the summary table of a comparison."""
    rows, metric = [], comparison.metric
    for letter, side in (("A", comparison.first), ("B", comparison.second)):
        rows.append((letter, f"{len(side.runs)} runs" if side.runs[1:] else side.runs[0]))
        rows.append((f"  {metric or 'score'}", _estimate(side.score, side.interval)))
        rows.append(("  interquartile mean", format_score(side.iqm)))
    rows.append(("Paired episodes", f"{comparison.episodes:,}"))
    rows.append(("A - B", _estimate(comparison.difference, comparison.interval)))
    probability = _estimate(comparison.probability, comparison.probability_interval)
    rows.append(("P(A > B)" if metric else "P(A beats B)", probability))
    show_table(rows)
    if comparison.why_no_interval:
        show_text(f"\nA - B has no interval: {comparison.why_no_interval}.", "dim")
    if not comparison.significant:
        show_text("\nThese episodes show no significant difference between A and B.")
    elif metric:
        show_text(f"\nA is {'higher' if comparison.difference > 0 else 'lower'} in {metric}.")
    else:
        show_text(f"\n{'A' if comparison.difference > 0 else 'B'} is better.")


def show_leaderboard(board: Leaderboard) -> None:
    """Print the ranked runs, and then the others."""
    ranks = {each.run: each.rank for each in board.standings}
    rows = (
        (
            str(each.rank or "-"),
            each.run,
            _estimate(each.score, each.interval) + " inexact" * (not each.verified)
            if each.rank
            else each.status.replace("_", " "),
            " to ".join(map(str, dict.fromkeys(each.rank_range or ()))),
            ", ".join(dict.fromkeys(str(ranks[run]) for run in each.tied_with)),
        )
        for each in board.standings
    )
    show_table(rows, ("Rank", "Run", "Score", "Could be rank", "Tied with ranks"))
    reasons = {each.run: each.why_no_interval for each in board.standings}
    _show_reasons({run: f"no interval: {why}" for run, why in reasons.items() if why})


def show_archive(archive: Archive) -> None:
    """Print a contest's board."""
    show_text(f"{archive.contest}, phase {archive.phase}\n")
    rows = (
        (str(each.rank or "-"), each.name, each.problem or _estimate(each.score, each.interval))
        for each in archive.standings
    )
    show_table(rows, ("Rank", "Team", "Rating" if archive.mode == "ladder" else "Score"))


def show_tournament(tournament: Tournament) -> None:
    """Print the ratings, and why any entrant was left out."""
    ratings = tournament.ratings
    rows: list[tuple[str, ...]]
    if tournament.score_matrix:
        rows = [(_estimate(each.rating, each.interval),) for each in ratings]
        heading: tuple[str, ...] = ("Score with the others",)
    else:
        rows = [(_rating(each), f"{each.wins}-{each.draws}-{each.losses}") for each in ratings]
        heading = ("Rating", "Won-drawn-lost")
    show_table(
        (
            (str(each.rank), each.entrant, *cells, str(each.failures))
            for each, cells in zip(ratings, rows, strict=True)
        ),
        ("Rank", "Entrant", *heading, "Failed"),
    )
    failures = failures_by_entrant(tournament.matches)
    _show_reasons({name: f"first failure: {causes[0]}" for name, causes in failures.items()})
    _show_reasons(tournament.excluded)


def show_copies(copies: Copies, folder: Path) -> None:
    """Print the suspicious pairs, each with the reference that its first entrant is most like."""
    rows = []
    for each in filter(lambda each: each.hint, copies.pairs):
        shares = copies.references[each.first]
        nearest = max(shares, key=shares.__getitem__, default=None)
        reference = f"{nearest}, {shares[nearest]:.0%}" if nearest else ""
        rows.append((each.first, each.second, f"{each.alike:.0%}", each.hint or "", reference))
    if rows:
        show_table(rows, ("Entrant", "Other entrant", "Alike", "Hint", "Most alike reference"))
    verdict = (
        "These are hints, not proof of copying." if rows else "No two entrants act unusually alike."
    )
    _show_reasons(copies.skipped)
    show_text(f"\n{verdict} The page is {folder / 'copies.html'}")


def _show_reasons(reasons: dict[str, str]) -> None:
    for entrant, reason in reasons.items():
        show_text(f"\n{entrant}: {reason}", "yellow")


def show_diagnosis(diagnosis: Diagnosis) -> None:
    """Print the versions, and what works."""
    show_table([*diagnosis.versions.items(), ("cores", str(diagnosis.cores))])
    for kind, faults in (("World", diagnosis.worlds), ("Sandbox", diagnosis.sandboxes)):
        show_text("")
        show_table(((name, fault or "works") for name, fault in faults.items()), (kind, "State"))
    for warning in diagnosis.warnings:
        show_text(f"\nwarning: {warning}", "yellow")


def show_check(check: Check) -> None:
    """Print whether a submission is repeatable, and if not, where its plays first differ."""
    if check.failure:
        show_text(f"First failure: {check.failure}\n", "yellow")
    if check.repeats:
        show_text(f"It repeats: {check.episodes} episodes went the same way twice.", "green")
        return
    rows = (
        (each.task, str(each.repeat), str(each.step), each.seat, each.first, each.second)
        for each in check.differences[:_MAX_PROBLEMS_SHOWN]
    )
    show_table(rows, ("Task", "Repeat", "Step", "Seat", "First play", "Second play"))
    show_text(
        f"\nIt does not repeat: {len(check.differences)} of {check.episodes} episodes differ, "
        "first at the steps above. The usual causes are a random generator that is not given the "
        "episode's seed, such as default_rng(), a clock, or state that reset() does not clear.",
        "red",
    )
