"""Stores what a user of this version would keep, for every later version to open.

PYTHONPATH=tests python tests/promises/store.py

It plays the tracks in `stored/VERSION/inputs`. Never run it on a version that has been released.
"""

import json
import tempfile
from pathlib import Path

import gymnasium

import tiltyard
from hosting import LEAN, Server, package
from tiltyard.worlds import trifinger

FOLDER = Path(__file__).with_name("stored") / tiltyard.__version__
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
    for pattern in ("*.html", "*.lock"):
        for file in FOLDER.rglob(pattern):
            file.unlink()


if __name__ == "__main__":
    main()
