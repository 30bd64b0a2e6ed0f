"""The queue of submissions. Teams take turns, and a dead worker's submissions are queued again."""

import datetime as dt
from collections import Counter
from pathlib import Path

import filelock
from django.db.models import F, Q
from django.utils import timezone

from tiltyard.server import standings
from tiltyard.server.config import WORKERS
from tiltyard.server.models import Phase, Status, Submission, Team, Worker, exclusively
from tiltyard.server.startup import current

MAX_FAULTS, MAX_DEATHS = 3, 20
_RETRY_SECONDS = 2
_NEVER = dt.datetime.min.replace(tzinfo=dt.UTC)
_JUDGE_FAILED = "The judge itself failed, so your quota was not charged. The organiser can see why."


def lock_of(worker: int) -> filelock.BaseFileLock:
    """Return the lock that a worker holds. The system frees it if the worker dies."""
    return filelock.FileLock(current().folder / WORKERS / f"{worker}.lock", blocking=False)


def is_alive(worker: int) -> bool:
    """Return whether a worker's process runs."""
    try:
        with lock_of(worker):
            return False
    except filelock.Timeout:
        return True


def living_workers() -> list[Worker]:
    """Return the workers that run."""
    return [each for each in Worker.objects.order_by("id") if is_alive(each.pk)]


def waiting() -> list[int]:
    """Return the queued submissions in the order in which they will be taken."""
    running = Submission.objects.filter(status=Status.RUNNING).values_list("team", flat=True)
    turns, keys = Counter(running), []
    queued = Submission.objects.filter(status=Status.QUEUED).order_by("id")
    for number, team, served_at in queued.values_list("id", "team", "team__served_at"):
        keys.append((turns[team], served_at or _NEVER, number))
        turns[team] += 1
    return [number for *_, number in sorted(keys)]


def explain(submission: Submission) -> str:
    """Return what a pending submission is doing, or why it waits."""
    if not living_workers():
        return "No worker is running. This submission will be judged once the organiser starts one."
    if submission.status == Status.RUNNING:
        return submission.progress or "This submission is starting."
    if submission.retry_at and submission.retry_at > timezone.now():
        return "The judge failed on this submission, and will try again in a moment."
    order = waiting()
    place = order.index(submission.pk) + 1 if submission.pk in order else 1
    return f"This submission is number {place:,} in the queue. Teams take turns."


def claim(worker: Worker) -> Submission | None:
    """Give a worker the next submission, if any is due."""
    due = Submission.objects.filter(status=Status.QUEUED).exclude(retry_at__gt=timezone.now())
    if not due.exists():
        return None
    with exclusively():
        ready = set(due.values_list("id", flat=True))
        if not (number := next(filter(ready.__contains__, waiting()), None)):
            return None
        due.filter(pk=number).update(status=Status.RUNNING, worker=worker, progress="")
        submission = Submission.objects.select_related("version", "team").get(pk=number)
        Team.objects.filter(pk=submission.team_id).update(served_at=timezone.now())
        return submission


def held(submission: Submission) -> Q:
    """Match a submission for as long as it is still its worker's."""
    return Q(pk=submission.pk, status=Status.RUNNING, worker=submission.worker_id)


def finish(submission: Submission, status: Status, **fields: object) -> None:
    """Give a verdict, unless the submission was cancelled meanwhile."""
    with exclusively():
        if not Submission.objects.filter(held(submission)).update(
            status=status, worker=None, **fields
        ):
            return
        phase = Phase.objects.get(versions=submission.version_id)
        # This judging replaces earlier ones of the same upload, and inherits the team's choice.
        same = Q(team=submission.team_id, created=submission.created, sha256=submission.sha256)
        earlier = Submission.objects.filter(same, version__phase=phase, pk__lt=submission.pk)
        if submission.origin_id and status == Status.JUDGED:
            is_chosen = earlier.filter(is_chosen=True).exists()
            Submission.objects.filter(pk=submission.pk).update(is_chosen=is_chosen)
            earlier.update(is_replaced=True, is_chosen=False)
        standings.update(phase, submission.team_id)


def retry(submission: Submission, fault: str) -> None:
    """Queue a submission again after a fault of the judge, or give up after several."""
    if (faults := submission.faults + 1) >= MAX_FAULTS:
        finish(submission, Status.JUDGE_FAILED, message=_JUDGE_FAILED, fault=fault, faults=faults)
        return
    later = timezone.now() + dt.timedelta(seconds=_RETRY_SECONDS * faults)
    Submission.objects.filter(held(submission)).update(
        status=Status.QUEUED, worker=None, fault=fault, faults=faults, retry_at=later
    )


def release(worker: int, *, has_died: bool) -> None:
    """Forget a worker, and queue its submissions again. They keep their finished episodes."""
    with exclusively():
        ours = Submission.objects.filter(worker=worker, status=Status.RUNNING)
        fatal = {"message": _JUDGE_FAILED, "fault": "its workers kept dying", "worker": None}
        ours.filter(deaths__gte=MAX_DEATHS).update(status=Status.JUDGE_FAILED, **fatal)
        ours.update(status=Status.QUEUED, worker=None, deaths=F("deaths") + int(has_died))
        Worker.objects.filter(pk=worker).delete()
    Path(lock_of(worker).lock_file).unlink(missing_ok=True)


def release_dead_workers() -> None:
    """Do as `release` does for each worker that has died."""
    for worker in Worker.objects.values_list("id", flat=True):
        # A page that looks at the lock holds it for a moment, which only delays this.
        if not is_alive(worker):
            release(worker, has_died=True)
