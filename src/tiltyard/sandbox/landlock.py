"""A script that runs one command under sandlock, and lets nothing that it starts outlive the judge.

sandlock supervises its child from the calling process, which should not be the judge's own.
"""

import contextlib
import ctypes
import json
import os
import signal
import sys
import threading
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main(library: str, request_text: str) -> int:
    """Return the command's exit status."""
    request = json.loads(request_text)
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    # Orphans become children of this process, so they can be measured and ended.
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    if os.getppid() != request.pop("judge"):
        return 1
    sys.path.append(library)
    import sandlock

    status, command = 1, request.pop("command")

    def supervise() -> None:
        nonlocal status
        try:
            status = sandlock.Sandbox(**request).run_interactive(command)
        finally:
            over.set()

    threading.Thread(target=supervise, daemon=True).start()
    while not over.wait(0.1):  # Python handles a signal that another thread got only on waking.
        pass
    _end_descendants()
    return status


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
    os._exit(main(*sys.argv[1:]) & 0xFF)
