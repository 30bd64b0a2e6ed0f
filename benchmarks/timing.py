"""Times several jobs in turn, so that a machine's changing mood affects them all alike."""

import itertools
import time

import gymnasium
import numpy as np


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


def cartpole_job():
    return single_job(gymnasium.make("CartPole-v1").unwrapped, 50_000)
