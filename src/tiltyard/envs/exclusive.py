"""Keeps a second thread out of an environment, where it could crash a native engine."""

import threading
from typing import Any

from tiltyard.core.errors import InUseError

_RLock: Any = type(threading.RLock())


class Exclusive(_RLock):  # type: ignore[misc]
    """A lock that never waits. `with lock:` raises `InUseError` in a second thread."""

    def __reduce__(self) -> tuple[type["Exclusive"], tuple[()]]:
        return Exclusive, ()

    def __enter__(self) -> None:
        if not self.acquire(False):
            raise InUseError(
                "another thread is using this environment. Give each thread an environment of its "
                "own, or step a batch from one thread"
            )
