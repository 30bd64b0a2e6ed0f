"""A course: its students' accounts, their extensions, and their grades."""

import datetime as dt
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from django.contrib.auth.models import User
from django.utils import timezone

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.results.grading import Grading, days_late
from tiltyard.results.statistics import format_score
from tiltyard.server import deadlines, standings, teams
from tiltyard.server.gradebooks import KEYS, Grade, Person, keys_of
from tiltyard.server.models import (
    Action,
    Extension,
    Link,
    Phase,
    Status,
    Student,
    Submission,
    Team,
    exclusively,
)


def person_of(student: Student) -> Person:
    """Return what the roster said of a student."""
    return Person(*(getattr(student, name) for name in Person._fields))


def enrol(listed: Sequence[tuple[Person, str]], actor: str) -> list[tuple[Student, str]]:
    """Add or update students, and return a password link for each who needs one.

    A link that still works is left alone, since the student may already have been sent it.
    """
    with exclusively():
        students = Student.objects.select_related("user")
        known = {key: each for each in students for key in keys_of(person_of(each))}
        waiting = set(
            Link.objects.filter(expires__gt=timezone.now()).values_list("user", flat=True)
        )
        links, added = [], 0
        for person, team in listed:
            if len(found := {known[key] for key in keys_of(person) if key in known}) > 1:
                names = " and ".join(sorted(show(each.name) for each in found))
                raise InputError(
                    f"{show(person.name)} matches several enrolled students: {names}. "
                    "Correct the e-mail address or the IDs in that row"
                )
            student = found.pop() if found else Student(user=_new_user(person))
            given = {name: value for name, value in person._asdict().items() if value}
            for name, value in given.items():
                setattr(student, name, value)
            added += not student.pk
            student.save()
            _assign_team(student, team)
            if not student.user.has_usable_password() and student.user_id not in waiting:
                links.append((student, teams.new_link(student.user)))
        Action.objects.create(actor=actor, text=f"added {added:,} students from a roster")
    return links


def _new_user(person: Person) -> User:
    """Never take over an account, since anyone may have signed up under a student's name."""
    wanted = person.login or person.email or person.number or person.canvas_id
    base = re.sub(r"[^\w.@+-]", "_", wanted.lower())[:140]
    names = (f"{base}-{number}" if number > 1 else base for number in count(1))
    free = next(name for name in names if not User.objects.filter(username__iexact=name).exists())
    return User.objects.create_user(free)


def _assign_team(student: Student, name: str) -> None:
    """Put a student into the team that the roster names, unless their team already has uploads."""
    if own := teams.team_of(student.user):
        if not name or teams.key_of(name) == own.key:
            return
        if own.submissions.exists():
            text = f"{student.name} stays in {own.name}, because that team already has uploads"
            warnings.warn(text, stacklevel=1)
            return
        teams.leave(own, student.user)
    teams.join(_team_for(student, name), student.user)


def _team_for(student: Student, name: str) -> Team:
    """A student's own team has a number, since boards and archives show its name."""
    if name:
        return Team.objects.filter(key=teams.key_of(name)).first() or teams.create(name, None)
    names = (f"Student {number}" for number in count(student.pk))
    free = next(each for each in names if not Team.objects.filter(key=teams.key_of(each)).exists())
    return teams.create(free, None)


def extend(phase: Phase, who: str, until: dt.datetime, actor: str) -> Student:
    """Give one student, named by a user name or any key of the roster, a deadline of their own."""
    if not phase.closes or phase.source_id or phase.is_ladder:
        raise InputError(
            f"the phase {phase.name} has no deadline to extend. "
            "Name one that has `closes`, and is neither a final nor a ladder"
        )
    if phase.closed_at and phase.closed_at < until:
        raise InputError(
            f"the phase {phase.name} was closed by the organiser at "
            f"{phase.closed_at:%Y-%m-%d %H:%M} UTC, and cannot be reopened"
        )
    if until < phase.closes:
        raise InputError(
            f"{until.isoformat()} is before the phase's own deadline, {phase.closes.isoformat()}. "
            "Give a later time"
        )
    students = list(Student.objects.select_related("user"))
    found = [
        each
        for each in students
        if who.strip().casefold()
        in (text.casefold() for text in (each.user.username, each.name, *_keys(each)) if text)
    ]
    if not found:
        raise InputError(unknown("student", who, (each.user.username for each in students)))
    if found[1:]:
        names = ", ".join(each.user.username for each in found)
        raise InputError(f"{show(who)} matches several students. Give one user name: {names}")
    if closed := [each.name for each in phase.finals.all() if each.is_closed]:
        warnings.warn(f"the phase {closed[0]} is closed, and judges no more uploads", stacklevel=1)
    with exclusively():
        Extension.objects.update_or_create(student=found[0], phase=phase, defaults={"until": until})
        text = f"extended {phase.name} for {found[0].user.username} until {until.isoformat()}"
        Action.objects.create(actor=actor, text=text)
    return found[0]


def _keys(student: Student) -> Iterator[str]:
    return (getattr(student, name) for name in KEYS)


def grades(phase: Phase, scheme: Grading, baselines: Mapping[str, float]) -> list[Grade]:
    """Grade each student on the uploads that their team made while they were in it."""
    sent = Submission.objects.filter(version__phase=phase.first, origin=None)
    members = defaultdict(list)
    for *upload, user in sent.values_list("team", "created", "sha256", "charged"):
        members[*upload].append(user)
    counted = list(standings.scored(phase).exclude(score=None).select_related("team"))
    latest = Submission.objects.filter(version__phase=phase, is_replaced=False).select_related(
        "team"
    )
    by_user: dict[int, tuple[list[Submission], list[Submission]]] = defaultdict(lambda: ([], []))
    for side, listed in enumerate((counted, latest)):
        for each in listed:
            for user in members[each.team_id, each.created, each.sha256]:
                by_user[user][side].append(each)
    if not phase.has_begun:
        reason = f"The phase {phase.name} has not begun."
        return [Grade(person_of(each), None, reason) for each in Student.objects.all()]
    return [
        _grade(student, phase.first, scheme, baselines, *by_user[student.user_id])
        for student in Student.objects.all()
    ]


def _grade(
    student: Student,
    phase: Phase,
    scheme: Grading,
    baselines: Mapping[str, float],
    counted: list[Submission],
    everything: list[Submission],
) -> Grade:
    """`counted` is in the order of the phase's `rank`, and `everything` has the newest first."""
    own = Extension.objects.filter(student=student, phase=phase)
    deadline = max(filter(None, (phase.ends, *(each.until for each in own))), default=None)
    options, has_pick, grace = [], False, dt.timedelta(days=phase.scheme.late_days)
    for each in counted:
        late = days_late(each.created, deadline)
        is_too_late = deadline and each.created > deadline + grace
        # A team chooses only until the phase closes, so each later upload counts by itself.
        if each.team.disqualified or is_too_late or (has_pick and not each.is_late):
            continue
        has_pick |= not each.is_late
        assert each.score is not None
        penalty = min(late * scheme.late_penalty, 100)
        reason = f"Submission {each.pk} scored {format_score(each.score)}."
        reason += f" It was late by {late} day{'s' * (late > 1)}: {penalty:g}% off." * bool(late)
        options.append((scheme.grade(each.score, baselines, late), -late, reason))
    is_waiting = any(each.is_pending for each in everything)
    judge_has_failed = any(each.status == Status.JUDGE_FAILED for each in everything)
    if options:
        points, _, reason = max(options)
        reason += " Another is waiting to be judged." * is_waiting
        reason += " The judge failed on another, so have it judged again." * judge_has_failed
        return Grade(person_of(student), points, reason)
    last = deadlines.last_chance(phase, own)
    is_settled = last and last <= timezone.now() and not (is_waiting or judge_has_failed)
    zero = 0.0 if is_settled and scheme.most_points is not None else None
    return Grade(person_of(student), zero, _why_no_score(student, everything))


def _why_no_score(student: Student, uploads: list[Submission]) -> str:
    if not uploads:
        team = teams.team_of(student.user)
        if team and team.submissions.exists():
            return f"Nothing was uploaded to this phase while the student was in {team.name}."
        return (
            "Nothing was uploaded." if student.user.last_login else "The student never signed in."
        )
    last = next((each for each in uploads if each.is_pending), uploads[0])
    if reason := last.team.disqualified or last.disqualified:
        return f"Submission {last.pk} is disqualified: {reason}"
    cause = {
        "broken": "could not play",
        "cancelled": "was cancelled",
        "judge_failed": "has no score because the judge failed, so have it judged again",
        "judged": "came too late, or was judged under earlier rules",
    }.get(last.status, "is waiting to be judged")
    return f"Submission {last.pk} {cause}."
