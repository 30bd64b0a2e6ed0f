"""A set of entrants: a folder with a run for each, and the table of them all."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from tiltyard.core.errors import InputError, JudgeError
from tiltyard.core.files import blaming, legible, read_text
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.track import TrackNeededError
from tiltyard.core.writing import locked, write_whole
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.audit import differences
from tiltyard.results.records import FORMAT, Audited, Plan, Record, Result, take
from tiltyard.results.runs import CLAIMED, audit_run, read_result
from tiltyard.results.store import ERROR_FILE, MAX_RECORD_BYTES, RESULT_FILE, REWARD_FILE, Store
from tiltyard.results.tables import bounds, to_csv

ROSTER_FILE, TABLE_FILE = "entrants.json", "entrants.csv"

Status = Literal[
    "judged",
    "broken",
    "outdated",
    "judge_failed",
    "unfinished",
    "damaged",
    "unverified",
    "inexact",
    "not_comparable",
]
"""The first four tell how judging a package went. The others are what an audit can find later."""

_UNPLAYED = ("broken", "outdated", "judge_failed")

PlanCheck = Callable[[Plan], Iterator[str]]
"""Finds where a plan is not what should have been played."""


class Entry(Record, frozen=True, kw_only=True):
    """One of several submissions that were judged together.

    Attributes:
        entrant: The name of its file or folder, which is also the name of its run's folder.
        package: The path of the submission.
        sha256: The hash of its files, if it could be unpacked.
        status: `judged` if it has a score. The page "Results" explains the other statuses.
        result: Its result, or None if the status is not `judged`.
        error: Why it has no result, in words.
    """

    entrant: str
    package: str = ""
    sha256: str | None = None
    status: Status = "judged"
    result: Result | None = None
    error: str | None = None

    def judged(self, result: Result) -> "Entry":
        """Internal. Return it with its result."""
        return replace(
            self, status="judged", sha256=result.submission.sha256, result=result, error=None
        )

    def failed(self, status: Status, error: object) -> "Entry":
        """Internal. Return it with the cause for which it has no result."""
        return replace(self, status=status, result=None, error=legible(str(error)))


class Entries(Audited, frozen=True, kw_only=True):
    """All the submissions that were judged into one folder.

    Attributes:
        entries: One for each submission. `entrants.json` stores them without their results.
    """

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
                name = row["entrant"].removeprefix("" if (root / row["entrant"]).exists() else "'")
                fields = {"entrant": name, "package": row["package"], "status": row["status"]}
                entries.append(msgspec.convert(fields | {"error": row["message"]}, Entry))
    for entry in entries:
        if entry.entrant in ("", "..") or Path(entry.entrant).name != entry.entrant:
            raise InputError(f"{root}: it lists {entry.entrant!r}, which is not a folder name")
    return {entry.entrant: msgspec.structs.replace(entry, result=None) for entry in entries}


def runs_in(root: Path) -> list[str]:
    """Return the names of the subfolders that hold a run, or what is left of one."""
    return sorted(path.parent.name for path in root.glob("*/output") if Store.at(path))


def audit_runs(
    runs: Iterable[tuple[Entry, Path]], batch: Batch, check: PlanCheck, progress: Progress | None
) -> list[Entry]:
    """Return each entry as its logs give it. A bad run does not affect the others."""
    meter, audited, needs_track = Meter(progress, len(runs := list(runs))), [], None
    for entry, path in runs:
        try:
            audited.append(_audit_entry(entry, path, batch, check))
        except TrackNeededError as error:
            audited.append(entry.failed("unverified", needs_track := error))
        except (InputError, JudgeError) as error:
            audited.append(
                entry.failed("damaged" if isinstance(error, InputError) else "judge_failed", error)
            )
        meter()
    if needs_track and not batch.context.track and not any(each.result for each in audited):
        raise needs_track
    return audited


def _audit_entry(entry: Entry, path: Path, batch: Batch, check: PlanCheck) -> Entry:
    """Only a whole run counts, and only if no later command has set out to replace it."""
    if (store := Store.at(path)) and store.has(REWARD_FILE) and not store.is_unfinished:
        claimed = read_result(store)
        listed = _listed(store.path.parent)
        if listed and listed.sha256 not in (None, claimed.submission.sha256):
            cause = f"its run was played by other files than {ROSTER_FILE} lists for it"
            return replace(entry, sha256=listed.sha256).failed("unverified", cause)
        entry = replace(entry, sha256=claimed.submission.sha256)
        if fault := next(check(take(Plan, claimed)), None):
            return entry.failed("not_comparable", fault)
        result = audit_run(store, claimed, batch, lambda: None)
        return (
            entry.failed("unverified", result.problems[0])
            if result.problems
            else entry.judged(result)
        )
    with suppress(InputError, KeyError):
        last = store.read(ERROR_FILE, Entry) if store else read_roster(path.parent)[path.name]
        if last.status == "broken":
            return replace(entry, sha256=last.sha256).failed("broken", last.error)
    if store.is_unfinished if store else (_listed(path) or entry).status == "unfinished":
        return entry.failed("unfinished", "the run is unfinished. Repeat its command to resume it")
    if store and store.has(RESULT_FILE):
        return entry.failed("unfinished", f"it has no {REWARD_FILE}, as after a failed --overwrite")
    return entry.failed("damaged", f"it holds no output/{RESULT_FILE}")


def _listed(folder: Path) -> Entry | None:
    """Return what a set of entrants says of one of its folders, unless its last try failed."""
    with suppress(InputError, KeyError):
        entry = read_roster(folder.absolute().parent)[folder.absolute().name]
        return None if entry.status in _UNPLAYED else entry
    return None


def _all_entries(
    root: Path,
    listed: Mapping[str, Entry],
    batch: Batch,
    check: PlanCheck,
    progress: Progress | None,
) -> list[Entry]:
    """Return the listed entrants and then the folder's others. Stored runs are audited."""
    entries = dict(listed) | {
        n: Entry(entrant=legible(n)) for n in runs_in(root) if n not in listed
    }
    due = [
        name for name, each in entries.items() if not each.result and not _is_settled(each, root)
    ]
    audited = audit_runs(((entries[name], root / name) for name in due), batch, check, progress)
    return list((entries | dict(zip(due, audited, strict=True))).values())


def _is_settled(entry: Entry, root: Path) -> bool:
    """Return whether an entrant's last try has failed, as far as its folder can tell."""
    store = Store.of(root / entry.entrant)
    has_no_trace = entry.status == "broken" and store.has(REWARD_FILE) and not store.has(ERROR_FILE)
    return entry.status in _UNPLAYED and not has_no_trace


def announce(root: Path, packages: Mapping[str, Path]) -> None:
    """List new entrants before they play, so that the folder is a set even if it is interrupted."""
    with locked(root, ".table.lock", wait=True), suppress(InputError):
        listed = read_roster(root)
        for name, package in packages.items():
            entry = Entry(entrant=legible(name), package=legible(package), status="unfinished")
            listed.setdefault(entry.entrant, entry)
        write_whole(
            root / ROSTER_FILE, Entries(format=FORMAT, entries=[*listed.values()]).to_json()
        )


def write_table(root: Path, fresh: Iterable[Entry], batch: Batch) -> None:
    """Add entrants that have just been judged to a folder's table, and keep all others in it."""
    with locked(root, ".table.lock", wait=True):
        listed: dict[str, Entry] = {}
        with suppress(InputError):
            listed = read_roster(root)
        listed |= {entry.entrant: entry for entry in fresh}
        entries = _all_entries(root, listed, batch, lambda _: iter(()), None)
        roster = Entries(format=FORMAT, entries=[replace(each, result=None) for each in entries])
        write_whole(root / ROSTER_FILE, roster.to_json())
        write_whole(root / TABLE_FILE, to_csv(map(_row, entries)))


def audit_entrants(
    root: Path, batch: Batch, check: PlanCheck, progress: Progress | None
) -> Entries:
    """Return the entrants of a folder of runs, with all that is wrong in them or the table."""
    roster = read_roster(root)
    entries = _all_entries(root, roster, batch, check, progress)
    listed, results = entries[: len(roster)], [each.result for each in entries if each.result]
    faulty = (each for each in entries if not each.result and each is not roster.get(each.entrant))
    problems = [
        f"{each.entrant}: {each.error}"
        for each in faulty
        if each.status != "broken" or each.entrant in roster
    ]
    notes = [f"{TABLE_FILE} leaves out {each.entrant}" for each in entries[len(roster) :] if roster]
    notes += (
        f"{each.entrant} is listed as {each.status}, which no log can prove, and has an earlier run"
        for each in listed
        if each.status in _UNPLAYED and Store.of(root / each.entrant).has(REWARD_FILE)
    )
    is_exact = all(result.verified for result in results)
    for claim, entry in () if problems else zip(roster.values(), listed, strict=True):
        claim = replace(claim, sha256=claim.sha256 or entry.sha256, error=entry.error)
        problems += differences(
            f"{ROSTER_FILE}: {entry.entrant}", claim, replace(entry, result=None)
        )
    if roster and is_exact and not problems:
        problems += Store(root).summary_faults({TABLE_FILE: to_csv(map(_row, listed))})
    claimed = ["package", "error", *(f"result.{key}" for key in CLAIMED)]
    record = Entries(format=FORMAT, verified=is_exact, claimed=claimed, entries=entries)
    return record.with_problems(problems, notes + [note for each in results for note in each.notes])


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
