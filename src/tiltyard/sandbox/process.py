"""A running confined process, with a watcher that enforces its limits."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import Literal

from tiltyard.core.errors import JudgeError
from tiltyard.core.scratch import ScratchFolder
from tiltyard.sandbox import usage
from tiltyard.sandbox.backends import launch
from tiltyard.sandbox.settings import Budget, Confinement, Sandbox

MAX_THREADS = 4096
_THREADS_THAT_STOP_AT_ONCE = 16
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
        talks: Whether it gets pipes for standard input and output. If not, all goes to `stderr`.

    Attributes:
        stdin: With `stdout` and `stderr`, the descriptors of this side of the pipes.
        deadline: The `clock` at which to kill the process. The caller moves it.
        exceeded: The limit for which the process was killed, if any.
        has_broken: The backend's own supervisor has crashed, which is no fault of the command's.
        threads: The number of threads that it and its children had at the last check.
    """

    def __init__(
        self, sandbox: Sandbox, command: list[str], confinement: Confinement, *, talks: bool = True
    ) -> None:
        self.deadline = math.inf
        self.exceeded: Excess | None = None
        self.is_paused, self.has_broken, self.threads = False, False, 1
        self._confinement, self._cores = confinement, confinement.cores
        self._group: int | None = None
        self._latest = self._peak = Budget(0, 1, 0)
        self._pause_lock = threading.Lock()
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

    def find_group(self) -> None:
        """Learn what to pause. Call it once the command runs, and before it starts any other."""
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError):
                leaders = [
                    pid for pid in usage.family_of(self._process.pid) if os.getpgid(pid) == pid
                ]
                is_keeper = self._launch.has_keeper and len(leaders) == 1
                self._group = None if is_keeper else leaders[-1]

    def pause(self) -> None:
        """Stop the command and all that it has started, until `resume`."""
        self.is_paused = True
        self._signal("SIGSTOP")
        if self.threads > _THREADS_THAT_STOP_AT_ONCE:  # Each needs a turn on the core to stop.
            give_up = time.perf_counter() + _PAUSE_SECONDS
            for thread in self._own_threads(usage.family_of(self._process.pid)):
                while usage.is_running(thread) and time.perf_counter() < give_up:
                    time.sleep(0)

    def resume(self) -> None:
        """Undo `pause`."""
        with self._pause_lock:
            self.is_paused = False
        self._signal("SIGCONT")

    def move_to(self, cores: Sequence[int]) -> None:
        """Keep a paused process to other cores from now on."""
        if sys.platform == "linux" and cores and cores != self._cores:
            self._cores = cores
            for thread in self._own_threads(usage.family_of(self._process.pid)):
                with contextlib.suppress(OSError):
                    os.sched_setaffinity(thread, cores)

    def take_peak(self) -> Budget:
        """Return the most that it was seen to use since the last call."""
        peak, self._peak = self._peak, self._latest
        return peak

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

    def _signal(self, name: str) -> None:
        if self._group and sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.Signals[name])

    def _own_threads(self, family: dict[int, list[int]]) -> list[int]:
        """Leave out the threads of the backend's own processes."""
        threads = []
        for pid in family if self._group and sys.platform != "win32" else ():
            with contextlib.suppress(ProcessLookupError):
                threads += family[pid] * (os.getpgid(pid) == self._group)
        return threads

    def _watch(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS) and self._process.poll() is None:
            if excess := self._excess():
                self.exceeded = excess
                break
            with self._pause_lock:
                if self.is_paused:  # It may have found a way to wake itself.
                    self._signal("SIGSTOP")
        self._kill()

    def _excess(self) -> Excess | None:
        if self._tick() > self.deadline:
            return "time"
        budget, family = self._confinement.budget, usage.family_of(self._process.pid)
        processes = max(len(family) - self._launch.own_processes, 1)
        if processes > budget.processes or sum(map(len, family.values())) > MAX_THREADS:
            return "processes"
        self.threads = len(self._own_threads(family))
        memory = usage.memory_bytes(family, exact_above=budget.memory_bytes // 2)
        in_memory = (usage.private_mount_bytes(family, each) for each in self._launch.in_memory)
        scratch = max((usage.folder_bytes(self._scratch.path, budget.scratch_bytes), *in_memory))
        self._latest = Budget(memory, processes, scratch)
        self._peak = Budget(*map(max, self._peak, self._latest))
        if memory > budget.memory_bytes:
            return "memory"
        if scratch > budget.scratch_bytes:
            return "scratch"
        for path, limit, _ in self._confinement.mounts:
            if limit and usage.folder_bytes(path, limit) > limit:
                return "mount"
        return None

    def _kill(self) -> None:
        process = self._process
        if sys.platform == "win32":
            process.kill()
            return
        if self._launch.has_keeper:
            if (process.poll() or 0) < 0:
                self.has_broken = True
                self._signal("SIGKILL")  # Nobody else is left to end the command.
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_KEEPER_SECONDS)
        for pid in reversed(usage.family_of(process.pid)) if process.poll() is None else ():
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
