"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec

from tiltyard.results.leaderboard import Leaderboard
from tiltyard.results.ratings import Tournament
from tiltyard.results.records import Record, Result
from tiltyard.results.statistics import Interval

_FORMULA_STARTS = tuple("=+-@\N{FULLWIDTH EQUALS SIGN}\N{FULLWIDTH PLUS SIGN}")
_FORMULA_STARTS += tuple("\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH COMMERCIAL AT}")
_MAX_CELL_CHARACTERS = 32_000


class Entry(Record, frozen=True, kw_only=True):
    """One of several packages that were judged together.

    Attributes:
        entrant: The name of its file or folder, and of the folder that holds its run.
        status: `judged`; `broken`; `outdated` if its folder holds another run; or `judge_failed`.
        result: None if it was not judged.
        error: Why not.
    """

    entrant: str
    package: str
    status: Literal["judged", "broken", "outdated", "judge_failed"]
    result: Result | None = None
    error: str | None = None


def to_csv(rows: Iterable[Mapping[str, object]]) -> bytes:
    """Return rows under the union of their keys. No text can become a formula."""
    rows = list(rows)
    columns = list({column: None for row in rows for column in row})
    text = io.StringIO()
    # All text is quoted, so that a reader that splits at semicolons keeps it whole too.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    # Without the byte-order mark, Excel misreads all but ASCII.
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in value)
    return "'" * text.lstrip().startswith(_FORMULA_STARTS) + text[:_MAX_CELL_CHARACTERS]


def _bounds(interval: Interval | None) -> dict[str, float | None]:
    return dict(zip(("low", "high"), interval or (None, None), strict=True))


def episodes_csv(result: Result) -> bytes:
    """Return a row for each episode."""
    rows = []
    for episode in result.episodes:
        row = msgspec.structs.asdict(episode)
        metrics = row.pop("metrics")
        rows.append(row | {f"metrics.{name}": value for name, value in metrics.items()})
    return to_csv(rows)


def entries_csv(entries: Iterable[Entry]) -> bytes:
    """Return a row for each entrant, broken ones included."""
    return to_csv(map(_entry_row, entries))


def _entry_row(entry: Entry) -> dict[str, object]:
    result = entry.result
    failures = [each for each in result.episodes if each.status != "ok"] if result else []
    return {
        "entrant": entry.entrant,
        "name": result and result.submission and result.submission.name,
        "status": entry.status,
        "score": result and result.score,
        **_bounds(result.interval if result else None),
        "episodes": result and len(result.episodes),
        "failed_episodes": result and len(failures),
        "verified": result and result.verified,
        "message": f"{failures[0].status}: {failures[0].message}" if failures else entry.error,
        "package": entry.package,
        **{f"metrics.{name}": value for name, value in (result.metrics if result else {}).items()},
    }


def leaderboard_csv(leaderboard: Leaderboard) -> bytes:
    """Return a row for each run. Like the page, it names no task."""
    return to_csv(
        {
            "rank": each.rank,
            "name": each.name,
            "run": each.run,
            "score": each.score,
            **_bounds(each.interval),
            "tied_with": ", ".join(each.tied_with),
            "failed_episodes": each.failed_episodes,
            "replay": "failed" if each.problem else "verified" if each.verified else "inexact",
            "isolation": each.isolation,
        }
        for each in leaderboard.standings
    )


def ratings_csv(tournament: Tournament) -> bytes:
    """Return a row for each entrant, with its row of the win matrix."""
    names = [f"against {each.entrant}" for each in tournament.ratings]
    rows: list[dict[str, object]] = [
        {
            "rank": each.rank,
            "entrant": each.entrant,
            "rating": each.rating,
            **_bounds(each.interval),
            "wins": each.wins,
            "draws": each.draws,
            "losses": each.losses,
            "failures": each.failures,
            **dict(zip(names, shares, strict=True)),
        }
        for each, shares in zip(tournament.ratings, tournament.win_matrix, strict=True)
    ]
    return to_csv(
        rows + [{"entrant": name, "error": why} for name, why in tournament.excluded.items()]
    )
