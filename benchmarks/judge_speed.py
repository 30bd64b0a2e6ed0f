"""The judge's own costs: python benchmarks/judge_speed.py [PART ...]. Each function is a part."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import gymnasium

import tiltyard
from tiltyard.core import Spaces
from tiltyard.core.local_ray import local_ray
from tiltyard.judge.players import SandboxedPlayer
from tiltyard.judge.stage import Stage
from tiltyard.judge.submission import stage_package
from tiltyard.judge.track import Limits, load_track
from tiltyard.sandbox import Sandbox
from timing import rates, ratio

ROUND_TRIPS = 10_000
ECHO = "import os\nwhile data := os.read(0, 4096): os.write(0, data)"
POLICY = "class Policy:\n    def __init__(self, *spaces): pass\n    def act(self, seen): return 0"
CARTPOLE = "world = 'gymnasium'\nforfeit = 0\ntasks.count = {}\noptions.id = 'CartPole-v1'"
SHORT = "\noptions.max_steps = 2"  # So that the judge is the cost.


def write_package(folder):
    (folder / "agent").mkdir()
    (folder / "agent/policy.py").write_text(POLICY)
    return folder / "agent"


def run(*arguments):
    """Return the seconds of `tiltyard evaluate`, its CPU seconds, and its largest process's MB."""
    command = [sys.executable, "-m", "tiltyard", "evaluate", "--overwrite", *map(str, arguments)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def step(folder):
    stage_package(write_package(folder), folder / "stage", load_track("builder"), [])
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
            stage = Stage(folder / "stage", Sandbox(backend), Limits(episode_seconds=1000))
            with closing(SandboxedPlayer(stage, spaces)) as player:
                player.begin(0, "agent")

                def confined(player=player):
                    for _ in range(ROUND_TRIPS):
                        player.act(observation, 0.0)
                    return ROUND_TRIPS

                found = rates({"bare": bare, "ours": confined})
            micros = {name: 1e6 / sorted(each)[len(each) // 2] for name, each in found.items()}
            print(
                f"step under {backend}: {ratio(found['bare'], found['ours']):.2f} x a bare round "
                f"trip ({micros['ours']:.1f} and {micros['bare']:.1f} microseconds)"
            )


def scale(folder):
    package, seconds = write_package(folder), []
    for count in (10_000, 100_000):
        (folder / "track.toml").write_text(CARTPOLE.format(count) + SHORT)
        spent, cpu, peak = run(
            "-p", package, "--track", folder / "track.toml", "-o", folder / str(count)
        )
        seconds.append((spent, cpu))
        print(f"{count:,} sandboxed episodes: {spent:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB")
    wall, cpu = (large / small for small, large in zip(*seconds, strict=True))
    print(f"ten times the episodes take {wall:.1f} x the time, and {cpu:.1f} x the CPU")


def report(folder):
    marks = []
    tiltyard.evaluate(
        track="builder-oracle",
        baseline="oracle",
        episodes=70,
        output_dir=folder,
        progress=lambda *_: marks.append(time.perf_counter()),
    )
    spent, size = time.perf_counter() - marks[-1], (folder / "output/report.html").stat().st_size
    print(f"statistics and report on 7,000 episodes: {spent:.1f} s, {size / 1e6:.1f} MB")


def workers(folder):
    pong = ("--track=atari-pong", "--baseline=random", "--limit=1", "--episodes=30", "-o", folder)
    one, two = (run(*pong, "--no-playback", f"--workers={count}")[0] for count in (1, 2))
    print(f"two workers on Pong: {one / two:.2f} x one ({two:.1f} and {one:.1f} s)")


def ray(folder):
    def seconds(**more):
        began = time.perf_counter()
        players = {"baseline": "random", "opponent": "random", "limit": 1, "episodes": 50}
        run = {"output_dir": folder, "overwrite": True, "playback": False, "workers": 2}
        tiltyard.evaluate(track="atari-pong", **players, **run, **more)
        return time.perf_counter() - began

    before = seconds()
    began = time.perf_counter()
    with local_ray(num_cpus=2, log_to_driver=False):
        there = seconds(ray="auto")
    whole = time.perf_counter() - began
    here = (before + seconds()) / 2
    print(
        f"on a running Ray: {there / here - 1:+.0%} ({there:.1f} and {here:.1f} s). "
        f"With its start and stop: {whole / here - 1:+.0%}"
    )


def dispatch(folder):
    """What the judge's own process spends, which no number of workers can share."""
    (folder / "track.toml").write_text(CARTPOLE.format(3000) + SHORT)
    marks = []
    tiltyard.evaluate(
        track=folder / "track.toml",
        baseline="random",
        output_dir=folder,
        ray="local",
        playback=False,
        progress=lambda *_: marks.append(time.process_time()),
    )
    print(
        f"the judge's process, on Ray: {(marks[-1] - marks[-2001]) / 2:.2f} ms of CPU per episode"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (step, scale, report, workers, ray, dispatch)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch).resolve())
