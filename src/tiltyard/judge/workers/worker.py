"""A worker plays an episode in one process, and replays its log in another.

So a score is verified only if it does not depend on the process that played. Every process that
replays has the same hash seed, so that `verify` finds what `evaluate` found.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tiltyard.core.errors import InputError, JudgeError, TiltyardError, WorldError, WorldLoadError
from tiltyard.core.track import Rules
from tiltyard.core.world import world_label
from tiltyard.judge.entrants.entrant import PolicyFactory
from tiltyard.judge.episode.log import LogError, LogFile
from tiltyard.judge.episode.referee import Context, Referee
from tiltyard.judge.policy.guest.seeding import keeping_globals
from tiltyard.judge.workers.jobs import Job, execute, score
from tiltyard.judge.workers.process import WorkerProcess

CHUNK_SECONDS = 0.1
_REPLAY_HASH_SEED, _PLAY_HASH_SEED = 0, 1


class Worker:
    """A worker on this machine. It keeps one of its two processes busy at a time."""

    def __init__(self, folder: Path) -> None:
        self._player = WorkerProcess(folder, _PLAY_HASH_SEED)
        self._replayer = WorkerProcess(folder, _REPLAY_HASH_SEED)

    def do(self, context: Context, jobs: Sequence[Job[Any]]) -> list[Any]:
        """Do the first job, and more while they are quick. Return their answers or errors."""
        answers, deadline = [], time.monotonic() + CHUNK_SECONDS
        for job in jobs:
            answers.append((self._replay if job.kind.replays else self._play)(context, job))
            if isinstance(answers[-1], TiltyardError) or time.monotonic() > deadline:
                break
        # Short episodes go a quarter faster if each process does several while its code is cached.
        return [self._scored(context, *pair) for pair in zip(jobs, answers, strict=False)]

    def interrupt(self, *, force: bool) -> None:
        """From any thread, make the current job fail."""
        self._player.interrupt(force=force)
        self._replayer.interrupt(force=force)

    def close(self) -> None:
        """End its processes."""
        self._replayer.interrupt(force=False)
        self._player.close()
        self._replayer.close()

    def _scored(self, context: Context, job: Job[Any], answer: Any) -> Any:
        if job.name != "play" or isinstance(answer, TiltyardError):
            return answer
        episode, track, played = job.arguments[0], context.known_track, answer[0]
        found = self._replay(context, score(LogFile(episode.log, played.log, episode.task)))
        if not isinstance(found, LogError):
            return found if isinstance(found, TiltyardError) else (played, found)
        if track.rules.is_built_in:
            return JudgeError(f"the episode does not replay as it was just played: {found}")
        return WorldError(
            f"{world_label(track.world)} is not deterministic: another process has replayed "
            f"{episode.log}, and {found}. Draw all of its randomness from the seed, and keep "
            "nothing from one episode to the next"
        )

    def _play(self, context: Context, job: Job[Any]) -> Any:
        if job.name != "release":
            with suppress(OSError):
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
        replays_here: Whether built-in worlds are replayed in this thread too.

    Attributes:
        is_alone: The environment exists only in this process, so no other can check its logs.
    """

    # Policies and environments may draw from the global generators, which threads share.
    _turn = threading.RLock()

    def __init__(self, folder: Path, policy: PolicyFactory | None, *, replays_here: bool) -> None:
        super().__init__(folder)
        self._referee, self._replays_here, self.is_alone = Referee(policy), replays_here, False

    def interrupt(self, *, force: bool) -> None:
        self._referee.interrupt()
        super().interrupt(force=force)

    def close(self) -> None:
        self._referee.release()
        super().close()

    def _play(self, context: Context, job: Job[Any]) -> Any:
        with self._turn, keeping_globals():
            return execute(self._referee, context, job)

    def _replay(self, context: Context, job: Job[Any]) -> Any:
        if self.is_alone or (self._replays_here and _is_built_in(job)):
            return self._play(context, job)
        if isinstance(answer := super()._replay(context, job), WorldLoadError):
            # The caller may have registered the environment with Gymnasium.
            self.is_alone = not isinstance(answer := self._play(context, job), WorldLoadError)
        return answer


def _is_built_in(job: Job[Any]) -> bool:
    subject = job.arguments[0]
    rules = subject.open()[0].rules if isinstance(subject, LogFile) else subject
    try:
        return isinstance(rules, Rules) and rules.is_built_in
    except InputError:  # No such world is installed, which the job will say.
        return True
