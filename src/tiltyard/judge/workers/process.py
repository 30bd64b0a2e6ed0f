"""Both sides of a worker's subprocess, which does jobs for the judge.

It is a plain subprocess that speaks msgpack. Unlike `multiprocessing`, that needs no pickle, and no
`if __name__ == "__main__"` in the caller's script.
"""

import atexit
import gc
import os
import re
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from tiltyard.core.errors import JudgeError, TiltyardError, WorldError
from tiltyard.core.registry import world_class, world_folders
from tiltyard.core.watchdog import watchdog
from tiltyard.core.world import world_label
from tiltyard.judge.episode.referee import Context, Referee
from tiltyard.judge.policy.guest.wire import Channel, WireError
from tiltyard.judge.workers import jobs
from tiltyard.sandbox import exit_text

_EXIT_SECONDS = 3
_FRAME = re.compile(r'  File "(?!.*[/\\]tiltyard[/\\]).*')

# Collecting while modules load would take a sixth of the start.
_BOOT = f"import gc, sys; gc.disable(); from {__name__} import serve; serve(*sys.argv[1:])"


class WorkerProcess:
    """Starts when it is first needed, and again after a crash, so a crash costs only one job.

    Args:
        folder: Where it may leave the report of a hang.
        hash_seed: Decides `hash("x")`, and with it the order of sets.
    """

    def __init__(self, folder: Path, hash_seed: int) -> None:
        self._report, self._hash_seed = folder / f"hang-{uuid.uuid4().hex}", hash_seed
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        """Whether it has started, and not ended."""
        return bool(self._process and self._process.poll() is None)

    def start(self, context: Context) -> None:
        """See that the process runs. A new one imports the context's world at once."""
        if self.is_running:
            return
        self.close()
        world = context.track.rules.world if context.track else ""
        arguments = [self._report, os.getpid(), world, *world_folders()]
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *map(str, arguments)],
            env=os.environ | {"PYTHONHASHSEED": str(self._hash_seed)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C must reach it only through `interrupt`.
        )
        assert process.stdin
        assert process.stdout
        self._channel = Channel(process.stdout.fileno(), process.stdin.fileno(), jobs.SentAnswer)

    def do(self, context: Context, job: jobs.Job[Any]) -> Any:
        """Return the job's answer, or a `TiltyardError`."""
        try:
            self.start(context)
            self._channel.send((context, job))
            return jobs.read_answer(job, self._channel.receive())
        except (EOFError, WireError):
            return self._cause_of_end(context)
        except OSError as error:
            return JudgeError(f"cannot start a worker: {error}")

    def interrupt(self, *, force: bool) -> None:
        """From any thread, end the process."""
        if process := self._process:
            process.kill() if force else process.terminate()

    def close(self) -> None:
        """End the process, and wait for that."""
        if process := self._process:
            with process:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_EXIT_SECONDS)
                process.kill()
        self._process = None

    def _cause_of_end(self, context: Context) -> TiltyardError:
        process, track = self._process, context.track
        assert process
        self.close()
        stacks = self._report.read_text(errors="replace") if self._report.exists() else ""
        if not stacks or not track:
            playing = f", in {world_label(track.world)}" if track and track.rules.names_code else ""
            return JudgeError(f"the worker's process ended {exit_text(process.wait())}{playing}")
        frames = _FRAME.findall(stacks.rpartition("Thread 0x")[2])[:3]
        return WorldError(
            f"{world_label(track.world)} hangs: one call took more than "
            f"{track.environment_seconds:g} seconds. If it needs longer, raise environment_seconds "
            "under [limits]. It was in:\n" + "\n".join(f for f in frames if "<frozen" not in f)
        )


def _stop(*_: object) -> None:
    # A second signal must not cut the clean-up short.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _stop_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(5)  # A native engine may never give the handler its turn.
    os._exit(1)


def serve(report: str, parent: str, world: str, *folders: str) -> None:
    """Do the jobs that arrive on standard input, until it closes."""
    channel, referee = Channel.from_standard_streams(tuple[Context, jobs.SentJob]), Referee()
    atexit.register(gc.freeze)  # The judge would wait while Numba's many objects are collected.
    sys.path += [folder for folder in folders if folder not in sys.path]
    watchdog.start(Path(report).open("wb"))  # noqa: SIM115 (it lasts as long as the process)
    # On Windows the parent is a launcher, so only the closing pipe shows that the judge has gone.
    watched = os.getppid() if sys.platform == "win32" else int(parent)
    threading.Thread(target=_stop_with_parent, args=(watched,), daemon=True).start()
    try:
        with suppress(EOFError, KeyboardInterrupt):
            signal.signal(signal.SIGTERM, _stop)
            if world:
                world_class(world)
            gc.freeze()
            gc.enable()
            while True:
                context, sent = channel.receive()
                answer = jobs.execute(referee, context, jobs.read_job(sent))
                channel.send(jobs.write_answer(answer))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        referee.release()
