"""Gives the queue's submissions to the judge: each has a trial, and then its scored run."""

import logging
import os
import shutil
import socket
import threading
import time
import traceback
from contextlib import suppress

from django.db import DatabaseError, connection

from tiltyard.api import Judge
from tiltyard.core.errors import CancelledError, JudgeError, PackageError, TiltyardError
from tiltyard.core.files import legible
from tiltyard.core.schedule import safe_name
from tiltyard.core.writing import OccupiedError
from tiltyard.results import Result
from tiltyard.sandbox import Grants, choose_sandbox
from tiltyard.server import queue, submissions
from tiltyard.server.config import Contest
from tiltyard.server.models import Status, Submission, Worker, exclusively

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
        raise JudgeError(f"{faults}\nA contest's worker never runs without one") from None


def work(contest: Contest, workers: int | None, ray: str | None, stop: threading.Event) -> None:
    """Judge until `stop` is set. What is unfinished then goes back to the queue."""
    sandbox = require_sandbox(contest)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        log.warning("This worker runs as root. Run it as an ordinary user that owns nothing else.")
    slots = workers or (_RAY_SLOTS if ray else 1)
    name = f"{socket.gethostname()}, process {os.getpid()}"
    with Judge(workers, ray) as judge:
        with exclusively():  # Nobody may see it without its lock, and take it for dead.
            worker = Worker.objects.create(name=name[:200], slots=slots, sandbox=sandbox)
            (lock := queue.lock_of(worker.pk)).acquire(blocking=True)
        threads: list[threading.Thread] = []
        try:
            _take_turns(contest, judge, worker, threads, stop)
        finally:
            stop.set()
            for thread in threads:
                thread.join()
            lock.release()
            queue.release(worker.pk, has_died=False)


def _take_turns(
    contest: Contest,
    judge: Judge,
    worker: Worker,
    threads: list[threading.Thread],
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
                # A thread may have failed to write its verdict.
                ours = worker.submissions.exclude(pk__in=[int(each.name) for each in threads])
                for lost in ours.filter(status=Status.RUNNING):
                    queue.retry(lost, "its verdict could not be stored")
            while len(threads) < worker.slots and (submission := queue.claim(worker)):
                job = _Job(contest, judge, submission, stop)
                threads.append(threading.Thread(target=job.run, name=str(submission.pk)))
                threads[-1].start()
        except (DatabaseError, OSError) as error:
            log.error("The worker waits for its database or disk: %s", error)
            connection.close()
            stop.wait(_UPKEEP_SECONDS)


class _Job:
    """One submission's way to its verdict."""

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
            except PackageError as error:  # It has seen no task yet.
                text = str(error).replace(str(self._package), self._submission.file_name)
                self._finish(Status.BROKEN, message=text.replace(f"{self._contest.folder}/", ""))
            except Exception as error:
                fault = (
                    str(error)
                    if isinstance(error, TiltyardError | OSError)
                    else traceback.format_exc()
                )
                log.error("The judge failed on submission %s: %a", self._submission.pk, fault)
                queue.retry(self._submission, _storable(fault))
        with suppress(OSError):
            self._package.unlink(missing_ok=True)
        connection.close()

    def _give_verdict(self) -> None:
        submission, version = self._submission, self._submission.version
        self._package.parent.mkdir(exist_ok=True)
        self._package.unlink(missing_ok=True)
        try:
            self._package.hardlink_to(submission.upload)
        except OSError:  # The two lie on different disks.
            shutil.copyfile(submission.upload, self._package)
        if version.trial_track:
            trial = self._play("trial", version.trial_track, "Trial on public tasks")
            if "ok" not in trial.statuses:
                first = trial.episodes[0]
                cause = f"It failed in every episode of the trial. First, {first.status}:"
                self._finish(Status.BROKEN, message=f"{cause}\n{first.message}")
                return
        result = self._play("scored", version.track, "Scoring")
        if not result.verified or result.track_hash != version.seal:
            raise JudgeError(f"the run is not verified, or {version.track} has been edited")
        low, high = result.interval or (None, None)
        failed = sum(count for status, count in result.statuses.items() if status != "ok")
        message = f"{failed:,} of {len(result.episodes):,} episodes failed, and scored the forfeit."
        self._finish(
            Status.JUDGED,
            message=message * bool(failed),
            score=result.score,
            low=low,
            high=high,
            verified=True,
        )

    def _play(self, name: str, track: str, title: str) -> Result:
        """Resume a run. One that was begun under other rules or versions is replaced."""
        try:
            return self._follow(name, track, title, overwrite=False)
        except OccupiedError:
            return self._follow(name, track, title, overwrite=True)

    def _follow(self, name: str, track: str, title: str, *, overwrite: bool) -> Result:
        contest, submission, counts = self._contest, self._submission, [0, 0]
        handle = self._judge.submit(
            package=self._package,
            track=contest.folder / track,
            output_dir=submission.folder / name,
            sandbox=contest.config.sandbox,
            singularity_image=contest.config.image and contest.path(contest.config.image),
            overwrite=overwrite,
            playback=False,
            progress=lambda *now: counts.__setitem__(slice(None), now),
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
        queue.finish(self._submission, status, message=_storable(message), **fields)


def _storable(text: str) -> str:
    """Leave out what PostgreSQL or UTF-8 cannot hold."""
    return legible(text.replace("\0", ""))
