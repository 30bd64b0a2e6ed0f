"""A running confined process, under a watch on its time and memory."""

import contextlib
import math
import mmap
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Literal

from tiltyard.core.errors import JudgeError
from tiltyard.sandbox.backends import Backend, Confinement, launch

_POLL_SECONDS = 0.05
_EXIT_SECONDS = _PAUSE_SECONDS = 1.0


class ConfinedProcess:
    """A process with three pipes. Past a limit it is killed, which ends any blocked read or write.

    Watching from a thread costs the caller no system call, and works on pipes on any platform.

    Attributes:
        stdin: With `stdout` and `stderr`, the descriptors of this side of the pipes.
        deadline: The `clock` at which to kill the process. The caller moves it.
        exceeded: The limit for which the process was killed, if any.
    """

    def __init__(
        self, backend: Backend, command: list[str], confinement: Confinement, memory_bytes: int
    ) -> None:
        self.deadline = math.inf
        self._clock_lock = threading.Lock()
        self._last_tick, self._elapsed = time.perf_counter(), 0.0
        self.exceeded: Literal["time", "memory"] | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="tiltyard-", ignore_cleanup_errors=True)
        arguments, environment = launch(backend, command, confinement, Path(self._scratch.name))
        pipe = subprocess.PIPE
        try:
            self._process = process = subprocess.Popen(
                arguments,
                env=environment,
                cwd=confinement.workdir,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            self._scratch.cleanup()
            raise JudgeError(f"cannot start {arguments[0]}: {error}") from error
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._pipes = (process.stdin, process.stdout, process.stderr)
        self.stdin, self.stdout, self.stderr = (each.fileno() for each in self._pipes)
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, args=(memory_bytes,), daemon=True)
        self._watcher.start()

    def clock(self) -> float:
        """Return the seconds since the start, without any for which the judge was suspended."""
        with self._clock_lock:
            now = time.perf_counter()
            # The watcher ticks all the time, so a long gap means that this process did not run.
            if now - self._last_tick < _PAUSE_SECONDS:
                self._elapsed += now - self._last_tick
            self._last_tick = now
            return self._elapsed

    def stop(self, *, patient: bool = False) -> int:
        """End the process and all that it started, and return its exit status.

        Args:
            patient: First give it a moment to exit by itself, so as to learn how it did.
        """
        if patient:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
        self._stopping.set()
        self._watcher.join()
        return self._process.wait()

    def close(self) -> None:
        """Stop the process, and free its pipes and scratch folder."""
        self.stop()
        for pipe in self._pipes:
            pipe.close()
        self._scratch.cleanup()

    def _watch(self, memory_bytes: int) -> None:
        while not self._stopping.wait(_POLL_SECONDS) and self._process.poll() is None:
            if self.clock() > self.deadline:
                self.exceeded = "time"
                break
            # The quick measure counts a shared page once for each process, so it only screens.
            family = _family(self._process.pid)
            if all(
                sum(map(measure, family)) > memory_bytes
                for measure in (_resident_bytes, _own_bytes)
            ):
                self.exceeded = "memory"
                break
        self._kill()

    def _kill(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
            return
        for pid in reversed(_family(self._process.pid)) if self._process.poll() is None else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def _family(pid: int) -> list[int]:
    """Return a process and its descendants. Without /proc, only the process itself is known."""
    family = [pid]
    for member in family:
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{member}/task").iterdir():
                with contextlib.suppress(OSError):
                    family += map(int, (thread / "children").read_bytes().split())
    return family


def _resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def _own_bytes(pid: int) -> int:
    """Return a process's share of the pages that it maps."""
    try:
        share = re.search(rb"^Pss: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_bytes(), re.M)
    except OSError:
        share = None
    return int(share[1]) * 1024 if share else _resident_bytes(pid)
