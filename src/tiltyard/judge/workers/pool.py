"""Workers that last, and batches of jobs that take turns on them."""

import itertools
import queue
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

from tiltyard.core.errors import CancelledError, JudgeError, TiltyardError, require_count
from tiltyard.core.scratch import ScratchFolder, remove_abandoned
from tiltyard.core.track import Rules
from tiltyard.judge.entrants.entrant import Entrant, PolicyFactory
from tiltyard.judge.episode.referee import Context
from tiltyard.judge.workers.cluster import Cluster
from tiltyard.judge.workers.jobs import AnyJob, Inspect, Release
from tiltyard.judge.workers.worker import AnyWorker, CallerWorker, Worker, WorkerLostError
from tiltyard.sandbox import Sandbox

JobT = TypeVar("JobT", bound=AnyJob)

ATTEMPTS = 3
TURN_SECONDS = 2.0
"""How long a worker stays with one batch while others wait. It saves restarting policies."""
_LINGER_SECONDS, _GRACE_SECONDS = 0.05, 2.0
_QUEUED_PER_WORKER = 4

_Answers = queue.SimpleQueue[tuple[Any, Any]]


class _Driver:
    """A worker, with the thread that waits for its answers."""

    def __init__(self, worker: AnyWorker, drive: Callable[["_Driver"], None]) -> None:
        self.worker = worker
        self.inbox: queue.SimpleQueue[tuple[Batch, AnyJob, _Answers] | None] = queue.SimpleQueue()
        self.batch: Batch | None = None
        self.turn_ends, self.is_busy = 0.0, False
        self.thread = threading.Thread(target=drive, args=(self,), daemon=True)
        self.thread.start()


class Pool:
    """So many workers here, or on a Ray cluster. With 0, each batch works in its own thread."""

    def __init__(self, workers: int | None, ray: str | None) -> None:
        if workers is not None and (workers != 0 or ray):
            workers = require_count("workers", workers)
        self._size, self._numbers, self._lock = workers, itertools.count(), threading.RLock()
        self._drivers: list[_Driver] = []
        self._idle: list[_Driver] = []
        self._batches: deque[Batch] = deque()
        remove_abandoned()
        with ExitStack() as stack:
            stack.callback(remove_abandoned)  # Workers that had to be killed leave some.
            self._scratch = stack.enter_context(closing(ScratchFolder())).path
            self._cluster = stack.enter_context(closing(Cluster(ray, workers))) if ray else None
            self._resources = stack.pop_all()

    @property
    def window(self) -> int:
        """How many jobs a batch keeps queued, so that no worker waits for it."""
        return _QUEUED_PER_WORKER * len(self._drivers)

    @contextmanager
    def batch(self, warn: Callable[[str], None], policy: PolicyFactory | None) -> Iterator["Batch"]:
        """Open a batch. With a `policy`, it works in the thread that runs its jobs."""
        folder = self._scratch / f"batch-{next(self._numbers)}"
        folder.mkdir()
        batch = Batch(self, Context(folder, None, Sandbox("none")), warn)
        if policy or self._size == 0:
            batch.own_worker = CallerWorker(folder, policy, is_thrifty=self._size == 0)
        with self._lock:
            self._batches.appendleft(batch)
            limit = 1 if self._cluster else min(self._size or 1, len(self._batches))
            if len(self._drivers) < limit and not batch.own_worker:
                self._add(Worker(self._scratch, is_beside_cluster=bool(self._cluster)))
        try:
            yield batch
        finally:
            self.release(batch, None)
            with self._lock:
                self._batches.remove(batch)
            if batch.own_worker:
                batch.own_worker.close()
            if self._cluster:
                self._cluster.forget(batch.context)
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        """End the workers. All batches must have been closed."""
        with self._resources:
            if self._cluster:
                self._cluster.is_closing = True
            for driver in (drivers := list(self._drivers)):
                driver.inbox.put(None)
            for driver in drivers:
                driver.thread.join()

    def reserve(self, batch: "Batch", rules: Rules, jobs: int) -> None:
        """Have workers for so many jobs, but no more than the pool's size."""
        if batch.own_worker:
            return
        if self._cluster:
            versions = batch.do(Inspect(rules, None)).versions
            self._cluster.prepare(batch.context, rules, versions, batch.warn)
            self._cluster.hire(batch.context, min(jobs, self._size or jobs), self._add)
            return
        with self._lock:
            wanted = min(self._size or 1, jobs + len(self._batches) - 1)
            for _ in range(wanted - len(self._drivers)):
                self._add(Worker(self._scratch))

    def share(self, batch: "Batch", entrant: Entrant) -> None:
        """Bring an unpacked package to the nodes of a cluster."""
        if self._cluster and not batch.own_worker:
            self._cluster.share(batch.context, str(entrant.sha256))

    def release(self, batch: "Batch", entrant: Entrant | None) -> None:
        """Stop a batch's jobs, and end the policies of one of its entrants, or of all."""
        self.stop(batch)
        if batch.own_worker:
            batch.own_worker.do(batch.context, Release(entrant))
        for driver in list(self._drivers):
            driver.inbox.put((batch, Release(entrant), batch.answers))

    def stop(self, batch: "Batch") -> None:
        """Drop a batch's waiting jobs, and end those in hand. Their answers will go unread."""
        with self._lock:
            batch.waiting.clear()
            batch.answers = queue.SimpleQueue()
        patience_ends = time.monotonic() + _GRACE_SECONDS
        while True:
            with self._lock:
                busy = [each for each in self._drivers if each.is_busy and each.batch is batch]
                for driver in busy:
                    driver.worker.interrupt(force=time.monotonic() > patience_ends)
            if not busy:
                return
            time.sleep(_LINGER_SECONDS)

    def put(self, batch: "Batch", job: AnyJob) -> None:
        """Queue a job. Its answer will arrive in the batch's `answers`."""
        with self._lock:
            if not batch.is_cancelled:
                batch.waiting.append(job)
                self._dispatch()

    def _add(self, worker: AnyWorker) -> None:
        with self._lock:
            self._drivers.append(driver := _Driver(worker, self._drive))
            self._idle.insert(0, driver)
            self._dispatch()

    def _dispatch(self) -> None:
        """Give jobs to idle workers, first to those that worked last and so have all loaded."""
        for driver in self._idle[::-1]:
            if not (due := [batch for batch in self._batches if batch.waiting]):
                return
            due = [each for each in due if driver.worker.takes(each.context, each.waiting[0])]
            if not due:
                continue
            if driver.batch not in due or time.monotonic() > driver.turn_ends:
                driver.batch = min(due, key=lambda batch: batch is driver.batch)
                driver.turn_ends = time.monotonic() + TURN_SECONDS
                self._batches.remove(driver.batch)
                self._batches.append(driver.batch)
            batch, driver.is_busy = driver.batch, True
            assert batch
            self._idle.remove(driver)
            driver.inbox.put((batch, batch.waiting.popleft(), batch.answers))
        for batch in filter(lambda batch: batch.waiting, self._batches):
            if not any(
                each.worker.takes(batch.context, batch.waiting[0]) for each in self._drivers
            ):
                batch.answers.put((None, "every worker has been lost"))

    def _drive(self, driver: _Driver) -> None:
        with closing(driver.worker) as worker:
            while order := driver.inbox.get():
                batch, job, answers = order
                if isinstance(job, Release):
                    with suppress(TiltyardError, WorkerLostError):
                        worker.do(batch.context, job)
                elif not self._work(driver, batch, job, answers):
                    return

    def _work(self, driver: _Driver, batch: "Batch", job: AnyJob, answers: _Answers) -> bool:
        """Do a job, and return whether the worker is still there."""
        try:
            answer = batch.attempt(driver.worker, job, answers)
        except WorkerLostError:
            with self._lock:
                driver.is_busy = False
                if answers is batch.answers:
                    batch.waiting.appendleft(job)
                    self._dispatch()
            is_there = driver.worker.revive()
        else:
            with self._lock:
                driver.is_busy, is_there = False, True
                answers.put((job, answer))
            if len(self._batches) > 1 and not batch.waiting and time.monotonic() < driver.turn_ends:
                time.sleep(_LINGER_SECONDS)  # Its next job may be about to come.
        with self._lock:
            self._idle.append(driver) if is_there else self._drivers.remove(driver)
            self._dispatch()
        return is_there


class Batch:
    """The jobs of one submitted piece of work. One thread runs them, and any may cancel them.

    Attributes:
        context: What the jobs share. Set its track and sandbox before they are needed.
        warn: Tells the user of something that does not stop the work.
    """

    def __init__(self, pool: Pool, context: Context, warn: Callable[[str], None]) -> None:
        self.pool, self.context, self.warn = pool, context, warn
        self.own_worker: CallerWorker | None = None
        self.waiting: deque[AnyJob] = deque()
        self.answers: _Answers = queue.SimpleQueue()
        self.is_cancelled = False

    def run(self, jobs: Iterable[JobT]) -> Iterator[tuple[JobT, Any]]:
        """Yield each job with its answer, or with its `TiltyardError`, as soon as it ends.

        Raises:
            CancelledError: After the answers of the jobs that had finished.
            JudgeError: No worker is left.
        """
        self.pool.stop(self)  # An error may have left some behind.
        answers, pending = self.answers, 0
        for job in jobs:
            if self.is_cancelled:
                break
            if self.own_worker:
                answer = self.attempt(self.own_worker, job, answers)
                answers.put((None, None) if self.is_cancelled else (job, answer))
            else:
                self.pool.put(self, job)
            if (pending := pending + 1) >= (1 if self.own_worker else self.pool.window):
                yield self._next(answers)
                pending -= 1
        for _ in range(pending):
            yield self._next(answers)
        self.check()

    def do(self, job: AnyJob) -> Any:
        """Return one job's answer, or raise its error."""
        ((_, answer),) = self.run([job])
        if isinstance(answer, TiltyardError):
            raise answer
        return answer

    def attempt(self, worker: AnyWorker, job: AnyJob, answers: _Answers) -> Any:
        """Return an answer or an error. A fault of the judge's own is tried again."""
        error: TiltyardError = CancelledError()
        for _ in range(ATTEMPTS):
            if answers is not self.answers or self.is_cancelled:
                break
            try:
                return worker.do(self.context, job)
            except JudgeError as fault:
                error = fault
            except OSError as fault:
                error = JudgeError(f"cannot start a worker: {fault}")
            except TiltyardError as refusal:
                return refusal
        return error

    def cancel(self) -> None:
        """Free the workers, and make `run` raise."""
        self.is_cancelled = True
        self.answers.put((None, None))
        if self.own_worker:
            self.own_worker.interrupt(force=False)
        self.pool.stop(self)

    def check(self) -> None:
        """Raise `CancelledError` if the batch has been cancelled."""
        if self.is_cancelled:
            raise CancelledError("it was cancelled. The same submission resumes it")

    def _next(self, answers: _Answers) -> tuple[Any, Any]:
        job, answer = (None, None) if self.is_cancelled and answers.empty() else answers.get()
        if job is None or isinstance(answer, TiltyardError):
            self.check()
        if job is None:
            raise JudgeError(answer)
        return job, answer
