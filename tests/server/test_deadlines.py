"""Extensions beside a team's choice, a later phase, a graded final and a deadline that moves."""

import csv
import datetime as dt
import re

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


def test_an_upload_within_an_extension_counts_for_the_grade(tmp_path, request):
    require("server")
    server = Server(tmp_path).init(race_world.track("a", count=1))
    request.addfinalizer(server.stop)
    server.edit("# closes = 2027", "closes = 2127").edit('"best" ', '"chosen" ')
    server.edit("# Once", f"{LATER}# Once")

    def grade(phase):
        flags = ("--phase", phase, "--overwrite", "--column=Lab")
        server.command("contest", "grades", server.folder, tmp_path / "grades.csv", *flags)
        (row,) = csv.DictReader((tmp_path / "grades.csv").read_text("utf-8-sig").splitlines())
        return row["Lab"]

    (roster := tmp_path / "roster.csv").write_text("Name,Email\nOne,one@example.edu\n")
    link = re.search(
        r"/password/[\w-]+/", server.command("contest", "roster", server.folder, roster).stdout
    )
    student = Person(server.serve())
    student.post(link[0], new_password1=PASSWORD, new_password2=PASSWORD)
    weak = student.make_token().script.judged(package("return 1"))
    student.post(f"/submissions/{weak['id']}/choose/")

    closes = dt.datetime.now(dt.UTC).isoformat()
    server.stop().edit("2127-04-01T00:00:00Z", closes).serve()
    server.command("contest", "extend", server.folder, "one", "--until", "2127-01-01T00:00Z")
    forms = re.findall(r"phase=(\w+)", student.get("/submissions/").text)
    assert forms == ["next", "development"]
    student.ask(
        "POST", "/submissions/upload/?phase=development", files={"package": package("return 9")}
    )
    assert student.script.verdict(2)["phase"] == "development"
    assert (server.board("development")[0][2], grade("development"), grade("final")) == (
        4,
        "90.0",
        "",
    )

    server.stop().edit(closes, "2126-01-01T00:00:00Z").serve()
    student.post("/submissions/2/choose/")
    assert server.board("development")[0][2] == 36
    server.command("contest", "close", server.folder)
    until(lambda: server.board("final") == [(1, "Student 1", 36)])
    assert grade("final") == "90.0"
