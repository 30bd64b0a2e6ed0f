"""Rules, deadlines, freezes and finals, and what a backup keeps of them."""

import datetime as dt
import threading
from unittest.mock import ANY

import pytest

from hosting import LEAN, Server, Team, package, until
from quick import verify
from tiltyard import InputError


def test_a_change_of_rules_is_a_new_version_and_is_judged_again(server):
    team = server.serve().add_team("early")
    old, seal = team.judged(package(LEAN)), server.get("/api/v1/board").json()["hash"]
    server.edit("count = 3", "count = 2", "tracks/hidden.toml")
    assert team.judged(package(LEAN))["score"] == old["score"]  # No edit reaches a running server.
    server.stop().serve()
    new, board = team.verdict(team.records()[0]["id"]), server.get("/api/v1/board").json()
    assert (board["version"], board["hash"] == seal) == (2, False)
    assert server.board() == [(1, "early", new["score"])]
    assert len(server.audit(new).episodes) == 2
    home = server.get("/").text
    assert all(text in home for text in (seal, board["hash"], "the track changed"))
    server.command("contest", "close", server.folder)
    server.stop().edit("count = 2", "count = 4", "tracks/hidden.toml").serve(workers=0)
    assert server.get("/api/v1/board").json() == board | {"standings": ANY}  # It is closed.
    server.stop().edit('\nname = "development"', '\nname = "other"')
    assert "development has submissions" in server.command("serve", server.folder, status=2).stderr


def test_the_time_of_upload_decides_and_a_final_judges_the_choice_on_new_seeds(server):
    server.add_final_phase().edit('"invitation" ', '"open" ').serve()
    boss, chooser, other = (
        server.organiser(),
        server.participant("chooser"),
        server.add_team("other"),
    )
    poor, good = chooser.script.judged(), chooser.script.judged(package(LEAN))
    chooser.post(f"/submissions/{poor['id']}/choose/")
    boss.post("/organiser/phases/development/freeze/")
    seals = [
        server.get(f"/api/v1/board?phase={name}").json()["hash"]
        for name in ("development", "final")
    ]
    assert seals[0] != seals[1]

    server.stop().serve(workers=0)
    late = other.upload(package(LEAN))
    server.command("contest", "close", server.folder)
    server.command("contest", "close", server.folder, status=2)
    assert other.send().status_code == 403
    chooser.post(f"/submissions/{good['id']}/choose/", 403)
    assert "once all submissions of development are judged" in server.get("/").text
    server.work()
    assert other.verdict(late)["score"] == good["score"]
    assert server.board("development") == [(1, "chooser", good["score"]), (None, "other", None)]
    boss.post("/organiser/phases/development/unfreeze/")
    assert server.board("development") == [
        (1, name, good["score"]) for name in ("chooser", "other")
    ]

    until(lambda: [row[:2] for row in server.board("final")] == [(1, "other"), (2, "chooser")])
    final = chooser.script.records()[0]
    assert (final["phase"], final["sha256"]) == ("final", poor["sha256"])
    server.audit(final)

    boss.post(f"/submissions/{good['id']}/disqualify/", reason="It is another team's.")
    assert server.board("development")[1] == (2, "chooser", poor["score"])
    boss.post("/organiser/teams/2/disqualify/", reason="Two accounts.")
    assert server.board("final") == [(1, "chooser", final["score"]), (None, "other", None)]
    recorded = boss.get("/organiser/actions/").text
    assert all(text in recorded for text in ("froze", "unfroze", "closed", "Two accounts."))

    # Each database archives one of the phases.
    phase = "final" if server.environment["TILTYARD_DATABASE_URL"] else "development"
    boss.post("/organiser/phases/final/close/")
    flags = ("--phase", phase, "--no-playback", "--workers=0", "-o", out := server.home / "out")
    server.command("contest", "archive", server.folder, *flags)
    with pytest.raises(InputError, match="add --track"):
        verify(out)
    archive = verify(out, track=out / "track/track.toml", track_hash=seals[phase == "final"])
    assert archive.verified
    assert [(each.rank, each.name, each.score) for each in archive.standings] == server.board(phase)


def test_a_phase_takes_uploads_only_between_its_times(server):
    team, now = server.add_team("punctual"), dt.datetime.now(dt.timezone(dt.timedelta(hours=-9)))
    before = "# closes = 2027-04-01T00:00:00Z"
    for key, minutes, status in (("opens", 30, 403), ("closes", 30, 201), ("closes", -1, 403)):
        line = f"{key} = {(now + dt.timedelta(minutes=minutes)).isoformat()}"
        server.stop().edit(before, before := line).serve(workers=0)
        assert team.send().status_code == status


def test_a_backup_of_a_running_server_restores_into_either_database(server, postgres, tmp_path):
    team = server.serve().add_team("kept")
    judged, boss = team.judged(package(LEAN)), server.organiser()
    pending = team.upload(package("time.sleep(0.05); return 0"))
    until(lambda: team.record(pending)["status"] == "running")
    uploader = threading.Timer(0.15, team.upload, [b"sent meanwhile"])
    uploader.start()
    server.command("contest", "backup", server.folder, tmp_path / "backup.zip")
    uploader.join()
    server.stop()
    database = "" if server.environment["TILTYARD_DATABASE_URL"] else postgres()
    copy = Server(tmp_path / "copy", database)
    assert (
        "not empty"
        in copy.command(
            "contest", "restore", tmp_path / "backup.zip", server.folder, status=2
        ).stderr
    )
    copy.command("contest", "restore", tmp_path / "backup.zip", copy.folder)
    try:
        moved = Team(copy.serve(), team.token)
        assert moved.record(judged["id"]) == judged
        assert moved.verdict(pending)["status"] == "judged"
        assert all((copy.folder / "uploads" / each["sha256"]).is_file() for each in moved.records())
        assert copy.board() == [(1, "kept", judged["score"])]
        copy.audit(judged)
        assert moved.upload() > pending
        boss.server = copy
        boss.post("/account/sign-in/", login="organiser", password="a long and rare password")
        assert boss.get(f"/runs/{judged['id']}/scored/").status_code == 200
    finally:
        copy.stop()
