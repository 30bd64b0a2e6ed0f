"""A set of entrants: a folder with a run for each, and the table of them all."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from tiltyard.core.errors import InputError, TiltyardError, WorldError
from tiltyard.core.files import blaming, legible, read_text
from tiltyard.core.writing import OccupiedError
from tiltyard.results.records import Audited, Record, Result
from tiltyard.results.store import MAX_RECORD_BYTES, Store
from tiltyard.results.tables import bounds, to_csv

ROSTER_FILE, TABLE_FILE = "entrants.json", "entrants.csv"

EntryStatus = Literal["judged", "broken", "outdated", "judge_failed", "unverified"]


class Entry(Record, frozen=True, kw_only=True):
    """One of several packages that were judged together.

    Attributes:
        entrant: The name of its file or folder, and of the folder that holds its run.
        sha256: Of the package, if it could be unpacked.
        status: `judged`; `broken`; `outdated` if its folder holds another run; `judge_failed` if
            the fault is the judge's or the environment's; or `unverified` if its run fails the
            audit.
        result: None unless it is `judged`.
        error: Why not.
    """

    entrant: str
    package: str
    sha256: str | None = None
    status: EntryStatus
    result: Result | None = None
    error: str | None = None

    def judged(self, result: Result) -> "Entry":
        """Internal. Return it with its result."""
        found = {"sha256": result.submission.sha256, "result": result, "error": None}
        return msgspec.structs.replace(self, status="judged", **found)

    def failed(self, error: TiltyardError, status: EntryStatus | None = None) -> "Entry":
        """Internal. Return it with an error, which tells whose fault it is."""
        is_theirs = isinstance(error, InputError) and not isinstance(error, WorldError)
        fault = (
            "outdated"
            if isinstance(error, OccupiedError)
            else "broken"
            if is_theirs
            else "judge_failed"
        )
        return msgspec.structs.replace(
            self, status=status or fault, result=None, error=legible(str(error))
        )


class Entries(Audited, frozen=True, kw_only=True):
    """All entrants of a folder. In `entrants.json`, they stand without their results."""

    entries: list[Entry]

    def __repr__(self) -> str:
        return f"<Entries: {len(self.entries)} entrants>"


def is_set_of_entrants(root: Path) -> bool:
    """Return whether several packages were judged into a folder."""
    return (root / ROSTER_FILE).is_file() or (root / TABLE_FILE).is_file()


def read_roster(root: Path) -> dict[str, Entry]:
    """Return the entrants that a folder lists, by name, or raise `InputError`."""
    entries: list[Entry] = []
    if (root / ROSTER_FILE).is_file():
        entries = Store(root).read(ROSTER_FILE, Entries).entries
    elif (root / TABLE_FILE).is_file():  # Tiltyard 0.1 wrote only this.
        with blaming(root / TABLE_FILE), suppress(csv.Error, KeyError, msgspec.ValidationError):
            text = read_text(root / TABLE_FILE, MAX_RECORD_BYTES)
            for row in csv.DictReader(io.StringIO(text, newline="")):
                name = (
                    row["entrant"]
                    if (root / row["entrant"]).exists()
                    else row["entrant"].removeprefix("'")
                )
                fields = {"entrant": name, "package": row["package"], "status": row["status"]}
                entries.append(msgspec.convert(fields | {"error": row["message"]}, Entry))
    for entry in entries:
        if entry.entrant in ("", "..") or Path(entry.entrant).name != entry.entrant:
            raise InputError(f"{root}: it lists {entry.entrant!r}, which is no folder's name")
    return {entry.entrant: msgspec.structs.replace(entry, result=None) for entry in entries}


def runs_in(root: Path) -> list[str]:
    """Return the names of the subfolders that hold a run, or what is left of one."""
    return sorted(path.parent.name for path in root.glob("*/output") if Store.at(path))


def entries_csv(entries: Iterable[Entry]) -> bytes:
    """Return a row for each entrant, broken ones included."""
    return to_csv(map(_row, entries))


def _row(entry: Entry) -> dict[str, object]:
    result = entry.result
    failures = [each for each in result.episodes if each.status != "ok"] if result else []
    return {
        "entrant": entry.entrant,
        "name": result and result.submission.name,
        "status": entry.status,
        "score": result and result.score,
        **bounds(result.interval if result else None),
        "episodes": result and len(result.episodes),
        "failed_episodes": result and len(failures),
        "verified": result and result.verified,
        "message": f"{failures[0].status}: {failures[0].message}" if failures else entry.error,
        "package": entry.package,
        "sha256": entry.sha256,
        "track_hash": result and result.track_hash,
        **{f"metrics.{name}": value for name, value in (result.metrics if result else {}).items()},
    }
