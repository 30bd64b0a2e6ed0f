"""Spreads jobs over workers, and tries again those that fail through no policy's fault.

Workers are plain subprocesses that speak msgpack. Unlike `multiprocessing`, that needs no pickle,
and no `if __name__ == "__main__"` in the caller's script.
"""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tiltyard.core.errors import InputError, JudgeError
from tiltyard.judge.failures import exit_text
from tiltyard.judge.guest.wire import Channel, WireError
from tiltyard.judge.referee import PolicyFactory
from tiltyard.judge.worker import Answer, Fault, Job, Refused, Worker

KeyT = TypeVar("KeyT")

ATTEMPTS = 3
_EXIT_SECONDS = 10


class WorkerLostError(Exception):
    """A worker's machine has gone. Its job is for the others."""


class AnyWorker(Protocol):
    """Does one job at a time."""

    def do(self, job: Job) -> Answer:
        """Return the answer, or raise `WorkerLostError`."""

    def close(self) -> None:
        """Free all that the worker holds. Another thread may be waiting in `do`."""


class WorkerProcess:
    """A worker in its own process, where a native engine's crash costs only the job in hand."""

    def __init__(self, depot: Path) -> None:
        self._command = [
            sys.executable,
            "-P",
            "-m",
            Worker.__module__,
            str(depot),
            str(os.getpid()),
        ]
        self._closed, self._in_use = False, threading.Lock()
        self._spawn()

    def do(self, job: Job) -> Answer:
        with self._in_use:
            if self._closed:
                raise WorkerLostError
            try:
                self._channel.send(job)
                answer: Answer = self._channel.receive()
            except (EOFError, WireError):
                with self._process:
                    self._stop()
                answer = Fault(f"the worker's process ended {exit_text(self._process.wait())}")
                if not self._closed:
                    self._spawn()
        return answer

    def close(self) -> None:
        self._closed = True
        self._stop()
        with self._in_use, self._process:
            self._stop()

    def _spawn(self) -> None:
        pipe = subprocess.PIPE
        # In a session of its own, Ctrl-C reaches it only through `close`.
        self._process = process = subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, start_new_session=True
        )
        assert process.stdin
        assert process.stdout
        self._channel = Channel(process.stdout.fileno(), process.stdin.fileno(), Answer)

    def _stop(self) -> None:
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()


class Pool:
    """Workers, each driven by a thread. Close it when done."""

    def __init__(self, workers: Sequence[AnyWorker]) -> None:
        self.size = self._alive = len(workers)
        self._workers = workers
        self._jobs: queue.SimpleQueue[tuple[Any, Job, Any] | None] = queue.SimpleQueue()
        for worker in workers:
            threading.Thread(target=self._drive, args=(worker,), daemon=True).start()

    def share(self, name: str) -> None:
        """Make a folder of the depot readable to every worker. Local ones need nothing."""

    def run(self, jobs: Iterable[tuple[KeyT, Job]]) -> Iterator[tuple[KeyT, Any]]:
        """Yield each job's key and answer as it is done. A `Fault` has been tried again in vain.

        Raises:
            InputError: A job's input is wrong.
            JudgeError: No worker is left.
        """
        answers: queue.SimpleQueue[tuple[KeyT, Answer | WorkerLostError]] = queue.SimpleQueue()
        pending = 0
        for key, job in jobs:
            self._jobs.put((key, job, answers))
            if (pending := pending + 1) >= 2 * self.size:
                yield self._next(answers)
                pending -= 1
        for _ in range(pending):
            yield self._next(answers)

    def do(self, job: Job) -> Any:
        """Return one job's answer. A `Fault` is raised as `JudgeError`."""
        ((_, answer),) = self.run([(None, job)])
        if isinstance(answer, Fault):
            raise JudgeError(answer.message)
        return answer

    def close(self) -> None:
        """End the workers, whatever they are doing."""
        for worker in self._workers:
            self._jobs.put(None)
            worker.close()

    def _next(self, answers: "queue.SimpleQueue[tuple[KeyT, Any]]") -> tuple[KeyT, Answer]:
        key, answer = answers.get()
        while isinstance(answer, WorkerLostError):
            self._alive -= 1
            if not self._alive:
                raise JudgeError(f"every worker has been lost. {answer}")
            key, answer = answers.get()
        return key, _unless_refused(answer)

    def _drive(self, worker: AnyWorker) -> None:
        while order := self._jobs.get():
            key, job, answers = order
            try:
                answers.put((key, _attempt(worker, job)))
            except Exception as error:
                self._jobs.put(order)
                answers.put((key, WorkerLostError(str(error))))
                return


class OwnProcessPool(Pool):
    """One worker in the caller's own thread, as a policy that is the caller's object needs."""

    def __init__(self, depot: Path, policy: PolicyFactory | None) -> None:
        super().__init__([])
        self.size, self._worker = 1, Worker(depot, policy)

    def run(self, jobs: Iterable[tuple[KeyT, Job]]) -> Iterator[tuple[KeyT, Any]]:
        for key, job in jobs:
            yield key, _unless_refused(_attempt(self._worker, job))

    def close(self) -> None:
        self._worker.close()


def _attempt(worker: AnyWorker, job: Job) -> Answer:
    for _ in range(ATTEMPTS):
        if not isinstance(answer := worker.do(job), Fault):
            break
    return answer


def _unless_refused(answer: Answer) -> Answer:
    if isinstance(answer, Refused):
        raise InputError(answer.message)
    return answer
