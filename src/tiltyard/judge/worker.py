"""The jobs that the judge hands out, and the process that does them."""

import atexit
import contextlib
import gc
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import msgspec

from tiltyard.core.errors import InputError, TiltyardError
from tiltyard.judge.determinism import trial_digest
from tiltyard.judge.film import Film, shoot
from tiltyard.judge.guest.wire import Channel
from tiltyard.judge.log import LogError, LogFile
from tiltyard.judge.referee import Played, PolicyFactory, Referee, Setup
from tiltyard.judge.replay import Replayed, Voucher, replay
from tiltyard.judge.schedule import Slot


class _Message(msgspec.Struct, frozen=True, tag=True):
    pass


class Start(_Message, frozen=True):
    """See that a pairing's policies start."""

    setup: Setup


class Play(_Message, frozen=True):
    """Play an episode, whose log has the given path within its run."""

    setup: Setup
    slot: Slot
    task: bytes
    log: str


class Replay(_Message, frozen=True):
    """Score a log."""

    log: LogFile
    voucher: Voucher | None


class Shoot(_Message, frozen=True):
    """Film a log of so many steps."""

    log: LogFile
    voucher: Voucher | None
    steps: int


class Trial(_Message, frozen=True):
    """Play a task at random, for the digest of its states."""

    voucher: Voucher
    task: bytes


class Rejected(_Message, frozen=True):
    """Why a log does not replay."""

    reason: str


class Refused(_Message, frozen=True):
    """What is wrong with the user's input."""

    message: str


class Fault(_Message, frozen=True):
    """How Tiltyard, an engine or the machine failed."""

    message: str


Job = Start | Play | Replay | Shoot | Trial
Answer = Played | Replayed | Film | bytes | Rejected | Refused | Fault | None


class Worker:
    """Does jobs one at a time, in this process. `depot` is the folder that holds the stages."""

    def __init__(self, depot: Path, policy: PolicyFactory | None = None) -> None:
        self._depot, self._policy = depot, policy
        self._referee: Referee | None = None

    def do(self, job: Job) -> Answer:
        """Return the job's answer, or how it failed."""
        try:
            return self._do(job)
        except LogError as error:
            return Rejected(str(error))
        except InputError as error:
            self.close()
            return Refused(str(error))
        except Exception as error:
            self.close()
            known = isinstance(error, TiltyardError)
            return Fault(str(error) if known else traceback.format_exc().rstrip())

    def close(self) -> None:
        """End the policies' processes."""
        if self._referee:
            self._referee.close()
        self._referee = None

    def _do(self, job: Job) -> Answer:
        match job:
            case Start():
                self._referee_of(job.setup).warm_up()
                return None
            case Play():
                return self._referee_of(job.setup).judge(job.slot, job.task, job.log)
            case Replay():
                return replay(job.log, self._here(job.voucher))
            case Shoot():
                return shoot(job.log, self._here(job.voucher), job.steps)
            case Trial():
                world = job.voucher.rules.make_world(self._depot / job.voucher.folder)
                return trial_digest(world, job.task)

    def _referee_of(self, setup: Setup) -> Referee:
        if setup.voucher:
            setup = msgspec.structs.replace(setup, voucher=self._here(setup.voucher))
        if not self._referee or self._referee.setup != setup:
            self.close()
            self._referee = Referee(setup, self._depot, self._policy)
        return self._referee

    def _here(self, voucher: Voucher | None) -> Voucher | None:
        """On another machine, the organiser's code lies in the depot."""
        return voucher and Voucher(voucher.rules, str(self._depot / voucher.folder))


def _stop_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(5)  # A native engine may never give the handler its turn.
    os._exit(1)


def serve(depot: str, parent: str) -> None:
    """Do the jobs that arrive on standard input, until it closes."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    atexit.register(gc.freeze)  # The judge would wait while Numba's many objects are collected.
    # On Windows the parent is a launcher, and the end of the pipe must do.
    watched = os.getppid() if sys.platform == "win32" else int(parent)
    threading.Thread(target=_stop_with_parent, args=(watched,), daemon=True).start()
    channel = Channel.from_standard_streams(Job)
    with contextlib.closing(Worker(Path(depot))) as worker, contextlib.suppress(EOFError):
        while True:
            channel.send(worker.do(channel.receive()))


if __name__ == "__main__":
    serve(*sys.argv[1:])
