"""An upload is stored and counted once, or refused in plain words."""

import hashlib
import json
import re
import shutil
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from hosting import PASSWORD, Person, Team, free_port, package


@pytest.fixture(scope="module")
def site(open_server):
    return open_server.serve(workers=0)


def at_once(send, count=30):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(send, range(count)))


def test_thirty_uploads_at_once_pass_no_quota(site):
    team = site.participant("flood").script
    answers = at_once(lambda number: team.send(package(top=f"# flood {number}")))
    assert Counter(each.status_code for each in answers) == {201: 5, 429: 25}
    refusal = next(each for each in answers if each.status_code == 429)
    assert 0 < int(refusal.headers["Retry-After"]) <= 24 * 3600
    assert "5 scored runs" in refusal.json()["detail"]
    records = team.records()
    assert [each["id"] for each in records] == sorted(
        (each["id"] for each in records), reverse=True
    )
    stored = [path for path in site.folder.glob("uploads/*") if b"flood" in path.read_bytes()]
    assert {path.name for path in stored} == {each["sha256"] for each in records}
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == path.name for path in stored)


def test_a_request_that_is_sent_again_counts_once(site):
    person = site.participant("again")
    assert len(set(at_once(lambda _: person.script.upload(key="one"), 10))) == 1
    assert person.quota() == (4, 19)
    assert person.script.send(package("return 1"), key="one").status_code == 409
    last = [person.script.upload(key=str(key)) for key in range(4)][-1]
    assert person.script.upload(key="3") == last  # Although the quota is spent.


def test_changing_teams_resets_no_quota_and_leaves_the_team_on_the_board(site):
    person = site.participant("rover")
    old = person.script
    old.upload(), old.upload()
    person.post("/team/leave/")
    assert old.send().status_code == 401
    assert person.found("rover anew").quota() == (3, 18)
    assert (None, "rover", None) in site.board()


def test_a_cancelled_upload_spends_only_an_attempt(site):
    person = site.participant("canceller")
    for _ in range(20):
        person.post(f"/submissions/{person.script.upload()}/cancel/")
    assert person.quota() == (5, 0)
    assert "20 attempts" in person.script.send().json()["detail"]


def test_a_token_is_stored_hashed_and_can_be_revoked(site):
    person = site.participant("keeper")
    page = person.get("/team/").text
    assert person.script.token not in page
    for path in site.folder.glob("contest.sqlite3*"):
        assert person.script.token.encode() not in path.read_bytes()
    person.post(re.search(r"/tokens/\d+/revoke/", page)[0])
    for team in (person.script, Team(site, "tt_wrong"), Team(site, "")):
        assert team.send().status_code == 401


def test_what_is_too_large_cut_short_or_missing_is_refused_and_not_counted(site):
    person = site.participant("clumsy")
    team, route = person.script, f"{site.address}/api/v1/submissions"
    for size in (2_200_000, 30_000_000):
        refusal = team.send(b"x" * size)
        assert (refusal.status_code, "2 MB" in refusal.text) == (413, True)
    refusal = requests.post(route, files={"file": b"x"}, headers=team.headers, timeout=60)
    assert (refusal.status_code, "`package`" in refusal.text) == (422, True)
    whole = requests.Request("POST", route, team.headers, {"package": b"x" * 500_000}).prepare()
    head = "".join(f"{name}: {value}\r\n" for name, value in whole.headers.items())
    for length in (50, 300_000, len(whole.body) - 1):
        with socket.create_connection(("127.0.0.1", site.port), timeout=60) as line:
            line.sendall(
                f"POST /api/v1/submissions HTTP/1.1\r\nHost: localhost\r\n{head}\r\n".encode()
            )
            line.sendall(whole.body[:length])
            line.shutdown(socket.SHUT_WR)
            with line.makefile("rb") as answer:
                assert re.search(rb"(?s)^HTTP/1.1 400 .*cut short", answer.read())
    assert (team.records(), person.quota()) == ([], (5, 20))
    assert list(site.folder.glob("uploads/.*")) == []


def test_a_full_disk_gets_a_clear_answer_and_spends_nothing(server):
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    small_disk = ["--size", "1000000", "--tmpfs", server.folder / "uploads"]
    team = server.serve(0, ["bwrap", "--dev-bind", "/", "/", *small_disk]).add_team("late")
    refusal = team.send(b"x" * 2_000_000)
    assert (refusal.status_code, "disk is full" in refusal.text) == (507, True)
    assert team.records() == []
    assert team.record(team.upload(b"x" * 900_000))["status"] == "queued"


def test_submit_zips_a_folder_and_tells_by_its_status_what_happened(site, make_package):
    team, folder = site.participant("typist").script, make_package()
    send = ("submit", folder, "--server", site.address, "--json")
    record = json.loads(site.command(*send, "--token", team.token).stdout)
    assert record == team.record(record["id"])
    assert (record["team"], record["phase"], record["status"]) == (
        "typist",
        "development",
        "queued",
    )
    assert "No worker is running" in record["message"]
    assert "revoked" in site.command(*send, "--token", "wrong", status=2).stderr
    away = ("submit", folder, "--server", f"http://127.0.0.1:{free_port()}", "--token", team.token)
    assert "cannot reach" in site.command(*away, status=3).stderr


def test_a_team_has_a_name_of_its_own_and_a_size(site):
    founder = site.participant("Founders")
    link = re.search(r"/join/[\w-]+/", founder.get("/team/").text)[0]
    for number in range(4):
        person = Person(site)
        person.post(
            "/account/sign-up/", username=f"m{number}", password1=PASSWORD, password2=PASSWORD
        )
        person.post("/team/create/", 409, name=" FOUNDERS ")
        person.post("/team/create/", 422, name="a\0b")
        person.post(link, 302 if number < 3 else 409)


def test_guessing_a_password_is_stopped(site):
    site.participant("target")
    guesser = Person(site)
    for guess in [*["wrong"] * 5, PASSWORD]:
        page = guesser.post("/account/sign-in/", 200, login="target", password=guess).text
    assert "Too many failed" in page
