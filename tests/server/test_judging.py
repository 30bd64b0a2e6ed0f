"""A verdict is the judge's own, and tells a team all about its trial and nothing about the rest."""

import json
import re
import tomllib

import pytest

from hosting import LEAN, package, until
from quick import evaluate


@pytest.fixture(scope="module")
def site(open_server):
    open_server.boss = open_server.serve().organiser()
    return open_server


def scored_track(site):
    return next(site.folder.glob("versions/*/scored/track.toml"))


def test_the_score_is_that_of_evaluate_and_its_run_verifies(site, make_package, tmp_path):
    team, folder = site.participant("honest").script, make_package(LEAN)
    send = ("submit", folder, "--server", site.address, "--token", team.token, "--wait", "--json")
    record = json.loads(site.command(*send).stdout)
    at_home = evaluate(package=folder, track=scored_track(site), output_dir=tmp_path / "home")
    assert (record["score"], record["interval"]) == (at_home.score, list(at_home.interval))
    board = site.get("/api/v1/board").json()
    audited = site.audit(record)
    row = next(each for each in board["standings"] if each["name"] == "honest")
    assert (row["score"], row["interval"], row["verified"]) == (
        audited.score,
        record["interval"],
        True,
    )


def test_a_broken_upload_is_explained_and_displaces_nothing(site):
    person = site.participant("breaker")
    good = person.script.judged()
    causes = {
        b"this is no archive": "agent.zip",
        package()[:-30]: "agent.zip",
        package(top="import no_such_module"): "No module named 'no_such_module'",
        package("return 1 / 0"): 'policy.py", line 7',
        package(r"raise ValueError('a\0b\ud800')"): "ValueError",
    }
    for content, cause in causes.items():
        record = person.script.judged(content)
        assert (record["status"], record["score"]) == ("broken", None)
        assert cause in record["message"]
        assert str(site.folder) not in record["message"]
    assert person.quota() == (4, 14)
    assert ("breaker", good["score"]) in [row[1:] for row in site.board()]


def test_a_policy_reaches_neither_the_contests_files_nor_its_server(site):
    team = site.participant("curious").script
    other = team.judged(b"another upload")["sha256"]
    names = ("secrets.json", "contest.toml", "tracks/hidden.toml", f"uploads/{other}")
    probe = f"""
import socket
tries = [lambda path=path: open(path).read() for path in {[str(site.folder / n) for n in names]}]
tries.append(lambda: socket.create_connection(("127.0.0.1", {site.port}), 5))
def works(attempt):
    try:
        return bool(attempt())
    except OSError:
        return False
raise SystemError([works(each) for each in tries])
"""
    assert f"SystemError: {[False] * 5}" in team.judged(package(top=probe))["message"]


def test_nothing_that_a_team_can_reach_tells_of_the_hidden_run(site):
    person = site.participant("leaker")
    trial = site.folder / f"runs/{person.script.judged()['id']}/trial"
    assert person.get(f"/runs/{trial.parent.name}/trial/").status_code == 200
    failure = "print('PRINTED' * 2); raise ValueError('RAISED' * 2)"
    record = person.script.judged(package(f"if self.seed % 2: {failure}\n        return 0"))
    if not record["message"]:  # The hidden seeds are all even.
        record = person.script.judged(package(f"if ~self.seed % 2: {failure}\n        return 0"))
    assert re.fullmatch(r"\d of 3 episodes failed and got the forfeit score.", record["message"])
    number, seed = record["id"], tomllib.loads(scored_track(site).read_text())["seed"]
    pages = [
        person.get(path).text
        for path in ("/", "/board/", "/submissions/", f"/submissions/{number}/")
    ]
    pages += [json.dumps(person.script.records()), site.get("/api/v1/board").text]
    assert not re.search(f"PRINTED|RAISED|{seed[2:]}|{int(seed, 16)}", "".join(pages))
    hidden = [f"/runs/{number}/scored/{rest}" for rest in ("", "-/0.html", "output/result.json")]
    assert [site.boss.get(path).status_code for path in hidden] == [200, 200, 404]
    for path in [*hidden, f"/runs/{number}/trial/-/%2e%2e/%2e%2e/scored/index.html"]:
        assert person.get(path).status_code == 404
    for query in (f"run={number}/scored", f"with={number}/scored"):
        assert person.get(f"/runs/{number}/trial/-/compare.html?{query}").status_code in (404, 422)


def test_teams_take_turns_and_cancelling_frees_the_worker(site):
    flooder, patient = site.participant("flooder"), site.participant("patient")
    endless = [flooder.script.upload(package("time.sleep(1); return 0")) for _ in range(3)]
    until(lambda: flooder.script.record(endless[0])["status"] == "running")
    mine = patient.script.upload()
    assert "number 1 in the queue" in patient.script.record(mine)["message"]
    assert "number 3 in the queue" in flooder.script.record(endless[2])["message"]
    site.boss.post(f"/submissions/{endless[0]}/cancel/")
    assert patient.script.verdict(mine)["status"] == "judged"
    for number in endless[1:]:
        flooder.post(f"/submissions/{number}/cancel/")
    assert {each["status"] for each in flooder.script.records()} == {"cancelled"}
    assert (
        f"cancelled submission {endless[0]} of flooder" in site.boss.get("/organiser/actions/").text
    )


def test_a_fault_of_the_judge_is_retried_and_spends_nothing(site):
    person, track = site.participant("unlucky"), scored_track(site)
    away = track.rename(track.with_suffix(".away"))
    try:
        record = person.script.judged()
    finally:
        away.rename(track)
    assert (record["status"], person.quota()) == ("judge_failed", (5, 20))
    page = f"/submissions/{record['id']}/"
    assert "track.toml" in site.boss.get(page).text
    assert "track.toml" not in person.get(page).text
    again = site.boss.post(f"{page}again/").headers["Location"].split("/")[2]
    assert person.script.verdict(again)["status"] == "judged"
    assert person.quota() == (5, 20)
