"""Keeps the folders of a viewer, audits them in the background, and draws their episodes."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

from tiltyard.core.errors import CancelledError, InputError, TiltyardError
from tiltyard.core.progress import Meter
from tiltyard.core.track import Rules, Track
from tiltyard.judge.episode.log import LogError, LogFile, read_log
from tiltyard.judge.episode.playback import Excerpt, Playback
from tiltyard.judge.episode.replay import Replayed
from tiltyard.judge.workers import jobs
from tiltyard.judge.workers.pool import Batch, Pool
from tiltyard.pages.viewer.folders import Findings, Folder, is_reachable
from tiltyard.results.audit import Tally
from tiltyard.results.leaderboard import Leaderboard, audit_board
from tiltyard.results.records import Plan, Result
from tiltyard.results.runs import audit_run, sum_run, task_texts, world_facts
from tiltyard.results.tournament_audit import audit_tournament
from tiltyard.results.tournaments import Tournament

PLAYBACK_WORKERS = 2


class Index:
    """The folders within a root. Use it in a `with` statement.

    Replays run in workers, so that no log can end the viewer. Audits have a worker of their own,
    so that no episode waits for one.

    Args:
        root: The folder to show.
        tracks: They vouch for the code of organisers' environments.
    """

    def __init__(self, root: Path, tracks: Sequence[Track]) -> None:
        self.root, self._tracks = root.resolve(), tracks
        self._folders: dict[tuple[str, ...], Folder] = {}
        self._checked: dict[Folder, object] = {}
        self._busy: set[Folder] = set()
        self._queued: set[tuple[Folder, bool]] = set()
        self._batches: set[Batch] = set()
        self._changed, self._is_closed = threading.Condition(), False
        self._players, self._auditors = Pool(PLAYBACK_WORKERS, None), Pool(1, None)
        # What a page is about does not wait behind the rows of a listing.
        self._threads = {True: ThreadPoolExecutor(4), False: ThreadPoolExecutor(1)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._is_closed, batches = True, list(self._batches)
        for batch in batches:
            batch.cancel()
        for threads in self._threads.values():
            threads.shutdown(cancel_futures=True)
        with self._changed:
            self._changed.wait_for(lambda: not self._batches)
        self._players.close()
        self._auditors.close()

    def folder(self, parts: tuple[str, ...]) -> Folder | None:
        """Return a folder with its latest records, unless there is none to show."""
        if not is_reachable(self.root, parts):
            return None
        folder = self._folders.get(parts) or self._folders.setdefault(
            parts, Folder(self.root, parts)
        )
        folder.refresh()
        return folder

    def below(self, folder: Folder) -> list[Folder]:
        """Return what a folder's page lists."""
        is_leaf = folder.findings.kind in ("run", "tournament")
        return list(filter(None, map(self.folder, () if is_leaf else folder.contents())))

    def everything(self, folder: Folder | None = None) -> Iterator[Folder]:
        """Yield a folder, by default the root, and all that its pages lead down to."""
        if folder := folder or self.folder(()):
            yield folder
            for inner in self.below(folder):
                yield from self.everything(inner)

    def check_later(self, folder: Folder, *, urgent: bool) -> None:
        """Audit a folder in the background, unless it is unchanged since its last audit."""
        with self._changed:
            if self._is_due(folder) and (folder, urgent) not in self._queued:
                self._queued.add((folder, urgent))
                self._threads[urgent].submit(self._check_queued, folder, urgent)

    def check(self, folder: Folder) -> None:
        """Audit a folder, unless it is unchanged since its last audit."""
        with self._changed:
            if not self._is_due(folder):
                return
            self._busy.add(folder)
            stamp, findings = folder.stamp, folder.findings
        try:
            with self._batch(self._auditors, findings) as batch:
                _check(folder, stamp, findings, batch)
        except Exception as error:  # Whatever it is, the page must not say "checking" for ever.
            state = "unchecked" if findings.state == "checking" else findings.state
            folder.learn(stamp, state=state, reasons=[str(error) or repr(error)])
        finally:
            with self._changed:
                self._busy.discard(folder)
                self._checked[folder] = stamp

    def warm_up(self) -> None:
        """Load each world in the workers that draw, so that the first episode opens at once."""

        def draw(folder: Folder, log: str) -> None:
            with suppress(TiltyardError):
                self.playback(folder, log, Excerpt(1, 1, 1, seconds=0))

        samples = {
            plan.rules.world: (folder, log)
            for folder in islice(self.everything(), 100)
            if (plan := folder.findings.plan)
            for log in islice(_logs_by_task(folder.findings).values(), 1)
        }
        with ThreadPoolExecutor(PLAYBACK_WORKERS) as threads:
            for sample in samples.values():
                list(threads.map(draw, *zip(*[sample] * PLAYBACK_WORKERS, strict=True)))

    def playback(self, folder: Folder, log: str, excerpt: Excerpt) -> Playback:
        """Draw moments of an episode."""
        with self._batch(self._players, folder.findings) as batch:
            return batch.do(jobs.render(open_log(folder, log), excerpt))

    def task_text(self, folder: Folder, task: str, log: str) -> str:
        """Return a task in words, without waiting for those of the whole folder."""
        if task in (findings := folder.findings).texts or not findings.plan:
            return findings.texts.get(task, "")
        with self._batch(self._players, findings) as batch:
            return _texts(folder, findings.plan.rules, {task: log}, batch).get(task, "")

    def _is_due(self, folder: Folder) -> bool:
        needs_replay = folder.findings.state in ("checking", "unfinished")
        is_free = not self._is_closed and folder not in self._busy
        return needs_replay and is_free and self._checked.get(folder) != folder.stamp

    def _check_queued(self, folder: Folder, urgent: bool) -> None:
        with self._changed:
            self._queued.discard((folder, urgent))
        self.check(folder)

    @contextmanager
    def _batch(self, pool: Pool, findings: Findings) -> Iterator[Batch]:
        rules = findings.plan and findings.plan.rules
        own = (each for each in self._tracks if each.rules == rules)
        track = next(own, None) or next(iter(self._tracks), None)
        track = None if rules and not rules.names_code else track
        with pool.batch(lambda _: None, None) as batch:
            batch.context = batch.context._replace(track=track)
            with self._changed:
                if self._is_closed:
                    raise CancelledError
                self._batches.add(batch)
            try:
                yield batch
            finally:
                with self._changed:
                    self._batches.discard(batch)
                    self._changed.notify_all()


def open_log(folder: Folder, log: str) -> LogFile:
    """Read one of a folder's logs."""
    place = folder.store.path
    if not folder.holds(place / log):
        raise LogError("the log is a link that leads out of the folder shown")
    return read_log(place, log)


def _check(folder: Folder, stamp: object, findings: Findings, batch: Batch) -> None:
    def progress(done: int, total: int) -> None:
        folder.progress = done, total

    record, plan = findings.record, findings.plan
    if findings.state == "unfinished":
        if plan:
            folder.learn(stamp, state="unfinished", **_so_far(folder, plan, findings, batch))
        return
    if plan:
        folder.learn(stamp, texts=_texts(folder, plan.rules, _logs_by_task(findings), batch))
    found: Result | Tournament | Leaderboard
    if isinstance(record, Result):
        found = audit_run(folder.store, record, batch, Meter(progress, len(record.episodes)))
        is_whole = bool(found.episodes)
    elif isinstance(record, Tournament):
        found = audit_tournament(folder.store, batch, _unchecked, progress)
        is_whole = bool(found.ratings)
    else:
        if outside := [path for path in folder.ranked_runs().values() if not folder.holds(path)]:
            raise InputError(
                f"{len(outside)} of its runs are outside the folder that is shown. To check them "
                "and open their episodes, run tiltyard view on a folder that holds them too"
            )
        found, is_whole = audit_board(folder.path, batch, _unchecked, progress), True
    state = "unverified" if found.problems else "verified" if found.verified else "inexact"
    folder.learn(stamp, state=state, record=found if is_whole else record, reasons=found.problems)


def _unchecked(plan: Plan) -> Iterator[str]:
    return iter(())


def _so_far(folder: Folder, plan: Plan, findings: Findings, batch: Batch) -> dict[str, Any]:
    """Replay the logs that have come since the last look."""
    present, seats = folder.store.log_names(), world_facts(plan, batch, 1).seats
    if not plan.submission:
        folder.progress = len(present), 0
        return {}
    folder.progress = len(present), plan.tasks.count * plan.tasks.episodes * len(seats)
    known = findings.record.episodes if isinstance(findings.record, Result) else ()
    episodes = {each.log: each for each in known if each.log in present}
    logs = _readable(folder, {log: log for log in sorted(present - episodes.keys())})
    for name, found in batch.run((name, jobs.score(log)) for name, log in logs):
        if isinstance(found, Replayed):
            episodes[name] = found.result
    new = {each.task: each.log for each in episodes.values() if each.task not in findings.texts}
    return {
        "record": sum_run(Tally(plan), [episodes[log] for log in sorted(episodes)])
        if episodes
        else None,
        "texts": findings.texts | _texts(folder, plan.rules, new, batch),
    }


def _logs_by_task(findings: Findings) -> dict[str, str]:
    record = findings.record
    rows = getattr(record, "episodes" if isinstance(record, Result) else "matches", ())
    return {each.task: each.log for each in rows}


def _readable(folder: Folder, logs: Mapping[str, str]) -> Iterator[tuple[str, LogFile]]:
    """Leave out the logs that are damaged, which the audit reports."""
    for key, name in logs.items():
        with suppress(LogError):
            yield key, open_log(folder, name)


def _texts(folder: Folder, rules: Rules, logs: Mapping[str, str], batch: Batch) -> dict[str, str]:
    def tasks() -> Iterator[tuple[str, bytes]]:
        for task, log in _readable(folder, logs):
            with suppress(LogError):
                yield task, log.task(log.open()[0])

    return task_texts(rules, tasks(), batch)
