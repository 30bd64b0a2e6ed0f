"""Makes a contest's folder, and sets Django up for one. A process serves a single contest."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from tiltyard.core.errors import InputError, JudgeError, needing_extra
from tiltyard.core.seeds import secret_seed
from tiltyard.core.writing import locked
from tiltyard.server import config as names
from tiltyard.server import settings as defaults
from tiltyard.server.config import Contest, Secrets

with needing_extra("server"):
    import django
    import psycopg
    from django.conf import settings
    from django.core.management import call_command
    from django.db import DatabaseError, connections
    from django.db.migrations.executor import MigrationExecutor

    from tiltyard.server.tracks import copy_track, find_track

DATABASE_VARIABLE = "TILTYARD_DATABASE_URL"
COPY = "copy"
"""The name of the SQLite database into which a backup is made, or from which it is restored."""
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")

_CONFIG = """\
name = {name}
description = "rules.md"
join = "invitation"      # With "open", anyone can sign up.
team_size = 4            # The largest number of members in a team.
upload_mb = 500          # The largest upload.

[[phases]]
name = "development"
track = "{track}"
# closes = 2027-04-01T00:00:00Z
scored_per_day = 5       # How many scores a team can get each day.
attempts_per_day = 20    # How many uploads, including broken ones.
rank = "best"            # Rank each team's "best", "last" or "chosen" submission.
mode = "score"           # With "ladder", the teams play each other.

# Once the first phase has closed, a final can judge each team's chosen submission on new seeds.
# To hold one, uncomment these lines.
# [[phases]]
# name = "final"
# track = "{track}"
# from = "development"
"""
_RULES = """\
Write a policy that scores as high as it can. Download the starter kit, change `policy.py`, and
upload it.

Each upload first plays a trial on a few public tasks, so that you can see what goes wrong. It is
then scored on hidden tasks.
"""


def current() -> Contest:
    """Return the contest of this process."""
    assert isinstance(settings.CONTEST, Contest)
    return settings.CONTEST


@contextmanager
def new_folder(folder: Path, *, is_private: bool = True) -> Iterator[None]:
    """Make a folder, by default for its owner alone. An error in the block undoes this."""
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Choose a new folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_private:
            folder.chmod(0o700)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}") from None
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if existed:
            folder.mkdir(exist_ok=True)
        raise


def write_contest(folder: Path, track: str, name: str | None) -> None:
    """Write the files of a new contest, with one phase that is open now."""
    table, loaded = find_track(track, Path())
    copied = copy_track(table, loaded, folder / "tracks", "hidden.toml").relative_to(folder)
    title = msgspec.json.encode(name or loaded.name).decode()
    text = _CONFIG.format(name=title, track=copied.as_posix())
    (folder / names.CONFIG_FILE).write_text(text, encoding="utf-8")
    (folder / "rules.md").write_text(_RULES, encoding="utf-8")
    (folder / names.SECRETS_FILE).touch(0o600)
    drawn = Secrets(secrets.token_urlsafe(48), hex(secret_seed()))
    (folder / names.SECRETS_FILE).write_bytes(msgspec.json.encode(drawn))


def start(folder: Path, *, host: str = LOOPBACK[0], copy: Path | None = None) -> Contest:
    """Set Django up, and bring the database up to date.

    Args:
        folder: The contest's folder.
        host: The address on which the site is to listen.
        copy: The file of the database `COPY`.
    """
    contest = Contest.read(folder)
    databases = {"default": _database(contest.folder), **({COPY: _sqlite(copy)} if copy else {})}
    fixed = {name: value for name, value in vars(defaults).items() if name.isupper()}
    own = {"CONTEST": contest, "SECRET_KEY": contest.secrets.key, "DATABASES": databases}
    settings.configure(**fixed | own | _addresses(contest.config.url, host))
    django.setup()
    with locked(contest.folder, ".start.lock", wait=True):
        for name in (names.UPLOADS, names.RUNS, names.VERSIONS, names.WORKERS):
            (contest.folder / name).mkdir(exist_ok=True)
        for alias in databases:
            _migrate(alias)
    return contest


def _migrate(alias: str) -> None:
    try:
        executor = MigrationExecutor(connections[alias])
        known = executor.loader.graph
        if set(executor.loader.applied_migrations) - set(known.nodes):
            raise InputError("this database is from a newer version of Tiltyard. Upgrade Tiltyard")
        if executor.migration_plan(known.leaf_nodes()):
            call_command("migrate", database=alias, verbosity=0)
    except DatabaseError as error:
        advice = f". Check {DATABASE_VARIABLE}" * (connections[alias].vendor != "sqlite")
        raise JudgeError(f"cannot use the database: {str(error).strip()}{advice}") from None


def _sqlite(path: Path) -> dict[str, Any]:
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    options = {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": pragmas}
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": options,
        "CONN_MAX_AGE": None,
    }


def _database(folder: Path) -> dict[str, Any]:
    if not (url := os.environ.get(DATABASE_VARIABLE)):
        return _sqlite(folder / names.DATABASE_FILE)
    try:
        options = psycopg.conninfo.conninfo_to_dict(url)
        name = options.pop("dbname")
    except (psycopg.Error, KeyError):  # Its text would show the password.
        raise InputError(
            f"{DATABASE_VARIABLE} is not a database URL. "
            "Write it as postgresql://USER:PASSWORD@HOST/DATABASE"
        ) from None
    lasting = {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
    options = {"connect_timeout": 10} | options
    return {"ENGINE": "django.db.backends.postgresql", "NAME": name, "OPTIONS": options, **lasting}


def _addresses(url: str | None, host: str) -> dict[str, Any]:
    """Return which names the site answers to and, behind a proxy, how it learns of HTTPS."""
    if not url:
        return {"ALLOWED_HOSTS": list(LOOPBACK) if host in (*LOOPBACK, "::1") else ["*"]}
    address = urlsplit(url)
    is_secure = address.scheme == "https"
    return {
        "ALLOWED_HOSTS": [address.hostname, *LOOPBACK],
        "CSRF_TRUSTED_ORIGINS": [f"{address.scheme}://{address.netloc}"],
        "CSRF_COOKIE_SECURE": is_secure,
        "SESSION_COOKIE_SECURE": is_secure,
        "SECURE_PROXY_SSL_HEADER": ("HTTP_X_FORWARDED_PROTO", "https") if is_secure else None,
        "ALLAUTH_TRUSTED_PROXY_COUNT": int(is_secure),
    }
