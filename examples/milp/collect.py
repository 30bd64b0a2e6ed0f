"""Collects the choices of strong branching on set cover, into a folder with one file per instance.

python examples/milp/collect.py samples

Run it again after an interruption, or with more instances, and it adds only what is missing.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

ROOT_CUTS = {"separating/maxrounds": 0, "presolving/maxrestarts": 0}


def play(seed, settings):
    """Branch on pseudocosts through one new instance, and return the strong-branched nodes."""
    random, samples = np.random.default_rng(seed), []
    # The track has no cuts. Every other instance has them at the root, so the network knows both.
    options = {"parameters": ROOT_CUTS} if seed % 2 else {}
    options["generator"] = {"n_rows": settings.rows, "n_cols": settings.columns}
    with gymnasium.make("tiltyard:tiltyard/Milp-v0", max_work=settings.max_work, **options) as env:
        ask_expert = env.action_space.n - 1
        observation, info = env.reset(seed=seed)
        while "score" not in info:
            if len(observation["strong_scores"]):
                samples.append(observation)
                action = observation["action_set"][observation["strong_scores"].argmax()]
            elif not samples or random.random() < settings.expert_share:
                action = ask_expert
            else:
                action = observation["action_set"][observation["pseudocosts"].argmax()]
            observation, *_, info = env.step(action)
    return samples


def save(path, samples):
    """Write the file whole or not at all, so that an interruption leaves no broken one."""
    arrays = {f"{i}/{key}": value for i, each in enumerate(samples) for key, value in each.items()}
    with (draft := path.with_suffix(".part")).open("wb") as file:
        np.savez_compressed(file, **arrays)
    draft.replace(path)


def load(path):
    """Return the samples of one instance."""
    samples = {}
    with np.load(path) as arrays:
        for name, value in arrays.items():
            number, key = name.split("/")
            samples.setdefault(number, {})[key] = value
    return list(samples.values())


def collect(settings, seed):
    """Return the number of new samples."""
    if (path := settings.folder / f"{seed:06}.npz").exists():
        return 0
    save(path, samples := play(seed, settings))
    return len(samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to keep the samples")
    parser.add_argument("--instances", type=int, default=100)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--columns", type=int, default=1000)
    parser.add_argument(
        "--expert-share", type=float, default=0.1, help="the fraction of nodes to sample"
    )
    parser.add_argument("--max-work", type=int, default=200_000, help="the work limit per instance")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    began, total = time.perf_counter(), 0
    job = partial(collect, arguments)
    # SCIP runs without the GIL, so threads are enough.
    with ThreadPoolExecutor(arguments.workers) as pool:
        for done, count in enumerate(pool.map(job, range(arguments.instances)), 1):
            total, seconds = total + count, time.perf_counter() - began
            print(f"{done} instances, {total} new samples, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
