"""Extensions beside a team's choice, a later phase, a graded final and a deadline that moves."""

import csv
import datetime as dt
import re

import pytest
import race_world

from extras import require
from hosting import PASSWORD, Person, Server, package, until

GRADING = "[phases.grading]\nthresholds = [{score = 4, points = 10}, {score = 36, points = 90}]\n"
LATER = f"""{GRADING}
[[phases]]
name = "next"
track = "tracks/hidden.toml"
[[phases]]
name = "final"
track = "tracks/hidden.toml"
from = "development"
{GRADING}"""


@pytest.fixture
def course(tmp_path):
    """A server, and its one student, who has chosen a weak upload for the final."""
    require("server")
    server = Server(tmp_path).init(race_world.track("a", count=1))
    server.edit("# closes = 2027", "closes = 2127").edit('"best" ', '"chosen" ')
    server.edit("# Once", f"{LATER}# Once")
    (roster := tmp_path / "roster.csv").write_text("Name,Email\nOne,one@example.edu\n")
    link = re.search(
        r"/password/[\w-]+/", server.command("contest", "roster", server.folder, roster).stdout
    )
    try:
        student = Person(server.serve())
        student.post(link[0], new_password1=PASSWORD, new_password2=PASSWORD)
        weak = student.make_token().script.judged(package("return 1"))
        student.post(f"/submissions/{weak['id']}/choose/")
        yield server, student
    finally:
        server.stop()


def grade(server, phase):
    path, flags = server.folder.with_name("grades.csv"), ("--overwrite", "--column=Lab")
    server.command("contest", "grades", server.folder, path, "--phase", phase, *flags)
    (row,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    return row["Lab"]


def extend_and_upload(server, student):
    server.command("contest", "extend", server.folder, "one", "--until", "2127-01-01T00:00Z")
    forms = re.findall(r"phase=(\w+)", student.get("/submissions/").text)
    assert forms == ["next", "development"]
    student.ask(
        "POST", "/submissions/upload/?phase=development", files={"package": package("return 9")}
    )


def test_an_upload_within_an_extension_counts_for_the_grade(course):
    server, student = course
    closes = dt.datetime.now(dt.UTC).isoformat()
    # A worker would begin the final before the extension is given.
    server.stop().edit("2127-04-01T00:00:00Z", closes).serve(workers=0)
    extend_and_upload(server, student)
    server.work()
    assert student.script.verdict(2)["phase"] == "development"
    assert server.board("development")[0][2] == 4
    assert (grade(server, "development"), grade(server, "final")) == ("90.0", "")

    server.stop().edit(closes, "2126-01-01T00:00:00Z").serve()
    student.post("/submissions/2/choose/")
    assert server.board("development")[0][2] == 36
    server.command("contest", "close", server.folder)
    until(lambda: server.board("final") == [(1, "Student 1", 36)])
    assert grade(server, "final") == "90.0"


def test_an_extension_counts_in_a_final_that_has_already_begun(course):
    server, student = course
    server.stop().edit("2127-04-01T00:00:00Z", dt.datetime.now(dt.UTC).isoformat()).serve()
    until(lambda: server.board("final") == [(1, "Student 1", 4)])
    extend_and_upload(server, student)
    until(lambda: len(student.script.records()) == 4)
    assert student.script.verdict(4)["phase"] == "final"
    assert (server.board("final")[0][2], grade(server, "final")) == (4, "90.0")
    assert len(student.script.records()) == 4

    server.command("contest", "close", server.folder, "--phase", "final")
    done = server.command("contest", "extend", server.folder, "one", "--until", "2127-02-01T00:00Z")
    assert "the phase final is closed, and judges no more uploads" in done.stderr
