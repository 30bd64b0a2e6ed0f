"""The builder's speed beside unwrapped CartPole, and its memory."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import gymnasium
import numpy as np

import tiltyard
from tiltyard.worlds import builder
from timing import rates, ratio, row, run, single_job, vector_job

ID = "tiltyard/Builder-v0"
STATE = {"render": False, "vector_state": True}
# What the original environment makes, as a share of CartPole's speed.
ORIGINAL_STATE, ORIGINAL_FRAMES = 0.017, 0.0075

POLICY = """
import random

class Policy:
    def __init__(self, observation_space, action_space):
        pass

    def act(self, observation):
        return random.randrange(18)
"""
MEMORY = """
import sys, gymnasium, tiltyard
options = {"tasks": sys.argv[1], "render": False, "vector_state": True}
envs = gymnasium.make_vec("tiltyard/Builder-v0", 4096, **options)
envs.reset(seed=0)
for _ in range(600):
    envs.step(envs.action_space.sample())
"""


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def evaluate_job(tasks):
    """The whole call, from reading the tasks to the result, with judge and policy on one core."""
    Path("agent").mkdir()
    Path("agent/policy.py").write_text(POLICY)
    builder.save_tasks(tasks[::36], "tasks.jsonl")

    def job():
        with one_core():
            result = tiltyard.evaluate(
                package="agent",
                track="builder",
                tasks="tasks.jsonl",
                output_dir=".",
                overwrite=True,
            )
        return sum(episode.steps for episode in result.episodes)

    return job


def real_or_generated(path):
    return builder.load_tasks(path) if path else builder.generate_tasks(3595, seed=0)


def main(path):
    tasks = real_or_generated(path)
    builder.save_tasks(tasks, "all.jsonl")

    def batch(steps, tasks=tasks, **options):
        return vector_job(gymnasium.make_vec(ID, 256, tasks=tasks, **options), steps)

    cartpole = single_job(gymnasium.make("CartPole-v1").unwrapped, 20_000)
    frames, single = batch(251, num_threads=1), gymnasium.make(ID, tasks=tasks, **STATE)
    states = batch(1004, num_threads=1, **STATE)
    judged = "`evaluate` on 100 tasks with frames, sandbox, replay and report"
    for name, job, rounds, original in (
        ("256 environments with state", states, 41, ORIGINAL_STATE),
        ("one environment with state", single_job(single, 20_000), 41, ORIGINAL_STATE),
        ("256 environments with frames", frames, 41, ORIGINAL_FRAMES),
        (judged, evaluate_job(tasks), 7, ORIGINAL_FRAMES),
    ):
        ours, theirs = rates({"ours": job, "CartPole": cartpole}, rounds).values()
        times = ratio(ours, theirs)
        note = f"{np.median(ours):,.0f} steps/s, {times:.2f} times CartPole's"
        row(f"Speed of {name}, relative to one original", times / original, note)
    for max_steps in (250, 25):
        options = {"max_steps": max_steps, "num_threads": 1, **STATE}
        jobs = {"generated": batch(1004, None, **options), "listed": batch(1004, **options)}
        generated, listed = rates(jobs, 41).values()
        name = f"Speed with generated tasks, relative to a list, in episodes of {max_steps} steps"
        row(name, ratio(generated, listed), f"{np.median(generated):,.0f} steps/s")
    gain = ratio(*rates({2: batch(251, num_threads=2), 1: frames}, 41).values())
    row("Speed with frames on two threads, relative to one", gain)
    peak = run(sys.executable, "-c", MEMORY, path or "all.jsonl").megabytes
    row("Peak memory of 4,096 environments with state", peak, unit=" MB")
    demos = [run(sys.executable, "-m", "tiltyard", "demo", "-o", f"demo{n}") for n in range(3)]
    row("Time of `tiltyard demo`, after the first run", sorted(demos)[1].seconds, unit=" s")
