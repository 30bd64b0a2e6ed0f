"""The judge's own costs."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np

import tiltyard
from tiltyard.core import Spaces
from tiltyard.core.track import Limits, load_track
from tiltyard.judge.entrants.package import stage_package
from tiltyard.judge.policy.players import SandboxedPlayer
from tiltyard.judge.policy.stage import Stage
from tiltyard.sandbox import Sandbox, leased_cores
from timing import rates, ratio, row, run

ROUND_TRIPS = 10_000
ECHO = "import os\nwhile data := os.read(0, 4096): os.write(0, data)"
POLICY = "class Policy:\n    def __init__(self, *spaces): pass\n    def act(self, seen): return 0"
CARTPOLE = "world = 'gymnasium'\nforfeit = 0\noptions = {id = 'CartPole-v1', max_steps = 2}"


def write_package():
    Path("agent").mkdir(exist_ok=True)
    Path("agent/policy.py").write_text(POLICY)
    return Path("agent").resolve()


def write_short_track(episodes):
    """Return a track whose episodes are so short that the judge is the cost."""
    Path("track.toml").write_text(f"{CARTPOLE}\ntasks.count = {episodes}")
    return "track.toml"


def step():
    staged = Path("stage").resolve()
    stage_package(write_package(), staged, load_track("builder"), [])
    spaces = Spaces(gymnasium.spaces.Box(-1, 1, (25,)), gymnasium.spaces.Discrete(2))
    observation = spaces.observation.sample()
    ours, theirs = socket.socketpair()
    message, pipe = observation.tobytes(), ours.fileno()

    def bare():
        for _ in range(ROUND_TRIPS):
            os.write(pipe, message)
            os.read(pipe, 4096)
        return ROUND_TRIPS

    with subprocess.Popen([sys.executable, "-c", ECHO], stdin=theirs), ours:
        for backend in ("bubblewrap", "landlock"):
            stage = Stage(staged, Sandbox(backend), Limits(episode_seconds=1000))
            with leased_cores(1) as cores, closing(SandboxedPlayer(stage, spaces)) as player:
                player.cores = cores
                player.begin(0, "agent")

                def confined(player=player):
                    for _ in range(ROUND_TRIPS):
                        player.act(observation, 0.0)
                    return ROUND_TRIPS

                found = rates({"bare": bare, "ours": confined})
            measure = f"Time of a step under {backend}, relative to a plain socket's round trip"
            note = f"{1e6 / np.median(found['ours']):.0f} µs, with 100 bytes to observe"
            row(measure, ratio(found["bare"], found["ours"]), note)


def report():
    marks = []
    tiltyard.evaluate(
        track="builder-oracle",
        baseline="oracle",
        episodes=70,
        output_dir="report",
        progress=lambda *_: marks.append(time.perf_counter()),
    )
    spent, size = time.perf_counter() - marks[-1], Path("report/output/report.html").stat().st_size
    measure = "Time for the statistics, animations and report of 7,000 builder episodes"
    row(measure, spent, f"{size / 1e6:.1f} MB", unit=" s")


def workers():
    evaluate = (sys.executable, "-m", "tiltyard", "evaluate", "--no-playback")
    pong = ("--track=atari-pong", "--baseline=random", "--limit=1", "--episodes=30")
    one, two = (run(*evaluate, *pong, "-o", n, "--workers", n).seconds for n in (1, 2))
    row("Speed of two workers on 60 games of Pong, relative to one", one / two, f"{two:.0f} s")


def main():
    step()
    report()
    workers()
