"""The long-lived `Judge`, and the handles of the runs that are submitted to it."""

import atexit
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple, Self

from tiltyard.api.request import Request
from tiltyard.api.runs import judge_run, run_request
from tiltyard.core.errors import InputError, JudgeError
from tiltyard.core.files import StrPath
from tiltyard.core.progress import Progress
from tiltyard.core.world import Choices, Policy
from tiltyard.judge.entrants.entrant import PolicyFactory, policy_factory
from tiltyard.judge.episode.person import Person
from tiltyard.judge.workers.pool import Batch, Pool
from tiltyard.results import Result
from tiltyard.sandbox import Grants


class Event(NamedTuple):
    """A report from a submitted run.

    Attributes:
        kind: `progress`, or `warning` for a problem that does not stop the run.
        done: The number of finished episodes.
        total: The number of episodes in the run.
        message: The text of a warning.
    """

    kind: Literal["progress", "warning"]
    done: int
    total: int
    message: str = ""


class Handle:
    """A run that was submitted to a `Judge`. Any thread may use it."""

    def __init__(self) -> None:
        self._future: Future[Result] = Future()
        self._changed = threading.Condition()
        self._progress = Event("progress", 0, 0)
        self._warnings: list[Event] = []
        self._batch: Batch | None = None
        self._is_cancelled = False

    def result(self, timeout: float | None = None) -> Result:
        """Wait until the run ends.

        Args:
            timeout: The most seconds to wait. By default, there is no limit.

        Returns:
            The run's result.

        Raises:
            CancelledError: The run was cancelled.
            TimeoutError: The run has not ended in time. It continues.
            TiltyardError: The run failed with an error that `evaluate` would raise.
        """
        return self._future.result(timeout)

    def done(self) -> bool:
        """Return whether the run has finished, failed or been cancelled."""
        return self._future.done()

    def cancel(self) -> None:
        """Stop the run and free its workers. Finished episodes are kept, so it can be resumed."""
        self._is_cancelled = True
        if batch := self._batch:
            batch.cancel()

    def events(self) -> Iterator[Event]:
        """Follow the run until it ends.

        Yields:
            Every warning so far and the latest progress, and then new events as they happen.
        """
        seen, shown, is_over = 0, Event("progress", 0, 0), False
        while not is_over:
            with self._changed:
                while seen == len(self._warnings) and shown == self._progress and not self.done():
                    self._changed.wait()
                news, is_over = self._warnings[seen:], self.done()
                news += [self._progress] * (shown != self._progress)
                seen, shown = len(self._warnings), self._progress
            yield from news

    def _run(self, pool: Pool, request: Request) -> None:
        def progress(done: int, total: int) -> None:
            with self._changed:
                self._progress = Event("progress", done, total)
                self._changed.notify_all()
            if request.progress:
                request.progress(done, total)

        try:
            with _open_batch(pool, request, self._warn) as self._batch:
                if self._is_cancelled:
                    self._batch.cancel()
                result = judge_run(self._batch, replace(request, progress=progress))
            self._future.set_result(result)
        except BaseException as error:
            self._future.set_exception(error)
        with self._changed:
            self._changed.notify_all()

    def _warn(self, message: str) -> None:
        with self._changed:
            self._warnings.append(self._progress._replace(kind="warning", message=message))
            self._changed.notify_all()


class Judge:
    """Keeps worker processes for many runs, which take turns on them. Any thread may use it.

    Use it in a `with` statement, or call `close` when you are done.

    Args:
        workers: The number of worker processes, as in `evaluate`.
        ray: The Ray cluster for the workers: `HOST:PORT`, `auto` or `local`.

    Raises:
        InputError: `workers` is not a valid number, or no Ray cluster answers at that address.
        JudgeError: Tiltyard or its machine failed.
    """

    def __init__(self, workers: int | None = None, ray: str | None = None) -> None:
        with _blaming_the_machine():
            self._pool = Pool(workers, ray)
        self._threads: dict[Handle, threading.Thread] = {}
        self._lock, self._is_closed = threading.Lock(), False
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(
        self,
        *,
        output_dir: StrPath,
        track: StrPath | None = None,
        package: StrPath | None = None,
        baseline: str | None = None,
        policy: Policy | PolicyFactory | None = None,
        options: Choices | None = None,
        opponent: StrPath | None = None,
        tasks: StrPath | None = None,
        split: str | None = None,
        limit: int | None = None,
        episodes: int | None = None,
        seed: int | str | None = None,
        sandbox: str = "auto",
        singularity_image: StrPath | None = None,
        grants: Grants | None = None,
        overwrite: bool = False,
        playback: bool = True,
        progress: Progress | None = None,
    ) -> Handle:
        """Start a run in the background, and return at once.

        The arguments are those of `evaluate`, except that `workers` and `ray` belong to the
        `Judge`. A `policy` and `progress` are called in the run's own thread.

        Returns:
            A handle with which to wait for the run, follow it or cancel it.

        Raises:
            InputError: The arguments contradict each other, or the judge is closed. All other
                errors are raised by `Handle.result`.
        """
        request, handle = run_request(locals()).anchored(), Handle()
        with self._lock:
            if self._is_closed:
                raise InputError("this Judge is closed. Make a new one")
            self._threads = {each: self._threads[each] for each in self._threads if not each.done()}
            thread = threading.Thread(target=handle._run, args=(self._pool, request), daemon=True)
            self._threads[handle] = thread
            thread.start()
        return handle

    def _batch(
        self, request: Request, warn: Callable[[str], None]
    ) -> AbstractContextManager[Batch]:
        """Open a batch that takes turns with the runs. The calling thread gives it jobs."""
        return _open_batch(self._pool, request, warn)

    def close(self) -> None:
        """Cancel the runs that have not ended, and stop the workers."""
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
        if was_closed:
            return
        atexit.unregister(self.close)
        for handle in self._threads:
            handle.cancel()
        for thread in self._threads.values():
            thread.join()
        self._pool.close()


@contextmanager
def judging(request: Request) -> Iterator[Batch]:
    """Open a batch on a new judge, for the calling thread. Its warnings are Python warnings."""
    with (
        Judge(request.workers, request.ray) as judge,
        judge._batch(request, lambda text: warnings.warn(text, stacklevel=1)) as batch,
    ):
        yield batch


@contextmanager
def _open_batch(pool: Pool, request: Request, warn: Callable[[str], None]) -> Iterator[Batch]:
    policy = request.policy
    policy = policy if isinstance(policy, Person | None) else policy_factory(policy)
    with _blaming_the_machine(), pool.batch(warn, policy) as batch:
        yield batch


@contextmanager
def _blaming_the_machine() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JudgeError(
            f"cannot continue: {error}. Once that is fixed, the same command resumes"
        ) from error
