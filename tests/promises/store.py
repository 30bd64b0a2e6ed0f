"""Stores what a user of this version would keep, for every later version to open.

PYTHONPATH=tests python tests/promises/store.py

It plays the tracks in `stored/VERSION/inputs`. Never run it on a version that has been released.
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import gymnasium

import tiltyard
from hosting import LEAN, PUSH, Server, package, until
from tiltyard.worlds import trifinger

FOLDER = Path(__file__).absolute().with_name("stored") / tiltyard.__version__
BASELINES = {"builder": "oracle", "trifinger": "grasp", "milp": "strong"}


def store_script_log():
    goals = json.loads((FOLDER / "inputs/trifinger.json").read_text())[0]
    options = {"step_size": 20, "episode_length": 1000, "log_path": FOLDER / "script.log"}
    with gymnasium.make("tiltyard/TriFinger-v0", goal_trajectory=goals, **options) as env:
        policy = trifinger.Grasp(env.observation_space, env.action_space, step_size=20)
        observation, info = env.reset()
        while "score" not in info:
            observation, *_, info = env.step(policy.act(observation))
    (FOLDER / "script.json").write_text(json.dumps({"goals": goals, "score": info["score"]}) + "\n")


def store_contest():
    """Store a backup, which holds the database, and what the server answered at the time."""
    with tempfile.TemporaryDirectory() as home:
        server = Server(Path(home)).init((FOLDER / "inputs/contest.toml").read_text())
        server.add_final_phase().edit('"invitation" ', '"open" ').serve()
        server.organiser().post("/organiser/announce/", text="Good luck.")
        team = server.participant("stored").script
        team.judged(package()), team.judged(package("return 1 / 0"))
        server.stop().serve(workers=0)
        team.upload(package(LEAN))
        answers = {"board": server.get("/api/v1/board").json(), "records": team.records()}
        (FOLDER / "contest.json").write_text(json.dumps({"token": team.token} | answers) + "\n")
        server.stop().command("contest", "backup", server.folder, FOLDER / "contest.zip")


def store_archive(name, track, mode):
    """Store the archive of a contest with two teams, and the receipt of an upload."""
    with tempfile.TemporaryDirectory() as home:
        server = Server(Path(home)).init((FOLDER / track).read_text()).edit('mode = "score"', mode)
        teams = [server.add_team(each) for each in ("one", "two")]
        server.serve()
        records = [team.judged(package(f"return {n}")) for n, team in enumerate(teams)]
        server.command("contest", "close", server.folder)
        if "ladder" in mode:
            until(lambda: "These are the final ranks" in server.get("/board/").text)
        archive = Path(home, "archive")
        server.stop().command("contest", "archive", server.folder, "-o", archive, "--no-playback")
        shutil.make_archive(FOLDER / "archives" / name, "zip", archive)
    (FOLDER / f"archives/{name}.json").write_text(json.dumps(records[0]["receipt"]) + "\n")


def store_archives():
    store_archive("scores", "inputs/contest.toml", 'mode = "score"')
    ladder = 'mode = "ladder"\nmatches_per_submission = 2\nfinal_matches = 2\n#'
    store_archive("ladder", "inputs/atari.toml", ladder)


def store_rankings():
    """Store each kind of folder that ranks several entrants, other than a tournament of pairs."""
    rankings, track = FOLDER / "rankings", FOLDER / "inputs/contest.toml"
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        packages = [Path(f"{name}.zip") for name in ("push", "lean")]
        for path, act in zip(packages, (PUSH, LEAN), strict=True):
            path.write_bytes(package(act))
        settings = {"track": track, "limit": 2}
        tiltyard.evaluate_entrants(
            packages, output_dir=rankings / "entrants", playback=False, **settings
        )
        runs = [rankings / "entrants" / path.stem for path in packages]
        tiltyard.leaderboard(runs, output_dir=rankings / "leaderboard", **settings)
        tiltyard.tournament(
            packages[:1],
            baselines=["idle", "random"],
            table="mixed",
            track=FOLDER / "inputs/table.toml",
            output_dir=rankings / "tournament",
        )


def main():
    for world in ("atari", "builder", "gymnasium", "milp", "trifinger"):
        track, baseline = FOLDER / f"inputs/{world}.toml", BASELINES.get(world, "random")
        tiltyard.evaluate(baseline=baseline, track=track, output_dir=FOLDER / world, playback=False)
    tiltyard.tournament(
        baselines=["random", "scripted"],
        track=FOLDER / "inputs/atari.toml",
        output_dir=FOLDER / "tournament",
    )
    store_script_log()
    store_contest()
    store_archives()
    store_rankings()
    for pattern in ("*.html", "*.lock"):
        for file in FOLDER.rglob(pattern):
            file.unlink()


if __name__ == "__main__":
    main()
