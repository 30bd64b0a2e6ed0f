"""A worker plays an episode in one process, and replays its log in another.

So a score is verified only if it does not depend on the process that played. Every process that
replays has the same hash seed, so that `verify` finds what `evaluate` found.
"""

import random
import threading
from pathlib import Path
from typing import Any

import numpy as np

from tiltyard.core.errors import InputError, JudgeError, WorldError, WorldLoadError
from tiltyard.core.track import Rules
from tiltyard.core.world import world_label
from tiltyard.judge.entrants.entrant import PolicyFactory
from tiltyard.judge.episode.log import LogError, LogFile
from tiltyard.judge.episode.referee import Context, Referee
from tiltyard.judge.workers.jobs import Job, execute, score
from tiltyard.judge.workers.process import WorkerProcess

_REPLAY_HASH_SEED, _PLAY_HASH_SEED = 0, 1


class Worker:
    """A worker on this machine. It does one job at a time."""

    def __init__(self, folder: Path) -> None:
        self._player = WorkerProcess(folder, _PLAY_HASH_SEED)
        self._replayer = WorkerProcess(folder, _REPLAY_HASH_SEED)

    def do(self, context: Context, job: Job[Any]) -> Any:
        """Return a job's answer, or raise a `TiltyardError`."""
        if job.kind.replays:
            return self._replay(context, job)
        answer = self._play(context, job)
        if job.name != "play":
            return answer
        episode, track = job.arguments[0], context.known_track
        try:
            log = LogFile(episode.log, answer[0].log, episode.task)
            return answer[0], self._replay(context, score(log))
        except LogError as error:
            if track.rules.is_built_in:
                raise JudgeError(f"it does not replay as it was just played: {error}") from error
            raise WorldError(
                f"{world_label(track.world)} is not deterministic: another process has replayed "
                f"{episode.log}, and {error}. Draw all of its randomness from the seed, and keep "
                "nothing from one episode to the next"
            ) from None

    def interrupt(self, *, force: bool) -> None:
        """From any thread, make the job in hand fail."""
        self._player.interrupt(force=force)
        self._replayer.interrupt(force=force)

    def close(self) -> None:
        """End its processes."""
        self._replayer.interrupt(force=False)
        self._player.close()
        self._replayer.close()

    def _play(self, context: Context, job: Job[Any]) -> Any:
        if job.name != "release":
            self._replayer.start(context)  # It will be needed, and can load meanwhile.
        elif not self._player.is_running:
            return None
        return self._player.do(context, job)

    def _replay(self, context: Context, job: Job[Any]) -> Any:
        return self._replayer.do(context, job)


class CallerWorker(Worker):
    """Plays in the caller's own thread, as a policy that is the caller's object needs.

    Args:
        folder: As for `Worker`.
        policy: Makes that policy.
        is_thrifty: Tiltyard's own worlds are replayed in this thread too.

    Attributes:
        is_alone: The environment exists only in this process, so no other can check its logs.
    """

    # Policies and environments may draw from the global generators, which threads share.
    _turn = threading.RLock()

    def __init__(self, folder: Path, policy: PolicyFactory | None, *, is_thrifty: bool) -> None:
        super().__init__(folder)
        self._referee, self._is_thrifty, self.is_alone = Referee(policy), is_thrifty, False
        self._callers_generators = random.getstate(), np.random.get_state()  # noqa: NPY002

    def interrupt(self, *, force: bool) -> None:
        self._referee.interrupt()
        super().interrupt(force=force)

    def close(self) -> None:
        self._referee.release()
        with self._turn:
            random.setstate(self._callers_generators[0])
            np.random.set_state(self._callers_generators[1])  # noqa: NPY002
        super().close()

    def _play(self, context: Context, job: Job[Any]) -> Any:
        with self._turn:
            return execute(self._referee, context, job)

    def _replay(self, context: Context, job: Job[Any]) -> Any:
        if not self.is_alone and not (self._is_thrifty and _is_built_in(job)):
            try:
                return super()._replay(context, job)
            except WorldLoadError:  # It may have been registered with Gymnasium by the caller.
                answer = self._play(context, job)
                self.is_alone = True
                return answer
        return self._play(context, job)


def _is_built_in(job: Job[Any]) -> bool:
    subject = job.arguments[0]
    rules = subject.open()[0].rules if isinstance(subject, LogFile) else subject
    try:
        return isinstance(rules, Rules) and rules.is_built_in
    except InputError:  # No such world is installed, which the job will say.
        return True
