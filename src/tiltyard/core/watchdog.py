"""Ends a worker's process when a call into the world does not return."""

import faulthandler
import threading
import time
from typing import IO

_POLL_SECONDS = 0.2


class _Watchdog:
    """Times the calls into a world that are made inside `with watchdog:`, once it is started.

    A thread keeps resetting `faulthandler`'s timer for as long as those calls return. That timer
    needs no GIL, so it also ends a hang in native code.
    """

    def __init__(self) -> None:
        self._report: IO[bytes] | None = None
        self._seconds: float | None = None
        self._open_calls = self._finished_calls = 0
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._open_calls += 1

    def __exit__(self, *_: object) -> None:
        self._open_calls -= 1
        self._finished_calls += 1

    def start(self, report: IO[bytes]) -> None:
        """Begin to watch. On a hang, the stack is written to the report."""
        self._report = report
        threading.Thread(target=self._watch, daemon=True).start()

    def limit(self, seconds: float | None) -> None:
        """Set how long one call may take from now on."""
        if seconds != self._seconds:
            self._seconds = seconds
            self._reset_timer()

    def _watch(self) -> None:
        while True:
            finished = self._finished_calls
            time.sleep(_POLL_SECONDS)
            if not self._open_calls or finished != self._finished_calls:
                self._reset_timer()

    def _reset_timer(self) -> None:
        with self._lock:
            if self._report and self._seconds:
                seconds = self._seconds + 2 * _POLL_SECONDS
                faulthandler.dump_traceback_later(seconds, exit=True, file=self._report)
            elif self._report:
                faulthandler.cancel_dump_traceback_later()


watchdog = _Watchdog()
