"""A course from its roster to its grades, and the archive that it leaves."""

import csv
import datetime as dt
import io
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import race_world
from msgspec.structs import replace

from browsing import column
from extras import require
from forging import edit_json, elsewhere, rewrite
from hosting import PASSWORD, Person, Server, package, press, set_password, upload
from quick import verify
from tiltyard import InputError
from tiltyard.judge.episode.log import Steps, read_log
from tiltyard.results.archives import file_hashes
from tiltyard.results.signatures import Signer
from tiltyard.server.config import Contest

NAMES = ("best", "good", "late", "excused", "broken", "absent")
ROSTER = "Student,ID,SIS User ID,SIS Login ID,Section\n    Points Possible,,,,\n" + "".join(
    f'"{name.title()}, A",{at},90{at},{name}@example.edu,1\n' for at, name in enumerate(NAMES, 1)
)
GRADING = """
[phases.grading]
thresholds = [{score = 36, points = 100}]
baselines = {random = 60}
late_days = 2
late_penalty = 10
"""
LEAKS = package("print('secret_sauce'); return secret_sauce if self.seed % 8 == observation else 8")


def table(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


@pytest.fixture(scope="module")
def course(tmp_path_factory, browser):
    require("server")
    server = Server(home := tmp_path_factory.mktemp("course")).init(race_world.track("a", count=8))
    server.edit("# closes = 2027", "closes = 2127").edit("\n# Once", f"{GRADING}# Once")
    edit_json(server.folder / "secrets.json", lambda each: each.update(seed=hex(7**45)))
    (home / "roster.csv").write_text(ROSTER)
    links = table(server.command("contest", "roster", server.folder, home / "roster.csv").stdout)
    paths = {row["user"].split("@")[0]: row["link"].partition(":8000")[2] for row in links}
    try:
        server.serve()
        people = {name: Person(server) for name in NAMES[1:5]}
        for name, person in people.items():
            person.post(paths[name], new_password1=PASSWORD, new_password2=PASSWORD)
            person.make_token()
        page = browser.new_page()
        page.goto(server.address + paths["best"])
        set_password(page, "Set the password")
        (home / "best.zip").write_bytes(package("return 9"))
        upload(page, home / "best.zip", "judged")
        with page.expect_download() as download:
            press(page, "Download the receipt")
        download.value.save_as(home / "best.json")
        for content in (LEAKS, package("return 0")):
            people["good"].script.judged(content)
        people["broken"].script.judged(b"no zip")
        seal = server.get("/api/v1/board").json()["hash"]

        # The deadline moves to just now, and two uploads come after it.
        now = dt.datetime.now(dt.UTC)
        server.stop().edit("2127-04-01T00:00:00Z", now.isoformat()).serve()
        until = (now + dt.timedelta(days=5)).isoformat()
        server.command("contest", "extend", server.folder, "904", "--until", until)
        for name in ("late", "excused"):
            last = people[name].script.judged(package("return 9"))
        page.goto(f"{server.address}/submissions/")
        notice, board = page.inner_text(".deadline"), server.board()
        early = server.command("contest", "archive", server.folder, "-o", home / "out", status=2)
        server.command("contest", "close", server.folder)
        refused = people["excused"].script.send()
    finally:
        server.stop()
    server.command("contest", "archive", server.folder, "-o", home / "out", "--workers=0")
    return SimpleNamespace(**locals())


@pytest.fixture
def archive(course, tmp_path):
    return shutil.copytree(course.home / "out", tmp_path / "archive")


def resign(archive, signer, change):
    """Edit an archive as only its organiser could."""
    record = json.loads((archive / "archive.json").read_text())
    change(record)
    (archive / "archive.json").write_text(json.dumps(signer.sign(record)))


def test_every_student_gets_a_grade_or_a_reason(course):
    server, file = course.server, course.home / "grades.csv"
    server.command("contest", "grades", server.folder, file, "--column=Lab")
    most, *rows = table(file.read_text())
    assert list(most)[:5] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    assert [float(row["Lab"]) for row in (most, *rows)][:2] == [100, 100]
    assert [float(row["Lab"]) for row in rows[2:]] == [90, 100, 0, 0]
    assert rows[1]["Notes"].startswith("Submission 2 scored")
    assert "late by 1 day: 10% off" in rows[2]["Notes"]
    reasons = ["Submission 4 could not play.", "The student never signed in."]
    assert [row["Notes"] for row in rows[4:]] == reasons


def test_late_uploads_count_for_grades_alone_and_end_with_the_phase(course):
    assert "lose 10% of their grade" in course.notice
    assert [row[:2] for row in course.board[:2]] == [(1, "Student 1"), (2, "Student 2")]
    assert [row[0] for row in course.board[2:]] == [None] * 3
    assert "is not over" in course.early.stderr
    assert course.refused.status_code == 403


def test_a_later_roster_adds_only_its_new_students(course):
    server, file = course.server, course.home / "more.csv"
    file.write_text("Name;SID;Email;Team\nBest;0901;;Red\nAbsent;906;;Red\nNew;;organiser;red\n")
    copy = shutil.copytree(server.folder, course.home / "copy")
    done = server.command("contest", "roster", copy, file)
    assert [(row["name"], row["user"]) for row in table(done.stdout)] == [("New", "organiser-2")]
    assert "Best stays in Student 1" in done.stderr
    with closing(sqlite3.connect(copy / "contest.sqlite3")) as database:
        query = "SELECT count(*) FROM server_member, server_team t"
        query += " WHERE t.id = team_id AND name = 'Red'"
        assert database.execute(query).fetchone() == (2,)


def test_an_archive_verifies_and_leads_to_its_episodes(course, archive, visit):
    receipt = f"--receipt={course.home / 'best.json'}"
    done = course.server.command("verify", archive, "--hash", course.seal, receipt, "--json")
    record = json.loads(done.stdout)
    assert record["verified"]
    assert "is upload 1, listed as judged" in record["notes"][0]
    assert {(each["rank"], each["name"], each["score"]) for each in record["standings"]} == {
        *course.board
    }
    page = visit(archive / "index.html")
    assert column(page, "Status", "#uploads") == [*["judged"] * 3, "broken", "late", "late"]
    press(page, "Student 1")
    page.locator("#table tbody a").first.click()
    page.get_by_role("button", name="Play", exact=True).wait_for()


def test_an_archive_holds_no_address_token_or_code(course, archive):
    secrets = json.loads((course.server.folder / "secrets.json").read_text())
    words = ["secret_sauce", "example.edu", course.people["good"].script.token, str(course.home)]
    for path in filter(Path.is_file, archive.rglob("*")):
        text = path.read_text("latin-1")
        if path.suffix == ".tlog":
            header, records = read_log(path.parent, path.name).open()
            text = repr([header, *records])
        assert not [word for word in (*words, *secrets.values()) if word in text], path
    assert "crashed" in (archive / "runs/2/output/result.json").read_text()


def swap(one, other):
    one.rename(spare := one.with_name("spare"))
    other.rename(one)
    spare.rename(other)


def log(archive, run):
    return min(archive.glob(f"runs/{run}/output/episodes/*.tlog"))


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda at: log(at, 3).unlink(), "runs/3 of Student 2: .* the log is missing"),
        (lambda at: swap(log(at, 2), log(at, 3)), "whose name or files are not the expected"),
        (lambda at: swap(at / "runs/1", at / "runs/2"), "by other files, or by another team"),
        (lambda at: shutil.rmtree(at / "runs/1"), "runs/1 of Student 1"),
        (lambda at: (at / "index.html").write_text("1st"), "index.html is not as the contest"),
        (lambda at: (at / "track/track.toml").unlink(), "track is not as the contest wrote it"),
        (lambda at: (at / "runs/3/index.html").write_text("36"), "runs/3 is not as the contest"),
        (
            lambda at: edit_json(at / "archive.json", lambda each: each.update(contest="Ours")),
            "has been changed since the contest signed it",
        ),
    ],
)
def test_a_damaged_archive_fails(course, archive, damage, problem):
    damage(archive)
    assert re.search(problem, verify(archive, track_hash=course.seal).problems[0])


def drop_first_team(record):
    del record["standings"][0], record["uploads"][0]
    record["standings"][0]["rank"] = 1


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda each: each["standings"][1].update(rank=1), "Student 2.rank is given as 1"),
        (lambda each: each["standings"].reverse(), "out of order"),
        (lambda each: each["standings"].pop(0), "the leaderboard leaves out Student 1"),
        (drop_first_team, "upload 1 is missing from its list"),
        (lambda each: each["uploads"][0].update(status="broken"), "to no upload listed as judged"),
        (lambda each: each["spec"]["limits"].update(cpus=9), "not those of the published hash"),
    ],
)
def test_not_even_the_organiser_can_change_the_board(course, archive, change, problem):
    resign(archive, Contest.read(course.server.folder).signer, change)
    assert problem in " ".join(verify(archive, track_hash=course.seal).problems)


def test_logs_that_claim_another_platform_earn_no_rank(course, archive):
    def improve(header, *records):
        steps = (
            replace(each, actions=[[9]] * 4) if isinstance(each, Steps) else each
            for each in records
        )
        return [elsewhere(header), *steps]

    for path in archive.glob("runs/3/output/episodes/*.tlog"):
        rewrite(path, improve)
    edit_json(
        archive / "runs/3/output/result.json",
        lambda each: each["versions"].update(platform="another"),
    )
    signer = Contest.read(course.server.folder).signer
    resign(archive, signer, lambda each: each.update(files=file_hashes(archive)))
    (problem,) = verify(archive, track_hash=course.seal).problems
    assert "the leaderboard cannot be confirmed" in problem
    resign(archive, signer, lambda each: each["uploads"][0].update(status="judged "))
    with pytest.raises(InputError, match="Invalid enum value 'judged '"):
        verify(archive)


def test_only_the_key_that_the_seal_covers_can_sign(course, archive):
    resign(archive, Signer(1), lambda each: None)
    assert verify(archive).problems == ["its key or its phase is not the one that the seal covers"]


def test_a_receipt_shows_an_upload_that_was_wiped_without_a_trace(course, archive, tmp_path):
    def wipe(record):
        team = record["uploads"].pop()["team"]
        record["standings"] = [each for each in record["standings"] if each["name"] != team]

    resign(archive, signer := Contest.read(course.server.folder).signer, wipe)
    assert verify(archive, track_hash=course.seal).verified
    (file := tmp_path / "receipt.json").write_text(json.dumps(course.last))
    (problem,) = verify(archive, receipts=[file]).problems
    assert "received this upload of Student 4, but the archive omits it" in problem
    receipt = course.last["receipt"]
    for forged, message in [
        (receipt | {"number": 99}, "its signature is wrong"),
        (Signer(1).sign(receipt), "its key is not the archive's"),
        (signer.sign(receipt | {"phase": "final"}), "it is for the phase 'final'"),
        ({}, "not a receipt"),
    ]:
        file.write_text(json.dumps(forged))
        with pytest.raises(InputError, match=message):
            verify(archive, receipts=[file])
