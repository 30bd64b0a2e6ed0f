"""Spreads jobs over workers, and gives their answers back in order.

Workers are plain subprocesses that speak msgpack. Unlike `multiprocessing`, that needs no pickle,
and no `if __name__ == "__main__"` in the caller's script.
"""

import contextlib
import queue
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from tiltyard.core.errors import InputError, JudgeError
from tiltyard.judge.guest.wire import Channel, WireError
from tiltyard.judge.referee import PolicyFactory, Setup
from tiltyard.judge.worker import Answer, Job, Raised, Worker

_JOBS_AHEAD_PER_WORKER = 64
_EXIT_SECONDS = 10


class _WorkerProcess:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "tiltyard.judge.worker"]
        pipe = subprocess.PIPE
        # In a session of its own, Ctrl-C reaches it only through `close`.
        self._process = process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, start_new_session=True
        )
        assert process.stdin
        assert process.stdout
        self._channel = Channel(process.stdout.fileno(), process.stdin.fileno(), Answer | Raised)

    def do(self, job: Job) -> Answer:
        try:
            self._channel.send(job)
            answer: Answer | Raised = self._channel.receive()
        except (EOFError, WireError):
            self.stop()
            raise JudgeError(f"a worker died, with status {self._process.returncode}") from None
        if isinstance(answer, Raised):
            raise (InputError if answer.is_bad_input else JudgeError)(answer.message)
        return answer

    def stop(self) -> None:
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        with self._process:
            self.stop()


class Pool:
    """One worker in this process, or several in their own."""

    def __init__(self, size: int, policy: PolicyFactory | None = None) -> None:
        self._processes = [_WorkerProcess() for _ in range(size if size > 1 else 0)]
        self._local = Worker(policy)
        self._threads = ThreadPoolExecutor(size)
        self._idle: queue.SimpleQueue[_WorkerProcess] = queue.SimpleQueue()
        for process in self._processes:
            self._idle.put(process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.stop()
        self._threads.shutdown()
        for process in self._processes:
            process.close()
        self._local.close()

    def set_up(self, setup: Setup) -> None:
        """Prepare every worker to play."""
        if not self._processes:
            self._local.do(setup)
        for future in [self._threads.submit(process.do, setup) for process in self._processes]:
            future.result()

    def map(self, jobs: Iterable[Job]) -> Iterator[Any]:
        """Yield each job's answer."""
        if not self._processes:
            yield from map(self._local.do, jobs)
            return
        pending: deque[Future[Answer]] = deque()
        for job in jobs:
            pending.append(self._threads.submit(self._do_anywhere, job))
            if len(pending) > _JOBS_AHEAD_PER_WORKER * len(self._processes):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _do_anywhere(self, job: Job) -> Answer:
        process = self._idle.get()
        try:
            return process.do(job)
        finally:
            self._idle.put(process)
