"""Gives the queue's submissions to the judge: each has a trial, and then its scored run."""

import logging
import os
import shutil
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from django.db import DatabaseError, connection

from tiltyard.api import Judge
from tiltyard.core.errors import CancelledError, JudgeError, PackageError
from tiltyard.core.schedule import safe_name
from tiltyard.core.writing import OccupiedError
from tiltyard.results import Result
from tiltyard.sandbox import Grants, choose_sandbox
from tiltyard.server import ladders, queue, submissions
from tiltyard.server.config import QUALIFYING, Contest
from tiltyard.server.faults import describe_fault, storable
from tiltyard.server.ladder_worker import LadderThread
from tiltyard.server.models import Phase, Status, Submission, Worker, exclusively

_POLL_SECONDS, _UPKEEP_SECONDS = 0.1, 1.0
_RAY_SLOTS = 4

log = logging.getLogger(__name__)


def require_sandbox(contest: Contest) -> str:
    """Return the sandbox that works here, or raise `JudgeError`."""
    image = contest.path(contest.config.image) if contest.config.image else None
    try:
        return choose_sandbox(contest.config.sandbox, image, Grants(), needed=True).backend
    except JudgeError as error:
        faults = str(error).rpartition("\n")[0]
        raise JudgeError(f"{faults}\nA contest's worker never runs without a sandbox") from None


def work(contest: Contest, workers: int | None, ray: str | None, stop: threading.Event) -> None:
    """Judge until `stop` is set. What is unfinished then goes back to the queue."""
    sandbox = require_sandbox(contest)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        log.warning("This worker runs as root. Run it as an ordinary user that owns nothing else.")
    slots = workers or (_RAY_SLOTS if ray else 1)
    name = f"{socket.gethostname()}, process {os.getpid()}"
    with Judge(workers, ray) as judge:
        with exclusively():  # If others saw the row before its lock, they would think it dead.
            worker = Worker.objects.create(name=name[:200], slots=slots, sandbox=sandbox)
            (lock := queue.lock_of(worker.pk)).acquire(blocking=True)
        threads: list[threading.Thread] = []
        ladder_threads: dict[int, LadderThread] = {}
        try:
            _take_turns(contest, judge, worker, threads, ladder_threads, stop)
        finally:
            stop.set()
            for ladder_thread in ladder_threads.values():
                ladder_thread.cancel()
            for thread in (*threads, *ladder_threads.values()):
                thread.join()
            lock.release()
            queue.release(worker.pk, has_died=False)


def _take_turns(
    contest: Contest,
    judge: Judge,
    worker: Worker,
    threads: list[threading.Thread],
    ladder_threads: dict[int, LadderThread],
    stop: threading.Event,
) -> None:
    upkeep_due = 0.0
    while not stop.wait(_POLL_SECONDS):
        threads[:] = filter(threading.Thread.is_alive, threads)
        try:
            if time.monotonic() > upkeep_due:
                upkeep_due = time.monotonic() + _UPKEEP_SECONDS
                queue.release_dead_workers()
                submissions.seed_finals()
                new = Phase.objects.filter(mode="ladder").exclude(pk__in=list(ladder_threads))
                for phase in new:
                    thread = LadderThread(contest, judge, phase.pk, worker.slots, stop)
                    ladder_threads[phase.pk] = thread
                    thread.start()
                # A thread may have failed to write its verdict.
                ours = worker.submissions.exclude(pk__in=[int(each.name) for each in threads])
                for lost in ours.filter(status=Status.RUNNING):
                    queue.retry(lost, "its verdict could not be stored")
            while len(threads) < worker.slots and (submission := queue.claim(worker)):
                job = _Job(contest, judge, submission, stop)
                threads.append(threading.Thread(target=job.run, name=str(submission.pk)))
                threads[-1].start()
        except (DatabaseError, OSError) as error:
            log.error("The worker cannot use its database or disk, and will try again: %s", error)
            connection.close()
            stop.wait(_UPKEEP_SECONDS)


class _Job:
    """Judges one submission."""

    def __init__(
        self, contest: Contest, judge: Judge, submission: Submission, stop: threading.Event
    ) -> None:
        self._contest, self._judge, self._submission, self._stop = contest, judge, submission, stop
        # A run takes its entrant's name from the file.
        self._package = (
            submission.folder / f"{safe_name(submission.team.name).strip('_') or 'team'}.zip"
        )

    def run(self) -> None:
        with suppress(DatabaseError):
            try:
                self._give_verdict()
            except CancelledError:
                pass
            except PackageError as error:  # It has seen no task yet, so the team may read this.
                text = str(error).replace(str(self._package), self._submission.file_name)
                self._finish(Status.BROKEN, message=text.replace(f"{self._contest.folder}/", ""))
            except Exception as error:
                fault = describe_fault(error)
                log.error("The judge failed on submission %s: %a", self._submission.pk, fault)
                queue.retry(self._submission, fault)
        with suppress(OSError):
            self._package.unlink(missing_ok=True)
        connection.close()

    def _give_verdict(self) -> None:
        submission, version = self._submission, self._submission.version
        self._package.parent.mkdir(exist_ok=True)
        self._package.unlink(missing_ok=True)
        try:
            self._package.hardlink_to(submission.upload)
        except OSError:  # The two are on different disks.
            shutil.copyfile(submission.upload, self._package)
        if version.trial_track:
            trial = self._play("trial", version.trial_track, "Trial on public tasks")
            if "ok" not in trial.statuses:
                first = trial.episodes[0]
                cause = (
                    f"Every episode of the trial failed. The first has the status {first.status}:"
                )
                self._finish(Status.BROKEN, message=f"{cause}\n{first.message}")
                return
        if version.phase.is_ladder:
            self._join_ladder()
            return
        result = self._play("scored", version.track, "Scoring")
        if not result.verified or result.track_hash != version.seal:
            raise JudgeError(f"the run is not verified, or {version.track} has been edited")
        low, high = result.interval or (None, None)
        failed = sum(count for status, count in result.statuses.items() if status != "ok")
        message = (
            f"{failed:,} of {len(result.episodes):,} episodes failed and got the forfeit score."
        )
        self._finish(
            Status.JUDGED,
            message=message * bool(failed),
            score=result.score,
            low=low,
            high=high,
            verified=True,
        )

    def _join_ladder(self) -> None:
        """Play the track's opponent first, so that a broken upload never takes a team's place."""
        track = self._submission.version.track
        result = self._play("scored", track, "Qualifying", **QUALIFYING)
        if "ok" not in result.statuses:
            self._finish(Status.BROKEN, message="The policy failed in every qualifying match.")
            return
        entry = ladders.entry_of(self._submission, result.submission)
        self._finish(Status.JUDGED, message="This submission has joined the ladder.", **entry)

    def _play(self, name: str, track: str, title: str, **overrides: int) -> Result:
        """Resume a run. One that was begun under other rules or versions is replaced."""
        keywords = self._contest.judging(track) | overrides
        keywords |= {"package": self._package, "output_dir": self._submission.folder / name}
        try:
            return self._follow(title, keywords)
        except OccupiedError:
            return self._follow(title, keywords | {"overwrite": True})

    def _follow(self, title: str, keywords: dict[str, Any]) -> Result:
        submission, counts = self._submission, [0, 0]
        handle = self._judge.submit(
            playback=False, progress=lambda *now: counts.__setitem__(slice(None), now), **keywords
        )
        try:
            while True:
                text = (
                    f"{title}: {counts[0]:,} of {counts[1]:,} episodes."
                    if counts[1]
                    else f"{title}."
                )
                is_ours = Submission.objects.filter(queue.held(submission)).update(progress=text)
                if self._stop.is_set() or not is_ours:
                    raise CancelledError
                with suppress(TimeoutError):
                    return handle.result(_UPKEEP_SECONDS / 2)
        except BaseException:
            handle.cancel()
            raise

    def _finish(self, status: Status, *, message: str, **fields: object) -> None:
        queue.finish(self._submission, status, message=storable(message), **fields)
