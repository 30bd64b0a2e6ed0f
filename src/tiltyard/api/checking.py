"""Lets a participant check that a submission is repeatable, before sending it."""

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
    """Play a submission twice on a track's first tasks, and find where the plays differ.

    The second play uses a new process and the opposite order of episodes, because the judge may
    play them in any order. No files are written.

    Args:
        package: The submission: a folder, zip or .tar.gz.
        track: The name of a built-in track, or the path of a track file.
        opponent: In a multi-player game, the baseline or submission that plays the other seats.
        tasks: A file or folder of tasks to use instead of the track's.
        split: Use only the tasks of this split: `train`, `val` or `test`.
        limit: Use only this many tasks, from the first.
        episodes: The number of episodes for each task, instead of the track's.
        seed: The master seed, instead of the track's.
        sandbox: `auto`, `bubblewrap`, `landlock`, `apptainer` or `none`.
        singularity_image: The Apptainer image in which submissions run.
        grants: What submissions may use besides their own files.
        progress: Called with the number of finished episodes and their total.

    Returns:
        Whether the plays were the same, and otherwise each episode's first difference.

    Raises:
        InputError: An argument or file is wrong, or the policy cannot start.
        JudgeError: Tiltyard or its machine failed.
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
