"""Calls a policy's methods, in the same order whether or not it has its own process."""

import inspect
import random
import traceback
from pathlib import Path
from typing import Any

import numpy as np


class Driver:
    """Makes a policy, whose `reset` and `observe` are optional.

    Unless the policy is known to leave them alone, the global generators are seeded for it.
    """

    def __init__(
        self, make: Any, observation_space: Any, action_space: Any, uses_globals: bool = True
    ) -> None:
        self._uses_globals = uses_globals
        _require_parameters(make, "Policy.__init__", "observation_space", "action_space")
        if uses_globals:
            seed_globals(0)
        policy = make(observation_space, action_space)
        self._act: Any = getattr(policy, "act", None)
        self._reset = getattr(policy, "reset", None)
        self._observe = getattr(policy, "observe", None)
        _require_parameters(self._act, "act", "observation")
        if self._reset:
            _require_parameters(self._reset, "reset", "seed", "seat")
        if self._observe:
            _require_parameters(self._observe, "observe", "reward", "done", "info")

    def begin(self, seed: int, seat: str) -> None:
        """Start an episode."""
        if self._uses_globals:
            seed_globals(seed)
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


def _require_parameters(method: Any, name: str, *parameters: str) -> None:
    """Fail once, at the start, and not in every episode."""
    try:
        inspect.signature(method).bind(*parameters)
    except TypeError:
        raise TypeError(
            f"a policy needs the method {name}(self, {', '.join(parameters)})"
        ) from None
    except ValueError:  # Some functions written in C do not tell.
        pass


def seed_globals(seed: int) -> None:
    """Make a policy repeatable even if it draws from the global generators."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def describe_exception(error: BaseException) -> str:
    """Return a traceback that begins in the policy."""
    report = traceback.TracebackException.from_exception(error)
    guest = Path(__file__).parent
    while report.stack and Path(report.stack[0].filename).parent in (guest, guest.parent):
        del report.stack[0]
    return "".join(report.format()).rstrip()
