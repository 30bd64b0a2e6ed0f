"""What the commands do. Each sets Django up first, and only then imports what uses the models."""

import datetime as dt
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tiltyard.api.copying import find_copies
from tiltyard.api.grading import baseline_scores
from tiltyard.api.request import Request
from tiltyard.core.archives import FileTree
from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import blaming
from tiltyard.core.writing import writing
from tiltyard.results import Archive, Copies
from tiltyard.results.grading import Grading
from tiltyard.results.tables import to_csv
from tiltyard.server import gradebooks
from tiltyard.server.config import (
    CONFIG_FILE,
    DATABASE_FILE,
    QUALIFYING,
    RUNS,
    SECRETS_FILE,
    Contest,
)
from tiltyard.server.startup import new_folder, start, write_contest

ORGANISER, ACTOR = "organiser", "the command line"
MAX_BACKUP_FILES = 100_000_000
_DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def _open(folder: Path, *, host: str = "127.0.0.1", copy: Path | None = None) -> Contest:
    contest = start(folder, host=host, copy=copy)
    from tiltyard.server.phases import require_own_database

    require_own_database(contest)
    return contest


def init(folder: Path, track: str, name: str | None) -> str:
    """Make a contest, and return the link by which its organiser sets a password."""
    with new_folder(folder := folder.expanduser().absolute()):
        write_contest(folder, track, name)
        contest = start(folder)
        from django.contrib.auth.models import User
        from django.db import transaction

        from tiltyard.server import phases, teams
        from tiltyard.server.models import Installation

        with transaction.atomic():
            phases.require_empty_database()
            Installation.objects.create(key_hash=phases.key_hash(contest))
            phases.apply_config(contest)
            return _DEFAULT_ADDRESS + teams.new_link(
                User.objects.create_user(ORGANISER, is_staff=True)
            )


def serve(
    folder: Path, host: str, port: int, workers: int, announce: Callable[[str], None]
) -> None:
    """Run the site and its workers until the process is stopped."""
    contest = _open(folder, host=host)
    from tiltyard.server import serving

    serving.serve(contest, host, port, workers, announce)


def work(folder: Path, workers: int | None, ray: str | None, stop: threading.Event) -> None:
    """Judge the queue's submissions until `stop` is set."""
    contest = _open(folder)
    from tiltyard.server import worker

    worker.work(contest, workers, ray, stop)


def add_team(folder: Path, name: str) -> str:
    """Make a team without members, and return its token."""
    _open(folder)
    from tiltyard.server import teams
    from tiltyard.server.models import Action, exclusively

    with exclusively():
        team = teams.create(name, None)
        Action.objects.create(actor=ACTOR, text=f"added the team {team.name}")
        return teams.new_token(team, None, "from add-team")


def reset(folder: Path, name: str) -> str:
    """Return a link by which a user sets a new password."""
    contest = _open(folder)
    from django.contrib.auth.models import User

    from tiltyard.server import teams
    from tiltyard.server.models import Action

    if not (user := User.objects.filter(username__iexact=name).first()):
        raise InputError(unknown("user", name, User.objects.values_list("username", flat=True)))
    Action.objects.create(actor=ACTOR, text=f"made a link to reset the password of {user.username}")
    return _link(contest, teams.new_link(user))


def _link(contest: Contest, path: str) -> str:
    return (contest.config.url or _DEFAULT_ADDRESS).rstrip("/") + path


def close(folder: Path, name: str | None) -> str:
    """End a phase now, and return its name."""
    _open(folder)
    from tiltyard.server import deadlines, phases

    phase = phases.find_phase(name, deadlines.takes_uploads, "no phase accepts uploads")
    phases.close(phase, ACTOR)
    return phase.name


def archive(folder: Path, target: Path, name: str | None, **how: Any) -> Archive:
    """Write the archive of a phase: by default, of the last that has closed."""
    contest, target = _open(folder), target.expanduser().absolute()
    if target.resolve().is_relative_to(contest.folder):
        raise InputError(
            f"{target} is inside the contest's folder, which must stay private. "
            "Choose an --output-dir outside it"
        )
    from tiltyard.server import archiving, phases
    from tiltyard.server.models import Phase

    listed = list(Phase.objects.all())
    default = next((each for each in reversed(listed) if each.is_closed), listed[0])
    archiving.require_settled(phase := phases.named_phase(name or default.name))
    with new_folder(target, is_private=False):
        return archiving.write_archive(contest, phase, target, ACTOR, **how)


def roster(folder: Path, file: Path) -> tuple[bytes, str]:
    """Enrol a roster's students. Return a table of their password links, and a summary."""
    contest, listed = _open(folder), gradebooks.read_roster(file.expanduser())
    from tiltyard.server import course, teams
    from tiltyard.server.models import Student

    with blaming(file):
        links = course.enrol(listed, ACTOR)
    rows = [
        {
            "name": who.name,
            "email": who.email,
            "user": who.user.username,
            "link": _link(contest, path),
        }
        for who, path in links
    ]
    summary = f"Read {len(listed):,} students in {listed[0][0].system.title()}'s format."
    if others := Student.objects.count() - len(listed):
        summary += f" {others:,} from earlier rosters stay enrolled."
    summary += (
        f" Made {len(rows):,} password links. Each works once, within {teams.LINK_DAYS} days."
    )
    return to_csv(rows) if rows else b"", summary


def extend(folder: Path, who: str, until: str, name: str | None) -> str:
    """Give a student a deadline of their own, and say so."""
    try:
        time = dt.datetime.fromisoformat(until.strip().upper())
    except ValueError:
        time = dt.datetime.min
    if not time.tzinfo or not 2000 < time.year < 9000:
        raise InputError(
            f"--until is {show(until)}. Give a time and its zone, such as 2027-04-05T23:59+02:00"
        )
    _open(folder)
    from tiltyard.server import course, phases

    phase = phases.find_phase(name, lambda each: each.closes, "no phase has a deadline")
    student = course.extend(phase, who, time, ACTOR)
    return f"{student.name} may upload to {phase.name} without a penalty until {time.isoformat()}."


def grades(
    folder: Path,
    file: Path,
    name: str | None,
    *,
    system: str | None,
    column: str | None,
    overwrite: bool,
) -> list[gradebooks.Grade]:
    """Write every student's grade, by the grading that `contest.toml` gives now."""
    if system is not None and (system := system.lower()) not in gradebooks.SYSTEMS:
        raise InputError(unknown("format", system, gradebooks.SYSTEMS))
    contest = _open(folder)
    from tiltyard.server import course, phases, standings

    schemes = {each.name: each.grading for each in contest.config.phases}
    graded = [each for each, scheme in schemes.items() if scheme != Grading()]
    if not name and graded[1:]:
        raise InputError(
            f"several phases are graded. Pass --phase with one of: {', '.join(graded)}"
        )
    phase = phases.named_phase(name or [*graded, standings.phase_of_board(None).name][0])
    if (scheme := schemes.get(phase.name, Grading())) != phase.scheme:
        text = "the site still shows the earlier grading. Restart the server to update it"
        warnings.warn(text, stacklevel=1)
    with writing(file.expanduser(), overwrite=overwrite) as unfinished:
        assert phase.version
        keywords = {"track": contest.folder / phase.version.track}
        scores = baseline_scores(
            scheme, keywords, contest.folder / RUNS / f"baselines-{phase.name}"
        )
        if not (found := course.grades(phase, scheme, scores)):
            raise InputError("the contest has no students. Add them with `tiltyard contest roster`")
        system, title = system or found[-1].person.system, column or contest.config.name
        unfinished.write_bytes(gradebooks.grades_csv(found, system, title, scheme.most_points))
    return found


def copies(folder: Path, target: Path, name: str | None, **how: Any) -> Copies:
    """Compare the submissions that rank in a phase: by default, in the latest that has begun."""
    contest = _open(folder)
    from tiltyard.server import phases, standings
    from tiltyard.server.models import Standing

    phase = phases.named_phase(name or standings.phase_of_board(None).name)
    assert phase.version
    ranked = Standing.objects.filter(phase=phase).select_related("team", "ranked")
    runs = {each.team.name: each.ranked.folder / "scored" for each in ranked if each.ranked}
    overrides = QUALIFYING if phase.is_ladder else {}
    keywords = contest.judging(phase.version.track) | overrides | how | {"output_dir": target}
    return find_copies(runs, Request.of(keywords))


def backup(folder: Path, file: Path) -> None:
    """Write a backup. The server may be running."""
    if file.expanduser().resolve().is_relative_to(folder.expanduser().resolve()):
        raise InputError(f"{file} is inside the contest's folder. Write the backup outside it")
    with tempfile.TemporaryDirectory() as scratch:
        contest = _open(folder, copy=(copy := Path(scratch, DATABASE_FILE)))
        from tiltyard.server import backups

        with writing(file.expanduser(), overwrite=True) as unfinished:
            unfinished.touch(0o600)  # It holds the secrets.
            backups.write_backup(contest, copy, unfinished)


def restore(file: Path, folder: Path) -> None:
    """Make a contest from a backup, in the database that `TILTYARD_DATABASE_URL` selects."""
    folder = folder.expanduser().absolute()
    with (
        FileTree(file.expanduser(), max_files=MAX_BACKUP_FILES) as tree,
        new_folder(folder),
        tempfile.TemporaryDirectory() as scratch,
    ):
        if not all(name in tree for name in (CONFIG_FILE, SECRETS_FILE, DATABASE_FILE)):
            raise InputError(f"{file} is not a backup. Give a file from `tiltyard contest backup`")
        for name in tree:
            path = (Path(scratch) if name == DATABASE_FILE else folder) / name
            if name != DATABASE_FILE and not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{file} is not a backup: its entry {name!r} leads outside it")
            path.parent.mkdir(parents=True, exist_ok=True)
            with tree.open(name) as stored, path.open("wb") as copy:
                shutil.copyfileobj(stored, copy)
        start(folder, copy=Path(scratch, DATABASE_FILE))
        from tiltyard.server import backups

        backups.restore_database()
