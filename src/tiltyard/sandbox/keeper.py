"""A script that runs one command, and lets nothing that it starts outlive the judge.

Given rules, it runs the command under sandlock. That supervises its child from the calling
process, which should not be the judge's own.
"""

import contextlib
import ctypes
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG, _PR_SET_SECUREBITS, _PR_SET_CHILD_SUBREAPER = 1, 28, 36
_ROOT_GAINS_NO_CAPABILITIES = 0b11


def main(request: dict[str, Any]) -> int:
    """Return the command's exit status."""
    # A signal handler can interrupt any holder of an Event's lock, but this queue is reentrant.
    over: queue.SimpleQueue[None] = queue.SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: over.put(None))
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    # Orphans become children of this process, so they can be measured and ended.
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    if os.getppid() != request["judge"]:
        return 1
    if "rules" in request:
        libc.prctl(_PR_SET_SECUREBITS, _ROOT_GAINS_NO_CAPABILITIES)
    status = 1

    def supervise() -> None:
        nonlocal status
        try:
            status = _run(request)
        finally:
            over.put(None)

    threading.Thread(target=supervise, daemon=True).start()
    while True:  # Python handles a signal that another thread got only on waking.
        with contextlib.suppress(queue.Empty):
            over.get(timeout=0.1)
            break
    _end_descendants()
    return 128 - status if status < 0 else status


def _run(request: dict[str, Any]) -> int:
    if "rules" not in request:
        return subprocess.call(request["command"])
    sys.path.append(request["library"])
    import sandlock

    return int(sandlock.Sandbox(**request["rules"]).run_interactive(request["command"]))


def _end_descendants() -> None:
    while children := _children():
        for child in children:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, os.WNOHANG)


def _children() -> list[int]:
    children: list[int] = []
    for listing in Path("/proc/self/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_bytes().split())
    return children


if __name__ == "__main__":
    os._exit(main(json.loads(sys.argv[1])) & 0xFF)
