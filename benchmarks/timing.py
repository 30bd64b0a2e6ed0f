"""Times several jobs in turn, so that changes in the machine's speed affect them all alike."""

import itertools
import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np


class Run(NamedTuple):
    seconds: float
    megabytes: float  # Of its largest process.
    printed: str


def run(*command):
    began, command = time.perf_counter(), list(map(str, command))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        printed = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(printed)
    return Run(time.perf_counter() - began, usage.ru_maxrss / 1024, printed)


def row(measure, figure, note="", *, unit="\N{MULTIPLICATION SIGN}"):
    """Print a row of the table."""
    digits = 2 if figure < 10 else 1 if figure < 100 else 0
    print(f"| {measure} | {figure:,.{digits}f}{unit} | {note} |", flush=True)


def rates(jobs, rounds=7):
    """Return each job's rate in each round. A job does some work, and returns how many units."""
    samples = {name: [] for name in jobs}
    for job in jobs.values():
        job()
    for _, (name, job) in itertools.product(range(rounds), jobs.items()):
        began = time.perf_counter()
        units = job()
        samples[name].append(units / (time.perf_counter() - began))
    return {name: np.array(each) for name, each in samples.items()}


def ratio(first, second):
    """Return the median over the rounds of one rate over another."""
    return np.median(first / second)


def single_job(env, steps):
    """Return a job that steps one environment with random actions, resets included."""
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=0)

    def job():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return job


def vector_job(envs, steps):
    """Return a job that steps a vector environment with random actions, resets included."""
    shape = (steps, envs.num_envs)
    actions = list(np.random.default_rng(0).integers(envs.single_action_space.n, size=shape))
    envs.reset(seed=0)

    def job():
        for batch in actions:
            envs.step(batch)
        return steps * envs.num_envs

    return job
