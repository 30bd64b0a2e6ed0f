"""Long-lived workers, and the batches of jobs that take turns on them."""

import itertools
import queue
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

from tiltyard.core.errors import CancelledError, JudgeError, TiltyardError, require_count
from tiltyard.core.scratch import ScratchFolder, remove_abandoned
from tiltyard.core.track import Rules
from tiltyard.judge.entrants.entrant import Entrant, PolicyFactory
from tiltyard.judge.episode.referee import Context
from tiltyard.judge.workers.cluster import Cluster, RemoteWorker, WorkerLostError
from tiltyard.judge.workers.jobs import Job, T, inspect, release
from tiltyard.judge.workers.worker import CHUNK_SECONDS, CallerWorker, Worker
from tiltyard.sandbox import Sandbox, crowding

KeyT = TypeVar("KeyT")

ATTEMPTS = 3
TURN_SECONDS = 2.0
"""How long a worker stays with one batch while others wait. It saves restarting policies."""
_LINGER_SECONDS, _GRACE_SECONDS = 0.05, 2.0
_MAX_CHUNK, _JOBS_BEFORE_CHUNKS = 32, 20

_Answers = queue.SimpleQueue[tuple[Any, Any] | TiltyardError]
"""Each job's key with its answer, or the error that ends them all."""


class _Driver:
    """A worker, with the thread that waits for its answers."""

    def __init__(self, worker: Worker | RemoteWorker, drive: Callable[["_Driver"], None]) -> None:
        self.worker, self.turn_ends, self.is_busy = worker, 0.0, False
        self.inbox: queue.SimpleQueue[tuple[Batch, list[Any], _Answers] | None] = (
            queue.SimpleQueue()
        )
        self.batch: Batch | None = None
        self.thread = threading.Thread(target=drive, args=(self,), daemon=True)
        self.thread.start()


class Pool:
    """Workers here or on a Ray cluster. With 0 workers, each batch works in its own thread."""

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

    def __len__(self) -> int:
        return len(self._drivers)

    def crowding(self, cpus: int, jobs: int) -> str | None:
        """Return a warning if the policies of so many jobs would have to share cores."""
        if not self._cluster:
            return crowding(min(self._size or 1, jobs), cpus)
        if cpus == 1 or self._size:
            return None
        return f"the track has cpus = {cpus}, so pass --workers: one for every {cpus} CPUs of Ray"

    @contextmanager
    def batch(self, warn: Callable[[str], None], policy: PolicyFactory | None) -> Iterator["Batch"]:
        """Open a batch. With a `policy`, it works in the thread that runs its jobs."""
        folder = self._scratch / f"batch-{next(self._numbers)}"
        folder.mkdir()
        batch = Batch(self, Context(folder, None, Sandbox("none")), warn)
        if policy or self._size == 0:
            batch.own_worker = CallerWorker(folder, policy, replays_here=self._size == 0)
        with self._lock:
            self._batches.appendleft(batch)
            limit = 1 if self._cluster else min(self._size or 1, len(self._batches))
            if len(self._drivers) < limit and not batch.own_worker:
                self._add(Worker(self._scratch))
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
            versions = batch.do(inspect(rules, None)).versions
            self._cluster.prepare(batch.context, rules, versions, batch.warn)
            self._cluster.add_workers(batch.context, min(jobs, self._size or jobs), self._add)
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
            batch.own_worker.do(batch.context, [release(entrant)])
        for driver in list(self._drivers):
            driver.inbox.put((batch, [(None, release(entrant))], batch.answers))

    def stop(self, batch: "Batch") -> None:
        """Drop a batch's waiting jobs, and interrupt its running ones, ignoring their answers."""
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

    def put(self, batch: "Batch", key: object, job: Job[Any]) -> None:
        """Queue a job. Its answer will arrive in the batch's `answers`."""
        with self._lock:
            if not batch.is_cancelled:
                batch.waiting.append((key, job))
                self._dispatch()

    def _add(self, worker: Worker | RemoteWorker) -> None:
        with self._lock:
            self._drivers.append(driver := _Driver(worker, self._drive))
            self._idle.insert(0, driver)
            self._dispatch()

    def _can_serve(self, driver: _Driver, batch: "Batch") -> bool:
        """Return whether a worker may do the next job. With Ray, ours does only local jobs."""
        is_local = batch.waiting[0][1].kind.is_local
        if isinstance(driver.worker, RemoteWorker):
            return not is_local and batch.context.folder in driver.worker.node.batches
        return is_local or not self._cluster

    def _dispatch(self) -> None:
        """Give jobs to idle workers. The most recently used go first, as they have code loaded."""
        for driver in self._idle[::-1]:
            if not (waiting := [batch for batch in self._batches if batch.waiting]):
                return
            if not (due := [batch for batch in waiting if self._can_serve(driver, batch)]):
                continue
            if (batch := driver.batch) not in due or time.monotonic() > driver.turn_ends:
                driver.batch = batch = min(due, key=lambda batch: batch is driver.batch)
                driver.turn_ends = time.monotonic() + TURN_SECONDS
                self._batches.remove(batch)
                self._batches.append(batch)
            assert batch
            driver.is_busy = True
            self._idle.remove(driver)
            chunk = [batch.waiting.popleft() for _ in range(min(batch.chunk, len(batch.waiting)))]
            driver.inbox.put((batch, chunk, batch.answers))
        for batch in self._batches:
            if batch.waiting and not any(self._can_serve(each, batch) for each in self._drivers):
                batch.answers.put(
                    JudgeError(
                        "every worker has been lost. Check the cluster's nodes, and run the same "
                        "command again to resume"
                    )
                )

    def _drive(self, driver: _Driver) -> None:
        worker, is_alive = driver.worker, True
        while is_alive and (order := driver.inbox.get()):
            batch, chunk, answers = order
            keys, jobs = zip(*chunk, strict=True)
            if jobs[0].name == "release":  # It has waited in no queue, and nobody waits for it.
                with suppress(WorkerLostError):
                    worker.do(batch.context, jobs)
                continue
            found = batch.attempt(worker, jobs, answers)
            with self._lock:
                driver.is_busy = False
                for pair in zip(keys, found, strict=False):
                    answers.put(pair)
                if answers is batch.answers:
                    batch.waiting.extendleft(reversed(chunk[len(found) :]))
                    self._dispatch()
            if not found and isinstance(worker, RemoteWorker):
                is_alive = worker.restart()
            elif (
                len(self._batches) > 1 and not batch.waiting and time.monotonic() < driver.turn_ends
            ):
                time.sleep(_LINGER_SECONDS)  # The batch's next job may be about to come.
            with self._lock:
                self._idle.append(driver) if is_alive else self._drivers.remove(driver)
                self._dispatch()
        worker.close()


class Batch:
    """The jobs behind one handle. One thread runs them, and any thread may cancel them.

    Attributes:
        context: What the jobs share. Set its track and sandbox before they are needed.
        chunk: How many jobs a worker gets at once. It grows while they are quick.
        warn: Tells the user of something that does not stop the work.
    """

    def __init__(self, pool: Pool, context: Context, warn: Callable[[str], None]) -> None:
        self.pool, self.context, self.warn, self.is_cancelled = pool, context, warn, False
        self.own_worker: CallerWorker | None = None
        self.chunk, self._quick_jobs = 1, 0
        self.waiting: deque[tuple[Any, Job[Any]]] = deque()
        self.answers: _Answers = queue.SimpleQueue()

    def run(self, jobs: Iterable[tuple[KeyT, Job[T]]]) -> Iterator[tuple[KeyT, T | TiltyardError]]:
        """Yield each job's key with its answer or its error, as soon as it ends.

        Raises:
            CancelledError: After the answers of the jobs that had finished.
            JudgeError: No worker is left.
        """
        self.pool.stop(self)  # An error may have left some jobs behind.
        answers, pending, self.chunk, self._quick_jobs = self.answers, 0, 1, 0
        if self.is_cancelled:
            raise CancelledError
        for key, job in jobs:
            if self.own_worker:
                answers.put((key, self.attempt(self.own_worker, [job], answers)[0]))
            else:
                self.pool.put(self, key, job)
            pending += 1
            while pending > (0 if self.own_worker else 3 * self.chunk * len(self.pool)):
                yield _next(answers)
                pending -= 1
        for _ in range(pending):
            yield _next(answers)

    def do(self, job: Job[T]) -> T:
        """Return one job's answer, or raise its error."""
        ((_, answer),) = self.run([(None, job)])
        if isinstance(answer, TiltyardError):
            raise answer
        return answer

    def attempt(
        self, worker: Worker | RemoteWorker, jobs: Sequence[Job[Any]], answers: _Answers
    ) -> list[Any]:
        """Return the answers to the first jobs, or none if the worker is lost.

        A job that ends in a `JudgeError` is tried again.
        """
        began = time.monotonic()
        try:
            found = worker.do(self.context, jobs) if answers is self.answers else [CancelledError()]
            for at, _ in itertools.product(range(len(found)), range(ATTEMPTS - 1)):
                if isinstance(found[at], JudgeError) and answers is self.answers:
                    (found[at],) = worker.do(self.context, [jobs[at]])
        except WorkerLostError:
            return []
        except Exception as error:  # The thread that waits for an answer must get one.
            return [JudgeError(f"{type(error).__name__}: {error}")]
        is_quick = time.monotonic() - began < len(found) * CHUNK_SECONDS / 4
        self._quick_jobs = self._quick_jobs + len(found) if is_quick else 0
        self.chunk = min(1 + self._quick_jobs // _JOBS_BEFORE_CHUNKS, _MAX_CHUNK)
        return found

    def cancel(self) -> None:
        """Free the workers. The answers that come later are never read."""
        self.is_cancelled = True
        self.answers.put(CancelledError())
        if self.own_worker:
            self.own_worker.interrupt(force=False)
        self.pool.stop(self)


def _next(answers: _Answers) -> tuple[Any, Any]:
    if isinstance(answer := answers.get(), TiltyardError):
        raise answer
    return answer
