"""Imitates strong branching on set cover (Gasse et al., 2019), and writes a submission.

python examples/milp/train.py agent
tiltyard evaluate --package agent --track milp-branching -o run
tiltyard evaluate --baseline pseudocost --track milp-branching -o pseudocost
tiltyard compare run pseudocost --metric nodes
"""

import argparse
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch
from policy import WEIGHTS, Network

EXPERT_SHARE = 0.2
SHARPNESS = 4
BATCH = 8


def collect(seed, max_work):
    """Play one new instance by pseudocosts, and return the nodes at which the expert was asked."""
    random, samples = np.random.default_rng(seed), []
    with gymnasium.make("tiltyard:tiltyard/Milp-v0", max_work=max_work) as env:
        ask_expert = env.action_space.n - 1
        observation, info = env.reset(seed=seed)
        while "score" not in info:
            if len(observation["strong_scores"]):
                samples.append(observation)
                action = observation["action_set"][observation["strong_scores"].argmax()]
            elif not samples or random.random() < EXPERT_SHARE:
                action = ask_expert
            else:
                action = observation["action_set"][observation["pseudocosts"].argmax()]
            observation, *_, info = env.step(action)
    return samples


def loss(network, sample):
    """Return the cross-entropy to soft labels, which teach more than the best candidate alone."""
    labels = (SHARPNESS * torch.tensor(sample["strong_scores"]).log()).softmax(0).float()
    return torch.nn.functional.cross_entropy(network(sample), labels)


@torch.no_grad()
def quality(choose, samples):
    """Return the expert's score of the chosen candidate over that of its own, on average."""
    scores = [sample["strong_scores"] / sample["strong_scores"].max() for sample in samples]
    return np.mean([row[choose(each).argmax()] for row, each in zip(scores, samples, strict=True)])


def train(network, samples, epochs):
    """Yield after each epoch."""
    network.scale_variables.fit(stacked(samples, "variable_features"))
    network.scale_rows.fit(stacked(samples, "row_features"))
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    for epoch in range(1, epochs + 1):
        for batch in torch.randperm(len(samples)).split(BATCH):
            optimizer.zero_grad()
            torch.stack([loss(network, samples[i]) for i in batch]).mean().backward()
            optimizer.step()
        schedule.step()
        yield epoch


def stacked(samples, key):
    return torch.tensor(np.concatenate([sample[key] for sample in samples]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to write the submission")
    parser.add_argument("--instances", type=int, default=50, help="a tenth are held out")
    parser.add_argument("--max-work", type=int, default=150_000, help="for each instance")
    parser.add_argument("--epochs", type=int, default=12)
    arguments = parser.parse_args()
    (folder := arguments.folder).mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    began = time.perf_counter()

    # SCIP runs without the GIL, so threads are enough.
    with ThreadPoolExecutor(2) as pool:
        play = partial(collect, max_work=arguments.max_work)
        episodes = list(pool.map(play, range(arguments.instances)))
    held_out = [sample for episode in episodes[::10] for sample in episode]
    samples = [sample for i, episode in enumerate(episodes) if i % 10 for sample in episode]
    print(f"{len(samples)} samples after {time.perf_counter() - began:.0f} s")

    network, baseline = Network(), quality(lambda sample: sample["pseudocosts"], held_out)
    with (folder / "curve.csv").open("w", buffering=1) as curve:
        print("epoch,network,pseudocosts", file=curve)
        for epoch in train(network, samples, arguments.epochs):
            print(f"{epoch},{quality(network, held_out):.3f},{baseline:.3f}", file=curve)
    torch.save(network.state_dict(), folder / WEIGHTS)
    for name in ("policy.py", "submission.toml"):
        shutil.copy(Path(__file__).with_name(name), folder)
    print(f"wrote {folder} after {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
