"""A running confined process, under a watch on its time and its budget."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from typing import Literal

from tiltyard.core.errors import JudgeError
from tiltyard.core.scratch import ScratchFolder
from tiltyard.sandbox.backends import launch
from tiltyard.sandbox.settings import Confinement, Sandbox
from tiltyard.sandbox.usage import family_of, folder_exceeds, memory_exceeds, private_mount_exceeds

MAX_THREADS = 4096
_POLL_SECONDS = 0.05
_EXIT_SECONDS = _PAUSE_SECONDS = 1.0
_KEEPER_SECONDS = 30.0

Excess = Literal["time", "memory", "processes", "scratch", "mount"]


class ConfinedProcess:
    """A process with pipes. Past a limit it is killed, which ends any blocked read or write.

    Watching from a thread costs the caller no system call, and works on pipes on any platform.

    Args:
        sandbox: How to confine it.
        command: Its program and arguments.
        confinement: What it may use.
        talks: It gets pipes for standard input and output. If not, it prints all to `stderr`.

    Attributes:
        stdin: With `stdout` and `stderr`, the descriptors of this side of the pipes.
        deadline: The `clock` at which to kill the process. The caller moves it.
        exceeded: The limit for which the process was killed, if any.
    """

    def __init__(
        self, sandbox: Sandbox, command: list[str], confinement: Confinement, *, talks: bool = True
    ) -> None:
        self.deadline = math.inf
        self.exceeded: Excess | None = None
        self._confinement = confinement
        self._clock_lock = threading.Lock()
        self._last_tick = self._origin = time.perf_counter()
        self._scratch = ScratchFolder()
        self._launch = launch(sandbox, command, confinement, self._scratch.path)
        try:
            self._process = process = subprocess.Popen(
                self._launch.arguments,
                env=self._launch.environment,
                cwd=None if sandbox.image else confinement.workdir,
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if talks else subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            self._scratch.close()
            raise JudgeError(f"cannot start {self._launch.arguments[0]}: {error}") from error
        self._pipes = (process.stdin, process.stdout, process.stderr or process.stdout)
        self.stdin, self.stdout, self.stderr = (p.fileno() if p else -1 for p in self._pipes)
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def clock(self) -> float:
        """Return the seconds since the start, without any for which the judge was suspended."""
        now = time.perf_counter()
        return now - self._origin if now - self._last_tick < _PAUSE_SECONDS else self._tick()

    def finish(self, seconds: float, max_bytes: int) -> tuple[int, bytes]:
        """Let the process run to its end, and return its status and the last that it printed."""
        self.deadline, printed, cut = seconds, bytearray(), 0
        try:
            while chunk := os.read(self.stderr, 1 << 16):
                printed += chunk
                cut += max(len(printed) - max_bytes, 0)
                del printed[:-max_bytes]
            self._watcher.join()
            note = f"[{cut:,} bytes were cut]\n" if cut else ""
            return self.stop(), note.encode() + printed
        finally:
            self.close()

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
        for pipe in filter(None, self._pipes):
            pipe.close()
        self._scratch.close()

    def _tick(self) -> float:
        with self._clock_lock:
            now = time.perf_counter()
            # The watcher ticks all the time, so a long gap means that this process did not run.
            if now - self._last_tick >= _PAUSE_SECONDS:
                self._origin += now - self._last_tick
            self._last_tick = now
            return now - self._origin

    def _watch(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS) and self._process.poll() is None:
            if excess := self._excess():
                self.exceeded = excess
                break
        self._kill()

    def _excess(self) -> Excess | None:
        if self._tick() > self.deadline:
            return "time"
        budget, family = self._confinement.budget, family_of(self._process.pid)
        surplus = len(family.processes) - self._launch.own_processes - budget.processes
        if surplus > 0 or family.threads > MAX_THREADS:
            return "processes"
        if memory_exceeds(family.processes, budget.memory_bytes):
            return "memory"
        if folder_exceeds(self._scratch.path, budget.scratch_bytes) or any(
            private_mount_exceeds(family.processes, mount, budget.scratch_bytes)
            for mount in self._launch.uncapped
        ):
            return "scratch"
        writable = (mount for mount in self._confinement.mounts if mount.writable_bytes)
        if any(folder_exceeds(mount.path, mount.writable_bytes) for mount in writable):
            return "mount"
        return None

    def _kill(self) -> None:
        process = self._process
        if sys.platform == "win32":
            process.kill()
            return
        if self._launch.has_keeper:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_KEEPER_SECONDS)
        for pid in family_of(process.pid).processes[::-1] if process.poll() is None else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def exit_text(status: int) -> str:
    """Return how a process ended."""
    # A shell, and so bubblewrap, reports death by signal N as the status 128 + N.
    number = -status if status < 0 else status - 128
    if number in set(signal.Signals):
        return f"by the signal {signal.Signals(number).name}"
    return f"with the exit status {status}"
