"""Calls a policy's methods, in the same order whether or not it has its own process."""

import traceback
from pathlib import Path
from typing import Any


class Driver:
    """Wraps a policy whose `reset` and `observe` are optional."""

    def __init__(self, policy: Any) -> None:
        if not callable(getattr(policy, "act", None)):
            raise TypeError(f"{type(policy).__name__} needs a method act(self, observation)")
        self._act = policy.act
        self._reset = getattr(policy, "reset", None)
        self._observe = getattr(policy, "observe", None)

    def begin(self, seed: int, seat: str) -> None:
        """Start an episode."""
        if self._reset:
            self._reset(seed, seat)

    def act(self, observation: Any, reward: float | None) -> Any:
        """Return an action. `reward` is that of the step before, if there was one."""
        if self._observe and reward is not None:
            self._observe(reward, False, {})
        return self._act(observation)

    def finish(self, reward: float) -> None:
        """End an episode."""
        if self._observe:
            self._observe(reward, True, {})


def describe_exception(error: BaseException) -> str:
    """Return a traceback that begins in the policy."""
    report = traceback.TracebackException.from_exception(error)
    guest = Path(__file__).parent
    while report.stack and Path(report.stack[0].filename).parent in (guest, guest.parent):
        del report.stack[0]
    return "".join(report.format()).rstrip()
