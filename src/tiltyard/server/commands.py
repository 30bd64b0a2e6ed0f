"""What the commands do. Each sets Django up first, and only then imports what uses the models."""

import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from tiltyard.api.replays import writing
from tiltyard.core.archives import FileTree
from tiltyard.core.errors import InputError, unknown
from tiltyard.server.config import CONFIG_FILE, DATABASE_FILE, SECRETS_FILE, Contest
from tiltyard.server.startup import DATABASE_VARIABLE, new_folder, start, write_contest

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
            if Installation.objects.exists():
                raise InputError(
                    f"the database holds a contest. Point {DATABASE_VARIABLE} at an empty one"
                )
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
    return (contest.config.url or _DEFAULT_ADDRESS).rstrip("/") + teams.new_link(user)


def close(folder: Path, name: str | None) -> str:
    """End a phase now, and return its name."""
    _open(folder)
    from tiltyard.server import phases

    phases.close(phase := phases.find_phase(name), ACTOR)
    return phase.name


def backup(folder: Path, file: Path) -> None:
    """Write a backup. The server may be running."""
    if file.expanduser().resolve().is_relative_to(folder.expanduser().resolve()):
        raise InputError(f"{file} lies in the contest's folder. Keep a backup outside it")
    with tempfile.TemporaryDirectory() as scratch:
        contest = _open(folder, copy=(copy := Path(scratch, DATABASE_FILE)))
        from tiltyard.server import backups

        with writing(file.expanduser(), overwrite=True) as unfinished:
            unfinished.touch(0o600)  # It holds the secrets.
            backups.write_backup(contest, copy, unfinished)


def restore(file: Path, folder: Path) -> None:
    """Make a contest from a backup, in the database that the environment selects."""
    folder = folder.expanduser().absolute()
    with (
        FileTree(file.expanduser(), max_files=MAX_BACKUP_FILES) as tree,
        new_folder(folder),
        tempfile.TemporaryDirectory() as scratch,
    ):
        if not all(name in tree for name in (CONFIG_FILE, SECRETS_FILE, DATABASE_FILE)):
            raise InputError(f"{file} is no backup. Give a file from `tiltyard contest backup`")
        for name in tree:
            path = (Path(scratch) if name == DATABASE_FILE else folder) / name
            if name != DATABASE_FILE and not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{file} holds {name!r}, which is no plain path")
            path.parent.mkdir(parents=True, exist_ok=True)
            with tree.open(name) as stored, path.open("wb") as copy:
                shutil.copyfileobj(stored, copy)
        start(folder, copy=Path(scratch, DATABASE_FILE))
        from tiltyard.server import backups

        backups.restore_database()
