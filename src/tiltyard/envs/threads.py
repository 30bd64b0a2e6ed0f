"""Spreads a kernel that releases the GIL over the rows of a batch."""

import os
import threading
import weakref
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from tiltyard.core.errors import require_count
from tiltyard.core.jit import new_cursor

_Results = SimpleQueue[BaseException | None]
_Job = tuple[Callable[[], None], _Results]


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class RowThreads:
    """A pool of threads, which start when they are first needed.

    It hands work over through plain queues, since a future costs as much as a small batch's step.
    """

    def __init__(self, num_threads: int | None) -> None:
        if num_threads is None:
            num_threads = usable_cores()
        self.num_threads = require_count("num_threads", num_threads)
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._pool: list[threading.Thread] = []

    def __reduce__(self) -> tuple[type["RowThreads"], tuple[int]]:
        return RowThreads, (self.num_threads,)

    def start(
        self, kernel: Callable[..., None], arguments: tuple[Any, ...], shares: int
    ) -> Callable[[], None]:
        """Start the other threads, and return a function that does the caller's share and waits.

        Args:
            kernel: Takes the arguments and then a cursor, from which it claims rows.
            arguments: The same for all threads.
            shares: The most threads that are worth using for this much work.
        """
        work = partial(kernel, *arguments, new_cursor())
        helpers = min(self.num_threads, shares) - 1
        if helpers < 1:
            return work
        jobs, results = self._queue(), _Results()
        for _ in range(helpers):
            jobs.put((work, results))
        return partial(_finish, work, results, helpers)

    def run(self, kernel: Callable[..., None], arguments: tuple[Any, ...], shares: int) -> None:
        """Like `start`, but return only when the work is done."""
        if shares < 2 or self.num_threads < 2:
            kernel(*arguments, new_cursor())
        else:
            self.start(kernel, arguments, shares)()

    def each(self, function: Callable[[int], None], rows: list[int]) -> None:
        """Call a function, which spends its time outside the GIL, on each row."""
        shared = iter(rows)

        def work(_cursor: object) -> None:
            for row in shared:
                function(row)

        self.run(work, (), len(rows))

    def _queue(self) -> SimpleQueue[_Job | None]:
        # Threads do not survive a fork.
        if not (self._pool and self._pool[0].is_alive()):
            self._jobs = SimpleQueue()
            serve = partial(_serve, self._jobs)
            self._pool = [
                threading.Thread(target=serve, name="tiltyard", daemon=True)
                for _ in range(self.num_threads - 1)
            ]
            weakref.finalize(self, self._jobs.put, None)
            for thread in self._pool:
                thread.start()
        return self._jobs

    def close(self) -> None:
        """End the threads."""
        self._jobs.put(None)
        while self._pool:
            self._pool.pop().join()


def _serve(jobs: SimpleQueue[_Job | None]) -> None:
    while job := jobs.get():
        try:
            job[0]()
            job[1].put(None)
        except BaseException as error:
            job[1].put(error)
        del job  # It may be all that keeps the batch alive.
    jobs.put(None)


def _finish(work: Callable[[], None], results: _Results, helpers: int) -> None:
    try:
        work()
    finally:  # No thread may still be in the engine when this call returns.
        errors = [results.get() for _ in range(helpers)]
    for error in filter(None, errors):
        raise error
