"""The builder's speed beside unwrapped CartPole, and its memory.

python benchmarks/builder_speed.py iglu_singleturn.zip
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import gymnasium
import numpy as np

import tiltyard
from tiltyard.worlds import builder
from timing import cartpole_job, rates, ratio, single_job, vector_job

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
import resource, sys, gymnasium, tiltyard
options = {"tasks": sys.argv[1], "render": False, "vector_state": True}
envs = gymnasium.make_vec("tiltyard/Builder-v0", 4096, **options)
envs.reset(seed=0)
for _ in range(600):
    envs.step(envs.action_space.sample())
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def evaluate_job(tasks, folder):
    """The whole call, from reading the tasks to the result, with judge and policy on one core."""
    (folder / "agent").mkdir()
    (folder / "agent/policy.py").write_text(POLICY)
    builder.save_tasks(tasks[::36], folder / "tasks.jsonl")

    def job():
        with one_core():
            result = tiltyard.evaluate(
                package=folder / "agent",
                track="builder",
                tasks=folder / "tasks.jsonl",
                output_dir=folder,
                overwrite=True,
            )
        return sum(episode.steps for episode in result.episodes)

    return job


def main(path):
    memory = int(subprocess.check_output([sys.executable, "-c", MEMORY, path]))
    tasks = builder.load_tasks(path)

    def batch(steps, **options):
        return vector_job(gymnasium.make_vec(ID, 256, tasks=tasks, **options), steps)

    with tempfile.TemporaryDirectory() as folder:
        speed = rates(
            {
                "CartPole-v1, unwrapped": cartpole_job(),
                "256 environments, state": batch(2510, num_threads=1, **STATE),
                "one environment, state": single_job(
                    gymnasium.make(ID, tasks=tasks, **STATE), 50_000
                ),
                "256 environments, frames": batch(251, num_threads=1),
                "256 environments, frames, two threads": batch(251, num_threads=2),
                "evaluate with frames, sandbox and replay": evaluate_job(tasks, Path(folder)),
            }
        )
    cartpole = speed.pop("CartPole-v1, unwrapped")
    print(f"{'CartPole-v1, unwrapped':42}{np.median(cartpole):12,.0f} steps/s")
    for name, rate in speed.items():
        times = ratio(rate, cartpole)
        original = times / (ORIGINAL_STATE if "state" in name else ORIGINAL_FRAMES)
        print(f"{name:42}{np.median(rate):12,.0f} {times:7.2f}x CartPole {original:6.0f}x original")
    gain = ratio(speed["256 environments, frames, two threads"], speed["256 environments, frames"])
    print(f"two threads against one: {gain:.2f}x")
    print(f"4,096 environments without frames: {memory} MB at the peak, for the whole process")


if __name__ == "__main__":
    main(*sys.argv[1:])
