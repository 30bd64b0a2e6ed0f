"""What each release stored still opens whole, and gives the scores that it gave."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import tiltyard
from extras import require
from hosting import PASSWORD, Person, Server, Team
from quick import evaluate, verify
from tiltyard.core.track import load_track
from tiltyard.judge.episode.log import current_versions
from tiltyard.results import Tournament

STORED = Path(__file__).with_name("stored")
RUNS = sorted(path.parents[1] for path in STORED.glob("*/*/output/result.json"))
each_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
each_release = pytest.mark.parametrize("release", sorted(STORED.iterdir()), ids=lambda at: at.name)


def kept(stored, now):
    """Return what is there now of all that was stored. A later release may add keys."""
    if isinstance(stored, dict):
        return {key: kept(value, now[key]) for key, value in stored.items()}
    if isinstance(stored, list):
        return [kept(*pair) for pair in zip(stored, now, strict=True)]
    return now


@each_release
def test_a_release_has_a_run_of_each_world(release):
    worlds = {run.name for run in RUNS if run.parent == release}
    assert worlds >= {"atari", "builder", "gymnasium", "milp", "trifinger"}


@each_run
def test_a_run_verifies_against_its_track_and_tasks(run):
    require(run.name)
    stored = json.loads((run / "output/result.json").read_text())
    track = run.parent / f"inputs/{run.name}.toml"
    result = verify(run, track=track, track_hash=stored["track_hash"])
    assert result.problems == []
    if stored["format"] == 1:  # Its hash still verifies, but today's seal covers more.
        assert "leaves out the limits, the choices, the opponent" in " ".join(result.notes)
    else:
        assert tiltyard.seal(track) == stored["track_hash"]
    if result.verified or not may_drift(result, track):
        assert kept(stored, json.loads(result.to_json())) == stored


@each_run
def test_a_published_hash_verifies_a_run_of_today(run, tmp_path):
    require(run.name)
    stored = json.loads((run / "output/result.json").read_text())
    track = run.parent / f"inputs/{run.name}.toml"
    evaluate(track=track, baseline=stored["submission"]["name"], output_dir=tmp_path / "today")
    assert verify(tmp_path / "today", track=track, track_hash=stored["track_hash"]).verified
    board = tiltyard.leaderboard(
        [run, tmp_path / "today"], track=track, output_dir=tmp_path, workers=0, allow_inexact=True
    )
    assert [each.problem for each in board.standings] == [None, None]


def test_a_run_verifies_against_the_name_of_a_track_that_has_changed_since(tmp_path):
    require("atari")
    result = verify(STORED / "0.1.0/built-in-track/atari-pong", track="atari-pong", limit=1)
    assert (result.problems, result.score) == ([], 21)
    assert "rules that atari-pong had in Tiltyard 0.1" in result.notes[-1]
    earlier = load_track("atari-pong").folder / "earlier/atari-pong.toml"
    evaluate(track=earlier, baseline="scripted", limit=1, output_dir=tmp_path)
    assert "rules.options.referee" in verify(tmp_path, track="atari-pong", limit=1).problems[0]


def may_drift(result, track):
    """Another engine or platform excuses a drift. A change in Tiltyard does not."""
    then, world = result.versions, load_track(track).world
    now = current_versions(result.rules.world, world, [result.submission.choices])
    return (then.engines, then.platform) != (now.engines, now.platform)


@each_run
def test_a_run_can_be_viewed_compared_and_exported(run, tmp_path):
    require(run.name)
    track = run.parent / f"inputs/{run.name}.toml"
    log = min(run.glob("output/episodes/*.tlog"))
    written = tiltyard.view(log, track=track, output_dir=tmp_path)
    assert sorted(path.suffix for path in written) == [".gif", ".html"]
    assert tiltyard.compare(run, run).difference == 0
    tiltyard.export(run, csv=tmp_path / "table.csv", track=track)
    assert log.name in (tmp_path / "table.csv").read_text()


@each_release
def test_a_tournament_and_its_matches_open(release):
    require("atari")
    output = release / "tournament/output"
    text = (output / "tournament.json").read_text()
    tournament = msgspec.json.decode(text, type=Tournament)
    assert kept(json.loads(text), json.loads(tournament.to_json())) == json.loads(text)
    assert len(tournament.matches) == 2
    audited = verify(output, track=release / "inputs/atari.toml", track_hash=tournament.track_hash)
    assert (audited.problems, audited.ratings) == ([], tournament.ratings)
    for match in tournament.matches:
        result = verify(output / match.log)
        assert (result.verified, result.score) == (True, match.score)


@each_release
def test_a_scripts_log_gives_its_score(release):
    require("trifinger")
    stored, track = json.loads((release / "script.json").read_text()), "inputs/script.toml"
    goals = json.dumps(stored["goals"])
    result = verify(release / "script.log", trajectory=goals, track=release / track)
    assert result.problems == []
    assert result.score == pytest.approx(stored["score"], rel=1e-12 if result.verified else 0.05)


@pytest.mark.parametrize(
    "backup", sorted(STORED.glob("*/contest.zip")), ids=lambda at: at.parent.name
)
def test_a_contests_database_is_migrated_and_goes_on(backup, new_database, tmp_path):
    stored, server = (
        json.loads(backup.with_suffix(".json").read_text()),
        Server(tmp_path, new_database()),
    )
    server.command("contest", "restore", backup, server.folder)
    try:
        team = Team(server.serve(workers=0), stored["token"])
        assert kept(stored["board"], server.get("/api/v1/board").json()) == stored["board"]
        # Why a submission waits is worded at each request, and is not stored.
        del stored["records"][0]["message"]
        assert "No worker is running" in team.records()[0]["message"]
        assert kept(stored["records"], team.records()) == stored["records"]
        Person(server).post("/account/sign-in/", login="stored", password=PASSWORD)
        server.work()
        pending, _, judged = stored["records"]
        assert team.verdict(pending["id"])["score"] > server.audit(judged).score
    finally:
        server.stop()


@pytest.mark.parametrize("packed", sorted(STORED.glob("*/archives/*.zip")), ids=lambda at: at.stem)
def test_an_archive_verifies_with_its_receipt(packed, tmp_path):
    shutil.unpack_archive(packed, tmp_path)
    stored = json.loads((tmp_path / "archive.json").read_text())
    require(world := stored["spec"]["rules"]["world"])
    track = tmp_path / stored["track"] if world == "gymnasium" else None
    receipts = [packed.with_suffix(".json")]
    archive = verify(tmp_path, track=track, track_hash=stored["track_hash"], receipts=receipts)
    assert (archive.problems, archive.verified) == ([], True)
    assert sorted(each.name for each in archive.standings if each.rank) == ["one", "two"]
    standings = json.loads(archive.to_json())["standings"]
    assert kept(stored["standings"], standings) == stored["standings"]


each_ranking = pytest.mark.parametrize(
    "rankings", sorted(STORED.glob("*/rankings")), ids=lambda at: at.parent.name
)


def assert_kept(path, record):
    stored = json.loads(path.read_text())
    assert kept(stored, json.loads(record.to_json())) == stored


@each_ranking
def test_a_set_of_entrants_and_their_leaderboard_verify(rankings):
    settings = {"track": rankings.parent / "inputs/contest.toml", "limit": 2}
    entries = verify(rankings / "entrants", **settings)
    assert (entries.problems, [each.entrant for each in entries.entries]) == ([], ["push", "lean"])
    for each in entries.entries:
        assert_kept(rankings / f"entrants/{each.entrant}/output/result.json", each.result)
    board = verify(rankings / "leaderboard", **settings)
    assert_kept(rankings / "leaderboard/leaderboard.json", board)


@each_ranking
def test_a_tournament_at_mixed_tables_verifies(rankings):
    require("atari")
    tournament = verify(rankings / "tournament", track=rankings.parent / "inputs/table.toml")
    assert_kept(rankings / "tournament/output/tournament.json", tournament)
