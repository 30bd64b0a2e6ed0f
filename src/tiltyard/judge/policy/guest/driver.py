"""Calls a policy's methods, in the same order whether or not it has its own process."""

import inspect
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space

from .seeding import seed_globals


class Driver:
    """Makes a policy, whose `reset` and `observe` are optional.

    Unless the policy is known to leave them alone, the global generators and its action space are
    seeded for it.
    """

    def __init__(
        self, make: Any, observation_space: Any, action_space: Any, uses_globals: bool = True
    ) -> None:
        self._uses_globals = uses_globals
        _require_parameters(make, "Policy.__init__", "observation_space", "action_space")
        if uses_globals:
            seed_globals(0)
            action_space.seed(0)
        policy = make(observation_space, action_space)
        # The caller's object, or one that copies its space, has another than the judge gave.
        own: Any = getattr(policy, "action_space", None)
        self._action_space = action_space
        self._spaces = [action_space, *[own] * (isinstance(own, Space) and own is not action_space)]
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
            for space in self._spaces:
                space.seed(seed)
        if self._reset:
            self._reset(seed, seat)

    def act(self, observation: Any, reward: float | None) -> Any:
        """Return an action. `reward` is that of the step before, if there was one."""
        if self._observe and reward is not None:
            self._observe(reward, False, {})
        action = self._act(observation)
        if type(action) in (int, np.ndarray) or "torch" not in sys.modules:
            return action
        return _without_tensors(action, self._action_space)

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


def _without_tensors(action: Any, space: Any) -> Any:
    """Return an action with numbers and arrays in place of PyTorch's tensors."""
    parts: Any = getattr(space, "spaces", ())
    if isinstance(action, dict):
        return {
            key: _without_tensors(each, key in parts and parts[key]) for key, each in action.items()
        }
    if isinstance(action, list | tuple):
        inner = (
            parts
            if isinstance(parts, tuple) and len(parts) == len(action)
            else [None] * len(action)
        )
        return list(map(_without_tensors, action, inner))
    if not isinstance(action, sys.modules["torch"].Tensor):
        return action
    if action.numel() == 1 and (not action.ndim or isinstance(space, Discrete)):
        return action.item()
    # NumPy has no bfloat16.
    return (action.double() if action.is_floating_point() else action).numpy(force=True)


def describe_exception(error: BaseException) -> str:
    """Return a traceback that begins in the policy."""
    report = traceback.TracebackException.from_exception(error)
    guest = Path(__file__).parent
    while report.stack and Path(report.stack[0].filename).parent in (guest, guest.parent):
        del report.stack[0]
    return "".join(report.format()).rstrip()
