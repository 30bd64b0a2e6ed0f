"""Finds what a folder holds, and keeps what is known of it. Nothing outside the root is read."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tiltyard.core.errors import InputError
from tiltyard.core.files import legible
from tiltyard.results import store as files
from tiltyard.results.entries import ROSTER_FILE, TABLE_FILE, Entry, is_set_of_entrants
from tiltyard.results.leaderboard import BOARD_FILE, Leaderboard
from tiltyard.results.records import Plan, Result, take
from tiltyard.results.runs import read_result
from tiltyard.results.store import Store
from tiltyard.results.tournaments import Tournament

MAX_DEPTH, MAX_FOLDERS = 4, 20_000
PAGES = "-"
"""In an address, what follows this part is no folder's name."""

Kind = Literal["run", "tournament", "leaderboard", "entrants", "folder"]
State = Literal[
    "plain",
    "checking",
    "verified",
    "inexact",
    "unverified",
    "unchecked",
    "damaged",
    "unfinished",
    "broken",
]
_RECORDS = (files.PLAN_FILE, files.RESULT_FILE, files.TOURNAMENT_FILE, files.ERROR_FILE)
_WATCHED = (*_RECORDS, BOARD_FILE, ROSTER_FILE, TABLE_FILE, "", "episodes", "matches")
_NEVER_OURS = ("node_modules", "site-packages", "__pycache__", PAGES)


@dataclass(frozen=True)
class Findings:
    """What is known of a folder at one time.

    Attributes:
        record: The stored one at first, and the one that the logs give once they are replayed.
        texts: Its tasks in words, by id.
    """

    kind: Kind
    state: State
    record: Result | Tournament | Leaderboard | None = None
    plan: Plan | None = None
    reasons: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)


class Folder:
    """A folder within the root. Any thread may use it.

    Attributes:
        parts: Its path from the root.
        version: Rises whenever its findings change.
        progress: How many of its episodes are checked or, if it is unfinished, played.
    """

    def __init__(self, root: Path, parts: tuple[str, ...]) -> None:
        self.root, self.parts, self.path = root, parts, root.joinpath(*parts)
        self.findings = Findings("folder", "plain")
        self.version, self.progress = 0, (0, 0)
        self.stamp: object = None
        self._lock = threading.Lock()

    @property
    def name(self) -> str:
        """The entrant's own name, if it is a run, and else the folder's."""
        submission = (plan := self.findings.plan) and plan.submission
        path = self.path.parent if self.path.name == "output" else self.path
        return submission.name if submission else legible(path.name)

    @property
    def store(self) -> Store:
        """The store that holds its logs."""
        return Store.at(self.path) or Store(self.path)

    def holds(self, path: Path) -> bool:
        """Return whether a path stays within the root, wherever its links lead."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def refresh(self) -> Findings:
        """Read its records again if they have changed, and return what is known."""
        with self._lock:
            if (stamp := self._stamp()) != self.stamp:
                old, new = self.findings, self._read()
                if old.state == new.state == "unfinished" and old.plan == new.plan:
                    new = replace(new, record=old.record, texts=old.texts)
                self.findings, self.stamp, self.version = new, stamp, self.version + 1
                if new.kind == "leaderboard":
                    self.stamp = self._stamp()  # Only now are its runs known.
            return self.findings

    def learn(self, stamp: object, **changes: object) -> None:
        """Add to the findings, unless the files have changed since they had that stamp."""
        with self._lock:
            if stamp == self.stamp or self.findings.state == changes.get("state") == "unfinished":
                self.findings = replace(self.findings, **changes)  # type: ignore[arg-type]
                self.version += 1

    def ranked_runs(self) -> dict[str, Path]:
        """Return the folder of each run on its leaderboard, by name."""
        board = self.findings.record
        standings = board.standings if isinstance(board, Leaderboard) else ()
        return {
            each.run: Path(os.path.realpath(self.path / each.folder))
            for each in standings
            if each.folder and "\0" not in each.folder
        }

    def contents(self) -> Iterator[tuple[str, ...]]:
        """Yield the nearest runs, tournaments, leaderboards and sets of entrants below it."""
        pending = [self.parts]
        for parts in pending:
            with suppress(OSError):
                for entry in sorted(os.scandir(self.root.joinpath(*parts)), key=lambda e: e.name):
                    if not is_reachable(self.root, (inner := (*parts, entry.name))):
                        continue
                    if _is_ours(Path(entry.path)):
                        yield inner
                    elif len(inner) - len(self.parts) < MAX_DEPTH and len(pending) < MAX_FOLDERS:
                        pending.append(inner)

    def _stamp(self) -> object:
        runs = filter(self.holds, self.ranked_runs().values())
        stamps = []
        for folder in (self.path, *runs):
            for path in (base / name for base in (folder, folder / "output") for name in _WATCHED):
                with suppress(OSError):
                    status = path.stat()
                    stamps.append((path, status.st_mtime_ns, status.st_size))
        return stamps

    def _read(self) -> Findings:
        store = Store.at(self.path)
        is_in_root = store and not self.parts and store.path != self.path
        if is_in_root and any(parts != ("output",) for parts in self.contents()):
            store = None  # Its own run is one among others.
        kind: Kind = "entrants" if is_set_of_entrants(self.path) else "folder"
        kind = "run" if store else "leaderboard" if (self.path / BOARD_FILE).is_file() else kind
        try:
            place = store.path if store else self.path
            for name in filter(lambda name: not self.holds(place / name), _WATCHED):
                raise InputError(f"{name or 'output'} is a link that leads out of the folder shown")
            if store:
                return _read_store(store)
            if kind == "leaderboard":
                return Findings(kind, "checking", Store(self.path).read(BOARD_FILE, Leaderboard))
        except InputError as error:
            is_tournament = store and store.has(files.TOURNAMENT_FILE)
            return Findings(
                "tournament" if is_tournament else kind, "damaged", reasons=[str(error)]
            )
        return Findings(kind, "plain")


def is_reachable(root: Path, parts: tuple[str, ...]) -> bool:
    """Return whether some parts name a folder that the viewer may show."""
    if any(
        not part or part[0] == "." or part in _NEVER_OURS or set(part) & set("/\\\0")
        for part in parts
    ):
        return False
    path = root.joinpath(*parts)
    try:
        return path.is_dir() and path.resolve().is_relative_to(root)
    except (OSError, RuntimeError):  # The name is too long, or its links go round.
        return False


def _is_ours(path: Path) -> bool:
    return bool(Store.at(path)) or (path / BOARD_FILE).is_file() or is_set_of_entrants(path)


def _read_store(store: Store) -> Findings:
    if store.is_unfinished:
        plan = store.stored_plan()
        return Findings(
            "tournament" if plan and not plan.submission else "run", "unfinished", plan=plan
        )
    if store.has(files.ERROR_FILE) and not store.has(files.REWARD_FILE):
        reason = store.read(files.ERROR_FILE, Entry).error or ""
        return Findings("run", "broken", reasons=[reason])
    if store.has(files.TOURNAMENT_FILE) and not store.has(files.RESULT_FILE):
        tournament = store.read(files.TOURNAMENT_FILE, Tournament)
        size = len(tournament.ratings)
        for matrix in filter(None, (tournament.win_matrix, tournament.score_matrix)):
            if {len(matrix), *map(len, matrix)} != {size}:
                raise InputError(f"{files.TOURNAMENT_FILE}: its matrix does not fit its ratings")
        return Findings("tournament", "checking", tournament, store.read(files.PLAN_FILE, Plan))
    result = read_result(store)
    return Findings("run", "checking", result, take(Plan, result))
