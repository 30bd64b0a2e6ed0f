"""The database. It indexes the run folders, and holds no score that they do not."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from django.contrib.auth.models import User
from django.db import models, transaction
from django.utils import timezone

from tiltyard.results.grading import Grading
from tiltyard.results.matches import MatchResult
from tiltyard.server.config import RUNS, UPLOADS, VERSIONS
from tiltyard.server.startup import current


class Installation(models.Model):
    """The one row that every change locks. It also ties the database to its folder's secrets."""

    key_hash = models.CharField(max_length=64)


@contextmanager
def exclusively() -> Iterator[None]:
    """Run a transaction under a global lock, so that its checks still hold when it writes."""
    with transaction.atomic():
        Installation.objects.select_for_update().first()
        yield


class Phase(models.Model):
    """A phase of `contest.toml`, and what has happened to it.

    Attributes:
        source: The phase whose submissions this one judges again.
        closed_at: When the organiser ended it, whatever `closes` says.
        is_seeded: The submissions of its source have been queued.
        grading: As JSON. `scheme` reads it.
    """

    name = models.CharField(max_length=60, unique=True)
    position = models.IntegerField()
    opens = models.DateTimeField(null=True)
    closes = models.DateTimeField(null=True)
    scored_per_day = models.IntegerField()
    attempts_per_day = models.IntegerField()
    rank = models.CharField(max_length=10)
    mode = models.CharField(max_length=10, default="score")
    matches_per_day = models.IntegerField(default=2000)
    matches_per_submission = models.IntegerField(default=100)
    final_matches = models.IntegerField(default=60)
    grading = models.TextField(default="{}")
    source = models.ForeignKey("self", models.SET_NULL, null=True, related_name="finals")
    version = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    closed_at = models.DateTimeField(null=True)
    frozen_at = models.DateTimeField(null=True)
    is_seeded = models.BooleanField(default=False)

    class Meta:
        ordering = ("position",)

    @property
    def ends(self) -> dt.datetime | None:
        """When it closes, or has closed."""
        return min(filter(None, (self.closes, self.closed_at)), default=None)

    @property
    def is_closed(self) -> bool:
        """Whether its end has passed."""
        return bool(self.ends and self.ends <= timezone.now())

    @property
    def has_begun(self) -> bool:
        """Whether it has a board."""
        return self.is_seeded if self.source_id else not self.opens or self.opens <= timezone.now()

    @property
    def takes_uploads(self) -> bool:
        """Whether teams may submit to it now."""
        return not self.source_id and self.has_begun and not self.is_closed

    @property
    def first(self) -> "Phase":
        """The phase that took its uploads: itself, unless it is a final."""
        return self.source.first if self.source else self

    @property
    def is_ladder(self) -> bool:
        """Whether its teams play each other."""
        return self.mode == "ladder"

    @property
    def scheme(self) -> Grading:
        """How it is graded, and how late an upload may be."""
        return msgspec.json.decode(self.grading, type=Grading)

    @property
    def offers_choice(self) -> bool:
        """Whether it matters which submission a team chooses."""
        return self.rank == "chosen" or self.finals.exists()


class Version(models.Model):
    """A phase's rules at one time. Its tracks are copies, which no later edit reaches.

    Attributes:
        fingerprint: A hash of the organiser's files from which the copies were made.
        track: With `trial_track`, the path of a copy within the contest's folder.
        change: How it differs from the version before, for participants.
    """

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    seal = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64)
    track = models.TextField()
    trial_track = models.TextField(blank=True)
    change = models.TextField(blank=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("number",)

    @property
    def starter_kit(self) -> Path:
        """The zip that participants download."""
        return current().folder / VERSIONS / self.fingerprint / "starter-kit.zip"


class Team(models.Model):
    """A team is never deleted, so that it never vanishes from a board.

    Attributes:
        key: Its name, as it is compared with others.
        code: The secret of the link by which people join it.
        disqualified: The reason, if it is.
        served_at: When a worker last took one of its submissions.
    """

    name = models.CharField(max_length=60)
    key = models.TextField(unique=True)
    code = models.CharField(max_length=64, unique=True)
    disqualified = models.TextField(blank=True)
    served_at = models.DateTimeField(null=True)


class Member(models.Model):
    """A user is in one team at most."""

    user = models.OneToOneField(User, models.CASCADE, related_name="member")
    team = models.ForeignKey(Team, models.CASCADE, related_name="members")


class Token(models.Model):
    """Lets a script act for a team. Only its hash is stored."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="tokens")
    user = models.ForeignKey(User, models.CASCADE, null=True)
    label = models.CharField(max_length=60)
    sha256 = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(default=timezone.now)


class Link(models.Model):
    """A link that works once: to set a user's password or, without a user, to sign up."""

    sha256 = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, null=True)
    expires = models.DateTimeField()


class Worker(models.Model):
    """A `contest work` process. It is alive for as long as it holds its lock file."""

    name = models.CharField(max_length=200)
    slots = models.IntegerField()
    sandbox = models.CharField(max_length=20)
    started = models.DateTimeField(default=timezone.now)


class Status(models.TextChoices):
    """The status of a submission."""

    QUEUED = "queued"
    RUNNING = "running"
    JUDGED = "judged"
    BROKEN = "broken"
    CANCELLED = "cancelled"
    JUDGE_FAILED = "judge_failed"


PENDING = (Status.QUEUED, Status.RUNNING)


class Submission(models.Model):
    """One judging of an upload. Judging it again adds a row, so a finished run never changes.

    Attributes:
        created: The time of the upload, also in one that judges it again.
        origin: The submission that this one judges again. If set, it spends no quota.
        charged: The team's members at the time, whose quota it spends wherever they go.
        key: The `Idempotency-Key` of its request.
        message: For the team. Unlike `fault`, it never mentions a hidden task.
        faults: How often the judge has failed on it. It is not tried again before `retry_at`.
        deaths: How many workers have died while they had it.
        is_replaced: A later judging of the same upload counts in its place.
        is_late: It came after the phase had closed, and so counts only for a grade.
        entrant: On a ladder, the name under which its files play. `entrant_json` is their record.
    """

    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions")
    version = models.ForeignKey(Version, models.PROTECT, related_name="submissions")
    sha256 = models.CharField(max_length=64)
    file_name = models.CharField(max_length=200)
    created = models.DateTimeField(default=timezone.now, db_index=True)
    origin = models.ForeignKey("self", models.PROTECT, null=True, related_name="repeats")
    charged = models.ManyToManyField(User)
    key = models.CharField(max_length=200, null=True)
    status = models.CharField(max_length=20, default=Status.QUEUED.value, db_index=True)
    worker = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="submissions")
    progress = models.CharField(max_length=100, blank=True)
    score = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    verified = models.BooleanField(default=False)
    message = models.TextField(blank=True)
    fault = models.TextField(blank=True)
    faults = models.IntegerField(default=0)
    deaths = models.IntegerField(default=0)
    retry_at = models.DateTimeField(null=True)
    is_chosen = models.BooleanField(default=False)
    is_replaced = models.BooleanField(default=False)
    is_late = models.BooleanField(default=False)
    entrant = models.TextField(blank=True, default="")
    entrant_json = models.TextField(blank=True, default="")
    disqualified = models.TextField(blank=True)

    class Meta:
        ordering = ("-id",)
        constraints = (models.UniqueConstraint(fields=("team", "key"), name="one_for_each_key"),)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The score's 95% interval."""
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def is_pending(self) -> bool:
        """Whether its verdict is still to come."""
        return self.status in PENDING

    @property
    def upload(self) -> Path:
        """The file as it was sent."""
        return current().folder / UPLOADS / self.sha256

    @property
    def folder(self) -> Path:
        """Holds the ordinary runs `trial` and `scored`."""
        return current().folder / RUNS / str(self.pk)


class Standing(models.Model):
    """A team's row on a board. `shown` is what participants see, and stays as it is in a freeze."""

    phase = models.ForeignKey(Phase, models.CASCADE)
    team = models.ForeignKey(Team, models.CASCADE)
    ranked = models.ForeignKey(Submission, models.PROTECT, null=True, related_name="+")
    shown = models.ForeignKey(Submission, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("phase", "team"), name="one_for_each_team"),)


class Ladder(models.Model):
    """One sequence of a phase's matches. Only the phase's latest counts.

    Attributes:
        is_final: It began when the phase had closed, and gives the final ranks once `is_complete`.
        note: Why no match is being played, for everyone. `fault` is for the organiser.
    """

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="ladders")
    seal = models.CharField(max_length=64)
    is_final = models.BooleanField()
    is_complete = models.BooleanField(default=False)
    note = models.TextField(blank=True)
    fault = models.TextField(blank=True)

    class Meta:
        ordering = ("id",)

    @property
    def folder(self) -> Path:
        """Holds its matches, as an ordinary tournament."""
        return current().folder / RUNS / f"ladder-{self.pk}"


class Match(models.Model):
    """A ladder's match. Their ids give the order of play."""

    ladder = models.ForeignKey(Ladder, models.CASCADE, related_name="matches")
    result_json = models.TextField()
    steps = models.IntegerField()
    created = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ("id",)

    @property
    def result(self) -> MatchResult:
        """What its replay gave."""
        return msgspec.json.decode(self.result_json, type=MatchResult)


class Rating(models.Model):
    """An entrant's rating after one of its matches."""

    match = models.ForeignKey(Match, models.CASCADE)
    entrant = models.TextField(db_index=True)
    rating = models.FloatField()
    low = models.FloatField()
    high = models.FloatField()

    class Meta:
        ordering = ("id",)


class Student(models.Model):
    """A row of a course's roster, with the keys by which its gradebook knows the student.

    Attributes:
        system: `canvas`, `moodle` or `gradescope`.
    """

    user = models.OneToOneField(User, models.CASCADE, related_name="student")
    system = models.CharField(max_length=20)
    name = models.TextField()
    first_name = models.TextField()
    last_name = models.TextField()
    email = models.TextField()
    login = models.TextField()
    number = models.TextField()
    canvas_id = models.TextField()
    section = models.TextField()

    class Meta:
        ordering = ("id",)


class Extension(models.Model):
    """One student's own deadline in a phase."""

    student = models.ForeignKey(Student, models.CASCADE)
    phase = models.ForeignKey(Phase, models.CASCADE)
    until = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("student", "phase"), name="one_deadline"),)


class Announcement(models.Model):
    """Markdown from the organiser to everyone."""

    text = models.TextField()
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("-id",)


class Action(models.Model):
    """The record of something that an organiser did."""

    actor = models.CharField(max_length=150)
    text = models.TextField()
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("-id",)
