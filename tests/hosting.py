"""A real contest server on loopback, and the people who use it."""

import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
import zipfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import requests

import tiltyard
from extras import require
from forking import fork_command
from quick import verify

TRACK = """
world = "gymnasium"
forfeit = 0
[tasks]
count = 3
[options]
id = "CartPole-v1"
"""
PASSWORD = "a long and rare password"
PUSH, LEAN = "return 0", "return int(observation[2] > 0)"
"""The bodies of `act` in a poor policy, and in a better one."""


def package(act=PUSH, top=""):
    source = f"""import os, time
{top}
class Policy:
    def __init__(self, observation_space, action_space): ...
    def reset(self, seed, seat): self.seed = seed
    def act(self, observation):
        {act}
"""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("policy.py"), source)
    return packed.getvalue()


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()
    page.wait_for_load_state()
    assert page.locator("img[src=x]").count() == 0


def set_password(page, button):
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    press(page, button)


def upload(page, path, status):
    press(page, "Submissions")
    page.set_input_files("input[type=file]", path)
    press(page, "Upload")
    page.locator("#status").get_by_text(status).wait_for(timeout=200_000)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def postgres_cluster():
    """Run PostgreSQL, and give a function that makes an empty database, or a copy of one."""
    import psycopg

    initdb = shutil.which("initdb") or max(
        Path("/usr/lib").glob("postgresql/*/bin/initdb"), default=""
    )
    if not initdb:
        pytest.skip("needs PostgreSQL")
    owner, port = "postgres" if os.geteuid() == 0 else None, free_port()  # It refuses root.
    with tempfile.TemporaryDirectory() as data:
        if owner:
            shutil.chown(data, owner)
        quiet = {"user": owner, "cwd": data, "check": True, "stdout": subprocess.DEVNULL}
        subprocess.run([initdb, "-D", data, "-Utests", "-Atrust", "-EUTF8", "-N"], **quiet)
        control = [Path(initdb).with_name("pg_ctl"), "-D", data]
        subprocess.run([*control, "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start"], **quiet)

        def new_database(original="template1"):
            address, name = f"postgresql://tests@127.0.0.1:{port}", f"d{uuid.uuid4().hex}"
            with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name} TEMPLATE {original.split('/')[-1]}")
            return f"{address}/{name}"

        try:
            yield new_database
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **quiet)


class Server:
    """A contest's folder, and the processes that serve it."""

    def __init__(self, home, database=""):
        self.home, self.folder, self.port = home, home / "contest", free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {"TILTYARD_DATABASE_URL": database}
        self.processes = []
        home.mkdir(exist_ok=True)

    def command(self, *arguments, status=0):
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            self.processes.append(fork_command(arguments, self.environment, stdout, stderr))
            returncode = self.processes[-1].wait(200)
            stdout.seek(0), stderr.seek(0)
            done = subprocess.CompletedProcess(arguments, returncode, stdout.read(), stderr.read())
        assert done.returncode == status, done.stderr
        assert not status or "Traceback" not in done.stderr
        return done

    def init(self, track=TRACK):
        (self.home / "rules.toml").write_text(track)
        done = self.command("contest", "init", self.folder, "--track", self.home / "rules.toml")
        self.first_link = re.search(r"/password/\S+", done.stdout)[0]
        return self

    def edit(self, old, new, name="contest.toml"):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new, 1))
        return self

    def add_final_phase(self):
        final = '[[phases]]\nname = "final"\ntrack = "tracks/hidden.toml"\nfrom = "development"\n'
        return self.edit("# Once the first", f"{final}# Once the first")

    def spawn(self, *arguments, wrapper=()):
        with (self.home / "log").open("a") as log:
            if wrapper:
                line = [*wrapper, sys.executable, "-m", "tiltyard", *map(str, arguments)]
                options = {"env": self.environment, "stdout": log, "stderr": log}
                self.processes.append(subprocess.Popen(line, start_new_session=True, **options))
            else:
                self.processes.append(fork_command(arguments, self.environment, log, log))
        return self.processes[-1]

    def serve(self, workers=1, wrapper=()):
        arguments = ("serve", self.folder, f"--port={self.port}", f"--workers={workers}")
        self.site = self.spawn(*arguments, wrapper=wrapper)
        until(self._is_up)
        return self

    def work(self):
        return self.spawn("contest", "work", self.folder, "--workers=1")

    def _is_up(self):
        assert self.site.poll() is None, (self.home / "log").read_text()
        try:
            return self.get("/healthz").ok
        except requests.ConnectionError:
            return False

    def stop(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
        for process in self.processes:
            process.wait(60)
        log = self.home / "log"
        assert not log.exists() or "Traceback" not in log.read_text(), log.read_text()
        return self

    def get(self, path, **options):
        return requests.get(self.address + path, timeout=60, **options)

    def board(self, phase=""):
        found = self.get(f"/api/v1/board?phase={phase}").json()["standings"]
        return [(row["rank"], row["name"], row["score"]) for row in found]

    def audit(self, record):
        """Verify a submission's run against the published seal."""
        seal = self.get(f"/api/v1/board?phase={record['phase']}").json()["hash"]
        tracks = self.folder.glob("versions/*/scored/track.toml")
        track = next(each for each in tracks if tiltyard.seal(each) == seal)
        result = verify(self.folder / f"runs/{record['id']}/scored", track=track, track_hash=seal)
        assert (result.verified, result.score) == (True, record["score"])
        return result

    def add_team(self, name):
        return Team(self, self.command("contest", "add-team", self.folder, name).stdout.strip())

    def organiser(self):
        person = Person(self)
        person.post(self.first_link, new_password1=PASSWORD, new_password2=PASSWORD)
        return person

    def participant(self, name, invitation=None):
        """Sign up, and found a team of the same name."""
        person = Person(self)
        if invitation:
            person.get(invitation)
        person.post("/account/sign-up/", username=name, password1=PASSWORD, password2=PASSWORD)
        return person.found(name)


class Team:
    """A script with a team's token."""

    def __init__(self, server, token):
        self.server, self.token = server, token
        self.headers = {"Authorization": f"Bearer {token}"}

    def send(self, content=None, key=None):
        return requests.post(
            f"{self.server.address}/api/v1/submissions",
            files={"package": ("agent.zip", content or package())},
            headers=self.headers | {"Idempotency-Key": key},
            timeout=60,
        )

    def upload(self, content=None, key=None):
        response = self.send(content, key)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def record(self, number):
        return self.server.get(f"/api/v1/submissions/{number}", headers=self.headers).json()

    def records(self):
        return self.server.get("/api/v1/submissions", headers=self.headers).json()["items"]

    def verdict(self, number):
        until(lambda: self.record(number)["status"] not in ("queued", "running"))
        return self.record(number)

    def judged(self, content=None):
        return self.verdict(self.upload(content))


class Person:
    """Someone with cookies. In a team, they also have `script`."""

    def __init__(self, server):
        self.server, self.cookies = server, {"csrftoken": "x" * 32}

    def ask(self, method, path, **options):
        address = path if path.startswith("http") else self.server.address + path
        headers = {"X-CSRFToken": self.cookies["csrftoken"]} | options.pop("headers", {})
        options |= {"cookies": self.cookies, "headers": headers, "allow_redirects": False}
        response = requests.request(method, address, timeout=60, **options)
        self.cookies |= response.cookies.get_dict()
        return response

    def get(self, path):
        return self.ask("GET", path)

    def post(self, path, status=302, **fields):
        response = self.ask("POST", path, data=fields)
        assert response.status_code == status, response.text
        return response

    def found(self, name):
        self.post("/team/create/", name=name)
        return self.make_token()

    def make_token(self):
        page = self.post("/tokens/create/", 200, label="laptop").text
        self.script = Team(self.server, re.search(r"tt_\w+", page)[0])
        return self

    def quota(self):
        left = re.findall(r"<b>(\d+) of \d+</b>", self.get("/submissions/").text)
        return tuple(map(int, left))


@pytest.fixture(scope="session")
def postgres():
    require("server")
    with postgres_cluster() as new_database:
        yield new_database


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def new_database(request):
    require("server")
    return request.getfixturevalue("postgres") if request.param == "postgresql" else str


@pytest.fixture(scope="session")
def new_contest(tmp_path_factory):
    """Give a function that copies a new contest on CartPole, which is quicker than making one."""

    @cache
    def original(new_database):
        return Server(tmp_path_factory.mktemp("original"), new_database()).init()

    def copy(home, new_database):
        source = original(new_database)
        shutil.copytree(source.home, home, dirs_exist_ok=True)
        made = Server(home, new_database(source.environment["TILTYARD_DATABASE_URL"]))
        made.first_link = source.first_link
        return made

    return copy


@pytest.fixture
def server(tmp_path, new_contest, new_database):
    """A contest on CartPole that is not served yet."""
    yield (made := new_contest(tmp_path, new_database))
    made.stop()


@pytest.fixture(scope="module")
def open_server(tmp_path_factory, new_contest, new_database):
    """A contest that a module's tests share, and that anyone may join."""
    made = new_contest(tmp_path_factory.mktemp("contest"), new_database)
    yield made.edit('"invitation" ', '"open" ').edit("upload_mb = 500", "upload_mb = 2")
    made.stop()
