"""Everything about a submission except judging it: quotas, acceptance, and later decisions."""

import datetime as dt
import math
from http import HTTPStatus
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from tiltyard.results.archives import Receipt
from tiltyard.server import deadlines, standings
from tiltyard.server.models import (
    PENDING,
    Action,
    Phase,
    Standing,
    Status,
    Student,
    Submission,
    Team,
    exclusively,
)
from tiltyard.server.refusals import RefusedError, require_text
from tiltyard.server.startup import current
from tiltyard.server.uploads import Upload

MAX_KEY_CHARACTERS = 200


class Quota(NamedTuple):
    """What a team has left today. It resets at midnight UTC."""

    scored: int
    attempts: int
    resets: dt.datetime


def quota(phase: Phase, team: Team) -> Quota:
    """Count the team's uploads, and those that its members made in other teams.

    A pending upload reserves a scored run. An upload on which the judge failed costs nothing.
    """
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    uploads = Submission.objects.filter(version__phase=phase, created__gte=today, origin=None)
    ours = uploads.filter(Q(team=team) | Q(charged__member__team=team))
    statuses = list(dict(ours.values_list("id", "status")).values())
    attempts = sum(each != Status.JUDGE_FAILED for each in statuses)
    scored = sum(each in (*PENDING, Status.JUDGED) for each in statuses)
    left = max(phase.scored_per_day - scored, 0), max(phase.attempts_per_day - attempts, 0)
    return Quota(*left, today + dt.timedelta(days=1))


def open_phases(team: Team | None) -> list[Phase]:
    """Return the phases that are open, and then those that still take a team's late uploads."""
    phases = sorted(Phase.objects.select_related("version"), key=lambda each: each.is_closed)
    return [each for each in phases if deadlines.takes_uploads(each, team)]


def repeated(team: Team, key: str | None) -> Submission | None:
    """Return the submission that an earlier try of a request has made."""
    if key is not None:
        require_text("an Idempotency-Key", key, MAX_KEY_CHARACTERS)
    return team.submissions.filter(key=key).first() if key else None


def admitting_phase(team: Team, name: str | None) -> Phase:
    """Return the phase to which a team may upload now, or raise `RefusedError`."""
    if team.disqualified:
        raise RefusedError(HTTPStatus.FORBIDDEN, f"Your team is disqualified: {team.disqualified}")
    if not (phase := next((each for each in open_phases(team) if name in (None, each.name)), None)):
        message = "That phase is not open for uploads." if name else "No phase is open for uploads."
        raise RefusedError(HTTPStatus.FORBIDDEN, message)
    left = quota(phase, team)
    if not (left.scored and left.attempts):
        spent = (
            f"{phase.scored_per_day} scored runs"
            if left.attempts
            else f"{phase.attempts_per_day} attempts"
        )
        message = (
            f"Your team has used its {spent} for today. They reset at {left.resets:%H:%M} UTC."
        )
        wait = math.ceil((left.resets - timezone.now()).total_seconds())
        raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, message, wait)
    return phase


def accept(team: Team, upload: Upload, key: str | None, phase_name: str | None) -> Submission:
    """Check the quota, store the upload and queue it, all or nothing."""
    with exclusively():
        team.refresh_from_db()
        if earlier := repeated(team, key):
            if earlier.sha256 != upload.sha256:
                message = "That Idempotency-Key was already used with another file. Use a new key."
                raise RefusedError(HTTPStatus.CONFLICT, message)
            return earlier
        now, phase = timezone.now(), admitting_phase(team, phase_name)
        assert phase.version
        upload.keep()
        submission = team.submissions.create(
            version=phase.version,
            sha256=upload.sha256,
            file_name=upload.name,
            key=key or None,
            created=now,
            is_late=bool(phase.ends and now >= phase.ends),
        )
        submission.charged.set(User.objects.filter(member__team=team))
        Standing.objects.get_or_create(phase=phase, team=team)
        return submission


def uploads_to(phase: Phase) -> QuerySet[Submission]:
    """Return what teams have sent to a phase, in the order that gives each its number."""
    return Submission.objects.filter(version__phase=phase, origin=None).order_by("id")


def receipt(submission: Submission) -> dict[str, Any]:
    """Return the contest's signed proof that it received a submission's upload."""
    while submission.origin:
        submission = submission.origin
    phase = submission.version.phase
    number = uploads_to(phase).filter(pk__lte=submission.pk).count()
    team, time = submission.team.name, submission.created
    return current().signer.sign(Receipt(phase.name, number, team, submission.sha256, time))


def cancel(submission: Submission, organiser: str | None) -> None:
    """Stop a pending submission. It has spent an attempt, and no scored run."""
    message = f"{'The organiser' if organiser else 'Your team'} cancelled this submission."
    if submission.origin_id and not organiser:
        refusal = "This upload is being judged again, which only an organiser can cancel."
        raise RefusedError(HTTPStatus.FORBIDDEN, refusal)
    with exclusively():
        pending = Submission.objects.filter(pk=submission.pk, status__in=PENDING)
        if not pending.update(status=Status.CANCELLED, message=message, worker=None):
            raise RefusedError(HTTPStatus.CONFLICT, "This submission has already finished.")
        if organiser:
            Action.objects.create(actor=organiser, text=f"cancelled {_named(submission)}")


def choose(submission: Submission) -> None:
    """Make a submission its team's final one."""
    with exclusively():
        phase, team = Phase.objects.get(versions=submission.version_id), submission.team_id
        if not phase.takes_uploads:
            message = "The phase has closed, so your choice can no longer be changed."
            raise RefusedError(HTTPStatus.FORBIDDEN, message)
        if not standings.candidates(phase, team).filter(pk=submission.pk).exists():
            raise RefusedError(
                HTTPStatus.CONFLICT, "Choose a submission that has a score under the current rules."
            )
        ours = Submission.objects.filter(team=team, version__phase=phase)
        ours.update(is_chosen=Q(pk=submission.pk))
        standings.update(phase, team)


def disqualify(submission: Submission, reason: str, organiser: str) -> None:
    """Take a submission off the board or, without a reason, put it back."""
    with exclusively():
        uploaded = {
            "team": submission.team_id,
            "created": submission.created,
            "sha256": submission.sha256,
        }
        Submission.objects.filter(**uploaded).update(disqualified=reason)
        for phase in Phase.objects.filter(standing__team=submission.team_id):
            standings.update(phase, submission.team_id)
        text = (
            f"disqualified {_named(submission)}: {reason}"
            if reason
            else f"reinstated {_named(submission)}"
        )
        Action.objects.create(actor=organiser, text=text)


def judge_again(submission: Submission, organiser: str) -> Submission:
    """Queue the same upload under the phase's present rules."""
    with exclusively():
        submission.refresh_from_db()
        if submission.is_pending or submission.is_replaced or _is_repeating(submission):
            message = "This submission is still being judged, or has already been judged again."
            raise RefusedError(HTTPStatus.CONFLICT, message)
        if submission.version.phase.ladders.filter(is_final=True).exists():
            message = "The ladder's final has begun, so its submissions cannot be judged again."
            raise RefusedError(HTTPStatus.CONFLICT, message)
        Action.objects.create(actor=organiser, text=f"had {_named(submission)} judged again")
        return _repeat(submission, Phase.objects.get(versions=submission.version_id))


def carry_over(phase: Phase) -> None:
    """Queue each ranked, chosen or pending submission under a phase's new track.

    In a course, any upload with a score can decide a grade.
    """
    ours = Submission.objects.filter(version__phase=phase)
    ranked = Standing.objects.filter(phase=phase).values("ranked")
    kept = Q(status=Status.JUDGED) if Student.objects.exists() else Q(is_chosen=True)
    for submission in list(ours.filter(Q(pk__in=ranked) | kept & Q(is_replaced=False)).reverse()):
        if not _is_repeating(submission):
            _repeat(submission, phase)
    ours.filter(status__in=PENDING).update(version=phase.version, status=Status.QUEUED, worker=None)


def seed_finals() -> None:
    """Queue what each final phase judges: the teams' choices once it begins, and late uploads."""
    for phase in Phase.objects.exclude(source=None):
        if not phase.is_seeded and not waiting_reason(phase):
            _queue_choices(phase)
        # A student may get an extension after the final has begun.
        if phase.is_seeded and not phase.is_closed and _late_uploads_missing(phase).exists():
            with exclusively():
                for late in list(_late_uploads_missing(phase)):
                    _repeat(late, phase)


def _queue_choices(final: Phase) -> None:
    assert final.source
    with exclusively():
        if not Phase.objects.filter(pk=final.pk, is_seeded=False).update(is_seeded=True):
            return
        for standing in Standing.objects.filter(phase=final.source, team__disqualified=""):
            chosen = standings.candidates(final.source, standing.team_id).filter(is_chosen=True)
            if entry := chosen.first() or standing.ranked:
                _repeat(entry, final)
        for late in list(_late_uploads_missing(final)):
            _repeat(late, final)


def _late_uploads_missing(final: Phase) -> QuerySet[Submission]:
    assert final.source
    same_upload = {name: OuterRef(name) for name in ("team", "created", "sha256")}
    entered = Submission.objects.filter(version__phase=final, **same_upload)
    return standings.scored(final.source).filter(~Exists(entered), is_late=True)


def waiting_reason(final: Phase) -> str | None:
    """Return why a final phase cannot begin yet."""
    assert final.source
    if final.is_closed:
        return "It was closed before it began."
    if not final.source.is_closed or deadlines.takes_uploads(final.source):
        return f"It begins once the phase {final.source.name} has closed."
    if final.opens and final.opens > timezone.now():
        return "It has not opened yet."
    if Submission.objects.filter(version__phase=final.source, status__in=PENDING).exists():
        return f"It begins once all submissions of {final.source.name} are judged."
    return None


def _is_repeating(submission: Submission) -> bool:
    return submission.repeats.filter(
        status__in=PENDING, version__phase=submission.version.phase
    ).exists()


def _repeat(submission: Submission, phase: Phase) -> Submission:
    assert phase.version
    kept = ("team", "sha256", "file_name", "created", "disqualified", "is_late")
    Standing.objects.get_or_create(phase=phase, team=submission.team)
    return Submission.objects.create(
        version=phase.version,
        origin=submission,
        **{name: getattr(submission, name) for name in kept},
    )


def _named(submission: Submission) -> str:
    return f"submission {submission.pk} of {submission.team.name}"
