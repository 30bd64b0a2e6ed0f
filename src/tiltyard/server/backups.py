"""A backup is a zip of a contest's files and of its database, which it holds in SQLite's form."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.models import Model

from tiltyard.server import config as names
from tiltyard.server.config import Contest
from tiltyard.server.models import PENDING, Ladder, Status, Submission, Worker
from tiltyard.server.phases import require_empty_database
from tiltyard.server.startup import COPY

_ROWS_AT_ONCE = 2000


def write_backup(contest: Contest, copy: Path, target: Path) -> None:
    """Write a backup while the server may run. `copy` is the file of the database `COPY`.

    The database is read at one moment. The uploads and finished runs that it then lists never
    change, so they can be copied afterwards.
    """
    with transaction.atomic():
        if connections["default"].vendor == "postgresql":
            connections["default"].cursor().execute(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
        _copy_rows("default", COPY)
    listed = Submission.objects.using(COPY)
    listed.filter(status=Status.RUNNING).update(status=Status.QUEUED, worker=None)
    Worker.objects.using(COPY).all().delete()
    finished = [each.folder for each in listed.exclude(status__in=(*PENDING, Status.CANCELLED))]
    finished += (each.folder for each in Ladder.objects.using(COPY))
    uploads = [
        contest.folder / names.UPLOADS / each
        for each in set(listed.values_list("sha256", flat=True))
    ]
    connections[COPY].close()
    listed_above = (names.UPLOADS, names.RUNS, names.WORKERS)
    others = (
        path
        for path in contest.folder.iterdir()
        if path.name not in listed_above and not path.name.startswith(names.DATABASE_FILE)
    )
    with zipfile.ZipFile(
        target, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.write(copy, names.DATABASE_FILE)
        for path in uploads:
            archive.write(path, path.relative_to(contest.folder), zipfile.ZIP_STORED)
        for path in (file for each in (*others, *finished) for file in _files(each)):
            with suppress(FileNotFoundError):  # A ladder replaces its records as it goes.
                archive.write(path, path.relative_to(contest.folder))


def restore_database() -> None:
    """Copy the database `COPY` into the contest's own, which must be empty."""
    require_empty_database()
    _copy_rows(COPY, "default")


def _models() -> list[type[Model]]:
    return [User, *apps.get_app_config("server").get_models(include_auto_created=True)]


def _copy_rows(source: str, target: str) -> None:
    connection = connections[target]
    with transaction.atomic(target):  # Foreign keys are checked only at its end.
        for model in _models():
            rows = model._base_manager.using(source).iterator(_ROWS_AT_ONCE)
            while chunk := list(islice(rows, _ROWS_AT_ONCE)):
                model._base_manager.using(target).bulk_create(chunk)
        for statement in connection.ops.sequence_reset_sql(no_style(), _models()):
            connection.cursor().execute(statement)


def _files(path: Path) -> Iterator[Path]:
    for each in sorted(path.rglob("*")) if path.is_dir() else [path]:
        # A worker's link to the upload lies beside the runs until just after the verdict.
        is_temporary = each.name.endswith(".lock") or each.parent.parent.name == names.RUNS
        if not is_temporary and each.is_file():
            yield each
