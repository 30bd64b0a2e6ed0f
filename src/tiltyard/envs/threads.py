"""Spreads a kernel that releases the GIL over the rows of a batch."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from tiltyard.core.errors import require_count
from tiltyard.core.jit import new_cursor


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class RowThreads:
    """A pool of threads, which start when they are first needed."""

    def __init__(self, num_threads: int | None) -> None:
        if num_threads is None:
            num_threads = usable_cores()
        self.num_threads = require_count("num_threads", num_threads)
        self._pool: ThreadPoolExecutor | None = None
        self._pool_process = 0

    def __reduce__(self) -> tuple[type["RowThreads"], tuple[int]]:
        return RowThreads, (self.num_threads,)

    def start(
        self, kernel: Callable[..., None], arguments: tuple[Any, ...], shares: int
    ) -> Callable[[], None]:
        """Set other threads to work, and return the function with which the caller joins in.

        Args:
            kernel: Takes the arguments and then a cursor, from which it claims rows.
            arguments: The same for all threads.
            shares: The most threads that so much work is worth.
        """
        work = partial(kernel, *arguments, new_cursor())
        helpers = min(self.num_threads, shares) - 1
        if helpers < 1:
            return work
        return partial(_finish, work, [self._executor().submit(work) for _ in range(helpers)])

    def run(self, kernel: Callable[..., None], arguments: tuple[Any, ...], shares: int) -> None:
        """Do as `start` does, and join in at once."""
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

    def _executor(self) -> ThreadPoolExecutor:
        # Threads do not survive a fork.
        if self._pool is None or self._pool_process != os.getpid():
            self._pool = ThreadPoolExecutor(self.num_threads - 1, "tiltyard")
            self._pool_process = os.getpid()
        return self._pool

    def close(self) -> None:
        """End the threads."""
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None


def _finish(work: Callable[[], None], futures: list[Future[None]]) -> None:
    try:
        work()
    except BaseException:
        wait(futures)  # No thread may go on in the engine after the call has ended.
        raise
    errors = [future.exception() for future in futures]
    for error in filter(None, errors):
        raise error
