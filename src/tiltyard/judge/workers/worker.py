"""A worker plays an episode in one process, and replays its log in another.

So a score is verified only if it does not depend on the process that played. Every process that
replays has the same hash seed, so that `verify` finds what `evaluate` found.
"""

import random
import threading
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tiltyard.core.errors import InputError, JudgeError, WorldError, WorldLoadError
from tiltyard.core.world import world_label
from tiltyard.judge.entrants.entrant import PolicyFactory
from tiltyard.judge.episode.job import EpisodeJob, Played
from tiltyard.judge.episode.log import LogError, LogFile
from tiltyard.judge.episode.referee import Context, Referee
from tiltyard.judge.episode.replay import Replayed
from tiltyard.judge.workers.jobs import AnyJob, Inspect, Release, Render, Replay, Trial, execute
from tiltyard.judge.workers.process import WorkerProcess

_REPLAY_HASH_SEED, _PLAY_HASH_SEED = 0, 1


class WorkerLostError(Exception):
    """A worker's machine has gone. Its job is for the others."""


class AnyWorker(Protocol):
    """Does one job at a time."""

    def takes(self, context: Context, job: AnyJob) -> bool:
        """Return whether it can do a job."""

    def do(self, context: Context, job: AnyJob) -> Any:
        """Return the answer: for an episode, its `Played` and its `Replayed`.

        Raises:
            TiltyardError: The job has failed.
            WorkerLostError: The worker has.
        """

    def revive(self) -> bool:
        """After it was lost, return whether it works again."""

    def interrupt(self, *, force: bool) -> None:
        """From any thread, make the job in hand fail."""

    def close(self) -> None:
        """Free all that the worker holds."""


class Worker:
    """A worker on this machine. Beside a cluster, it does only the jobs that no node can."""

    def __init__(self, folder: Path, *, is_beside_cluster: bool = False) -> None:
        self._is_beside_cluster = is_beside_cluster
        self._player = WorkerProcess(folder, _PLAY_HASH_SEED)
        self._replayer = WorkerProcess(folder, _REPLAY_HASH_SEED)

    def takes(self, context: Context, job: AnyJob) -> bool:
        return job.is_local or not self._is_beside_cluster

    def do(self, context: Context, job: AnyJob) -> Any:
        if isinstance(job, Replay | Render | Inspect) or (isinstance(job, Trial) and job.is_replay):
            return self._replay(context, job)
        answer = self._play(context, job)
        return (
            (answer, self._score(context, job, answer)) if isinstance(job, EpisodeJob) else answer
        )

    def revive(self) -> bool:
        return True

    def interrupt(self, *, force: bool) -> None:
        self._player.interrupt(force=force)
        self._replayer.interrupt(force=force)

    def close(self) -> None:
        self._replayer.interrupt(force=False)
        self._player.close()
        self._replayer.close()

    def _play(self, context: Context, job: AnyJob) -> Any:
        if not isinstance(job, Release):
            self._replayer.start(context)  # It will be needed, and can load meanwhile.
        return self._player.do(context, job)

    def _replay(self, context: Context, job: AnyJob) -> Any:
        return self._replayer.do(context, job)

    def _score(self, context: Context, job: EpisodeJob, played: Played) -> Replayed:
        assert context.track
        try:
            replayed: Replayed = self._replay(
                context, Replay(LogFile(job.log, played.log, job.task))
            )
        except LogError as error:
            if context.track.rules.is_built_in:
                raise JudgeError(f"it does not replay as it was just played: {error}") from error
            raise WorldError(
                f"{world_label(context.track.world)} is not deterministic: replayed in another "
                f"process, {job.log} differs {error}. Draw all of its randomness from the seed, "
                "and keep nothing from one episode to the next"
            ) from None
        return replayed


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

    def _play(self, context: Context, job: AnyJob) -> Any:
        with self._turn:
            return execute(job, context, self._referee)

    def _replay(self, context: Context, job: AnyJob) -> Any:
        if not self.is_alone and not (self._is_thrifty and _is_built_in(job)):
            try:
                return super()._replay(context, job)
            except WorldLoadError:  # It may have been registered with Gymnasium by the caller.
                answer = self._play(context, job)
                self.is_alone = True
                return answer
        return self._play(context, job)


def _is_built_in(job: AnyJob) -> bool:
    try:
        if isinstance(job, Replay | Render):
            return job.log.open()[0].rules.is_built_in
        return isinstance(job, Inspect) and job.rules.is_built_in
    except InputError:  # No such world is installed, which the job will say.
        return True
