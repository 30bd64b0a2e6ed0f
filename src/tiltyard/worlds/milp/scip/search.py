"""Runs SCIP in a thread of its own, so that it can wait in a callback while the caller decides.

Only one of the two threads runs at a time. No code of the user's runs in SCIP's.
"""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.errors import ScipError
from tiltyard.worlds.milp.scip.callback import Call, Result
from tiltyard.worlds.milp.scip.stage import Stage

_SECONDS_BETWEEN_INTERRUPTS = 0.05

_this_thread = threading.local()


class Search:
    """One call of SCIP in progress. It holds no reference to whoever started it.

    Args:
        scip: The solver's address.
        job: The call. It keeps the solver alive.
        pauses: The kinds of callback to pause in.
    """

    def __init__(self, scip: int, job: Callable[[], None], pauses: tuple[type[Call], ...]) -> None:
        self._scip, self._pauses = scip, pauses
        self._orders: SimpleQueue[Result | Callable[[], Any]] = SimpleQueue()
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=[job], name="SCIP", daemon=True)
        self._stopping = False
        self.pause: Call | None = None

    def start(self) -> Call | None:
        """Run to the first pause. None means that SCIP has returned."""
        return self._advance(self._thread.start)

    def resume(self, result: Result) -> Call | None:
        """Answer the callback, and run to the next pause."""
        return self._advance(partial(self._order, result))

    def during_pause(self, job: Callable[[], Any]) -> Any:
        """Return the result of a long job, which runs in SCIP's thread so that Ctrl-C works."""
        pause = self.pause
        result = self._wait_after(partial(self._order, job))
        self.pause = pause
        return result

    def stop(self) -> None:
        """End the search early. Waits only if it is paused, when ending takes no time."""
        was_paused, self.pause = self.pause is not None, None
        if self._stopping or not self._thread.is_alive():
            return
        self._stopping = True
        self._interrupt(in_lp=not was_paused)
        self._orders.put(Result.DidNotRun)
        if was_paused:
            self.settle()

    def settle(self) -> None:
        """If the search has been stopped, wait until SCIP has returned."""
        # The garbage collector can get here in any thread, this search's included.
        if self._stopping and self._thread is not threading.current_thread():
            while self._thread.is_alive():
                self._thread.join(_SECONDS_BETWEEN_INTERRUPTS)
                if self._thread.is_alive():  # SCIP forgets an interrupt from before it began.
                    self._interrupt(in_lp=False)

    def _interrupt(self, *, in_lp: bool) -> None:
        stage = c.SCIPgetStage(self._scip)
        if stage != Stage.InitSolve:
            c.SCIPinterruptSolve(self._scip)
        if in_lp and stage == Stage.Solving:
            c.SCIPinterruptLP(self._scip, True)

    def _order(self, order: Result | Callable[[], Any]) -> None:
        if not self._thread.is_alive():
            raise ScipError("a paused solver does not survive a fork. Call reset in this process")
        self._orders.put(order)

    def _advance(self, trigger: Callable[[], None]) -> Call | None:
        pause: Call | None = self._wait_after(trigger)
        self.pause = pause
        if pause is None:
            self._thread.join()
        return pause

    def _wait_after(self, trigger: Callable[[], None]) -> Any:
        try:
            self.pause = None
            trigger()
            reply = self._replies.get()
            if isinstance(reply, Exception):
                # PySCIPOpt reports most of SCIP's failures as a plain Exception.
                raise ScipError(str(reply)) if type(reply) is Exception else reply
        except BaseException:
            self.stop()
            raise
        return reply

    def _run(self, job: Callable[[], None]) -> None:
        _this_thread.search = self
        outcome = _attempt(job)
        if self._stopping and c.SCIPgetStage(self._scip) == Stage.Solving:
            c.SCIPinterruptLP(self._scip, False)
        self._replies.put(outcome)

    def _wait_for_result(self, call: Call) -> Result:
        if self._stopping or not isinstance(call, self._pauses):
            return Result.DidNotRun
        self._replies.put(call)
        while not isinstance(order := self._orders.get(), Result):
            self._replies.put(_attempt(order))
        return order


def _attempt(job: Callable[[], Any]) -> Any:
    try:
        return job()
    except Exception as error:
        return error


def ask(call: Call) -> Result:
    """In a callback, return the caller's answer, if it wants a pause there."""
    search = getattr(_this_thread, "search", None)
    return search._wait_for_result(call) if search else Result.DidNotRun
