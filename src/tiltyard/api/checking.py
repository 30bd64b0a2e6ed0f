"""Lets a participant see that a package repeats, before sending it."""

from pathlib import Path

from tiltyard.api.evaluation import Evaluation, find_track, given_seed
from tiltyard.api.judge import judging
from tiltyard.api.request import Request
from tiltyard.core.errors import TiltyardError
from tiltyard.core.files import StrPath
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.seeds import secret_seed
from tiltyard.judge.episode.log import LogFile
from tiltyard.judge.workers import jobs
from tiltyard.results.checks import Check
from tiltyard.results.runs import run_jobs
from tiltyard.sandbox import Grants


def check(
    package: StrPath,
    *,
    track: StrPath | None = None,
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = 5,
    episodes: int | None = None,
    seed: int | str | None = None,
    sandbox: str = "auto",
    singularity_image: StrPath | None = None,
    grants: Grants | None = None,
    progress: Progress | None = None,
) -> Check:
    """Play a package twice on a track's first tasks, and find where the plays differ.

    The second play has a new process, and takes the episodes in the opposite order, since a judge
    promises none. Nothing is written. The arguments are those of `evaluate`.
    """
    request, path = Request.of(locals()), Path(package).expanduser()
    loaded = find_track(request, [path])
    master = given_seed(loaded, request)
    with judging(request) as batch:
        evaluation = Evaluation(
            batch, request, loaded, secret_seed() if master is None else master, [path]
        )
        evaluation.prepare(1)
        evaluation.find_opponent(plays=True)
        evaluation.start(entrant := evaluation.admit(path), evaluation.schedule.seats[:1], path)
        due = list(run_jobs(evaluation.plan(entrant), evaluation.schedule))
        logs, failures, meter = (
            {job.log: list[LogFile]() for job in due},
            [],
            Meter(progress, 2 * len(due)),
        )
        for order in (due, due[::-1]):
            for job, answer in batch.run((job, jobs.play(job)) for job in order):
                if isinstance(answer, TiltyardError):
                    raise answer
                logs[job.log].append(LogFile(job.log, answer[0].log, job.task))
                if answer[1] and (result := answer[1].result).message:
                    failures.append(
                        f"{result.status} at step {result.steps} of {result.task}: {result.message}"
                    )
                meter()
            batch.pool.release(batch, None)
        pairs = (pair for pair in logs.values() if pair[0] != pair[1])
        differences = list(filter(None, (batch.do(jobs.compare(*pair)) for pair in pairs)))
    failure = failures[0] if failures else None
    return Check(
        repeats=not differences, episodes=len(due), differences=differences, failure=failure
    )
