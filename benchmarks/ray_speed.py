"""What judging on Ray costs."""

import time

import tiltyard
from judge_speed import write_short_track
from tiltyard.core.local_ray import local_ray
from timing import row


def overhead():
    def seconds(**more):
        began = time.perf_counter()
        players = {"baseline": "random", "opponent": "random", "limit": 1, "episodes": 60}
        run = {"output_dir": "pong", "overwrite": True, "playback": False, "workers": 2}
        tiltyard.evaluate(track="atari-pong", **players, **run, **more)
        return time.perf_counter() - began

    before = seconds()
    began = time.perf_counter()
    with local_ray(num_cpus=2, log_to_driver=False):
        there = seconds(ray="auto")
    whole = time.perf_counter() - began
    here = (before + seconds()) / 2
    note = f"{there:.0f} and {here:.0f} s, on Pong"
    row("Time with two workers on Ray, relative to two local workers", there / here, note)
    row("The same, including Ray's start and stop", whole / here, f"{whole:.0f} s")


def dispatch():
    """What the judge's own process spends, which no number of workers can share."""
    marks = []
    tiltyard.evaluate(
        track=write_short_track(3000),
        baseline="random",
        output_dir="short",
        ray="local",
        playback=False,
        progress=lambda *_: marks.append(time.process_time()),
    )
    spent = (marks[-1] - marks[-2001]) / 2
    row("CPU time of the judge's own process, for each episode", spent, unit=" ms")


def main():
    overhead()
    dispatch()
