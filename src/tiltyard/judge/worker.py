"""The jobs that the judge hands out, and the process that does them."""

import contextlib
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import msgspec

from tiltyard.core.errors import InputError, TiltyardError
from tiltyard.judge.guest.wire import Channel
from tiltyard.judge.log import LogError
from tiltyard.judge.referee import Play, Played, PolicyFactory, Referee, Setup
from tiltyard.judge.replay import Replayed, replay


class Replay(msgspec.Struct, frozen=True, tag=True):
    """One log to replay."""

    folder: str
    log: str


class Rejected(msgspec.Struct, frozen=True, tag=True):
    """Why a log does not replay."""

    reason: str


class Raised(msgspec.Struct, frozen=True, tag=True):
    """An error in a worker's process."""

    is_bad_input: bool
    message: str


Job = Setup | Play | Replay
Answer = Played | Replayed | Rejected | None


class Worker:
    """Does jobs one at a time. It needs a `Setup` before the first `Play`."""

    def __init__(self, policy: PolicyFactory | None = None) -> None:
        self._policy = policy
        self._referee: Referee | None = None

    def do(self, job: Job) -> Answer:
        """Return the job's answer."""
        if isinstance(job, Replay):
            try:
                return replay(Path(job.folder), job.log)
            except LogError as error:
                return Rejected(str(error))
        if isinstance(job, Setup):
            self._referee = Referee(job, self._policy)
            self._referee.warm_up()
            return None
        assert self._referee
        return self._referee.judge(job)

    def close(self) -> None:
        """End the policies' processes."""
        if self._referee:
            self._referee.close()


def _stop_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


def serve() -> None:
    """Do the jobs that arrive on standard input, until it closes."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    threading.Thread(target=_stop_with_parent, args=(os.getppid(),), daemon=True).start()
    channel = Channel.from_standard_streams(Job)
    with contextlib.closing(Worker()) as worker, contextlib.suppress(EOFError):
        while True:
            job = channel.receive()
            answer: Answer | Raised
            try:
                answer = worker.do(job)
            except (TiltyardError, OSError) as error:
                answer = Raised(isinstance(error, InputError), str(error))
            except Exception:
                answer = Raised(False, traceback.format_exc())
            channel.send(answer)


if __name__ == "__main__":
    serve()
