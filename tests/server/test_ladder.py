"""A ladder from its first upload to its verified archive."""

import json
import os
import shutil
import signal

import pytest
import race_world

from browsing import PHONE, column, overflow
from forging import edit_json
from hosting import PASSWORD, Server, package, press, until
from quick import verify
from tiltyard.core.schedule import episode_key
from tiltyard.server.config import Contest

LADDER = 'mode = "ladder"\nmatches_per_submission = 4\nfinal_matches = 4\nmatches_per_day = 8\n#'


def stored(server, number):
    path = server.folder / f"runs/ladder-{number}/output/tournament.json"
    return json.loads(path.read_text()) if path.exists() else {"matches": []}


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_a_ladder_from_its_first_upload_to_its_archive(new_database, tmp_path, visit, request):
    server = Server(tmp_path, new_database()).init(race_world.track("a", "b", count=1))
    request.addfinalizer(server.stop)
    server.edit('mode = "score"', LADDER).edit('"invitation" ', '"open" ').serve(workers=0)
    boss, worker = server.organiser(), server.work()
    ann, bob = (server.participant(name).script for name in ("ann", "bob"))
    seal = server.get("/api/v1/board").json()["hash"]

    # It plays at once, the same files keep their rating, and a broken upload changes nothing.
    first = ann.judged(package("return 9"))
    until(lambda: len(stored(server, 1)["matches"]) == 4)
    rating = ann.record(first["id"])["score"]
    assert ann.judged(package("return 9"))["score"] == rating > 1500
    assert ann.judged(package(top="1 / 0"))["status"] == "broken"
    assert server.board() == [(1, "ann", rating)]
    assert bob.judged(package("return 0"))["status"] == "judged"
    until(lambda: len(stored(server, 1)["matches"]) == 8)
    live = verify(server.folder / "runs/ladder-1", track_hash=seal)
    scores = {each.entrant: each.rating for each in live.ratings}
    assert live.verified
    assert server.board() == [(1, "ann", scores["ann #1"]), (2, "bob", scores["bob #4"])]
    assert boss.ask("POST", "/organiser/phases/development/freeze/").status_code == 409

    # A newcomer beyond the day's budget waits, and the board says so.
    bob.judged(package("return 1"))
    until(lambda: "daily limit on matches has been reached" in server.get("/board/").text)
    assert server.board()[1] == (None, "bob", None)

    page = visit(f"{server.address}/board/", **PHONE)
    assert column(page, "Rating", "#board")[0] == f"{scores['ann #1']:.0f}"
    press(page, "ann")
    assert set(column(page, "Outcome", "#history")) == {"won"}
    assert overflow(page) == 0
    press(page, "Match 1")
    page.fill("[name=login]", "bob")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.locator(".seat").first.wait_for()
    assert sorted(column(page, "Entrant", "#seats")) == ["ann #1", "random (baseline)"]

    # The final starts from nothing, and survives its worker.
    boss.post("/organiser/phases/development/close/")
    until(lambda: list(server.folder.glob("runs/ladder-2/output/matches/*.tlog")))
    os.killpg(worker.pid, signal.SIGKILL)
    done = server.command("contest", "archive", server.folder, "-o", tmp_path / "out", status=2)
    assert "the ladder's final has not finished" in done.stderr
    server.work()
    until(lambda: "These are the final ranks" in server.get("/board/").text)
    final = stored(server, 2)
    assert not {each["log"][34:] for each in final["matches"]} & {m.log[34:] for m in live.matches}
    scores = {each["entrant"]: each["rating"] for each in final["ratings"]}
    assert server.board() == [(1, "ann", scores["ann #1"]), (2, "bob", scores["bob #5"])]

    server.command(
        "contest", "archive", server.folder, "-o", out := tmp_path / "out", "--workers=0"
    )
    archive = verify(out, track_hash=seal)
    assert archive.verified
    assert [(each.rank, each.name, each.score) for each in archive.standings] == server.board()
    page = visit(out / "index.html")
    press(page, "bob")
    page.locator("#table tbody a").first.click()
    page.locator(".seat").first.wait_for()
    assert page.inner_text("#status") == "Verified by replay"

    record = shutil.copytree(out, tmp_path / "cut") / "final/output/tournament.json"
    edit_json(record, lambda each: each.update(matches=each["matches"][:-2]))
    assert "leaves out 2 matches" in verify(tmp_path / "cut").problems[0]
    edit_json(record, lambda each: each.update(matches=final["matches"][2:] + final["matches"][:2]))
    assert "not in the order of their seeds" in verify(tmp_path / "cut").problems[0]


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_ladder_goes_on_past_a_lost_upload_and_a_seed_that_fails(new_database, tmp_path, request):
    track = race_world.track("a", "b", count=1) + "bad_seeds = [BAD]\n"
    server = Server(tmp_path, new_database()).init(track.replace("BAD", ""))
    request.addfinalizer(server.stop)
    seed = int(Contest.read(server.folder).seed_of("development"), 16)
    bad = episode_key("generated-0", 3, "a", "ab", seed).world_seed % 2**32  # The second lineup's.
    server.edit("bad_seeds = []", f"bad_seeds = [{bad}]", "tracks/hidden.toml")
    server.edit('mode = "score"', 'mode = "ladder"\nmatches_per_submission = 12\n#')
    lost, sound = server.add_team("lost"), server.add_team("sound")
    server.edit("matches_per_sub", "matches_per_day = 1\nmatches_per_sub").serve()
    (server.folder / "uploads" / lost.judged(package("return 1"))["sha256"]).unlink()
    sound.judged(package("return 9"))
    server.stop().edit("matches_per_day = 1", "").serve()
    until(lambda: len(stored(server, 1)["matches"]) == 12)
    assert "The judge has failed on lost #1" in server.get("/board/").text
    record = verify(server.folder / "runs/ladder-1")
    assert (record.verified, record.notes[0][:22]) == (True, "1 seeds have no match,")
