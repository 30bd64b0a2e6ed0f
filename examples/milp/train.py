"""Trains a network to imitate strong branching, on what `collect.py` wrote, as a submission.

python examples/milp/train.py samples agent
tiltyard evaluate --package agent --track milp-branching -o run
python benchmarks/milp_learner.py agent
"""

import argparse
import shutil
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from collect import load
from policy import WEIGHTS, dense_matrix, graph, logits

MESSAGES = 8
LAYERS = {"message": (5, 32, MESSAGES), "score": (9 + 4 * MESSAGES, 64, 32, 1)}
SHARPNESS = 4
BATCH = 8


class Example(NamedTuple):
    graph: list
    scores: torch.Tensor  # The strong branching scores, divided by their maximum.
    pseudocosts: np.ndarray


def examples(paths):
    for path in paths:
        for sample in load(path):
            # Skip a sample whose strong branching was stopped by the work limit.
            if (scores := sample["strong_scores"]).all():
                arrays = map(torch.tensor, graph(sample, dense_matrix(sample)))
                scores = torch.tensor(scores / scores.max()).float()
                yield Example(list(arrays), scores, sample["pseudocosts"])


def new_weights():
    weights = {}
    for name, sizes in LAYERS.items():
        for i, (inputs, outputs) in enumerate(pairwise(sizes)):
            weights[f"{name}_weight{i}"] = torch.randn(inputs, outputs) * 0.5 / inputs**0.5
            weights[f"{name}_bias{i}"] = torch.zeros(outputs)
    return {name: each.requires_grad_() for name, each in weights.items()}


def loss(weights, example):
    """Return the cross-entropy to soft labels, which teach more than the best candidate alone."""
    labels = (SHARPNESS * example.scores.log()).softmax(0)
    return torch.nn.functional.cross_entropy(logits(weights, *example.graph, torch), labels)


@torch.no_grad()
def quality(score, held_out):
    """Return the chosen candidate's strong branching score relative to the best, on average."""
    return np.mean([each.scores[score(each).argmax()] for each in held_out])


def train(weights, training, epochs):
    """Yield after each epoch."""
    optimizer = torch.optim.AdamW(weights.values(), fused=True)
    steps = epochs * -(-len(training) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
    for epoch in range(1, epochs + 1):
        for batch in torch.randperm(len(training)).split(BATCH):
            optimizer.zero_grad()
            torch.stack([loss(weights, training[i]) for i in batch]).mean().backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            schedule.step()
        yield epoch


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samples", type=Path, help="a folder that collect.py wrote")
    parser.add_argument("folder", type=Path, help="where to write the submission")
    parser.add_argument("--epochs", type=int, default=30)
    arguments = parser.parse_args()
    if len(paths := sorted(arguments.samples.glob("*.npz"))) < 2:
        parser.error(f"{arguments.samples} has fewer than two instances. Run collect.py first")
    (folder := arguments.folder).mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    began = time.perf_counter()

    held_out = list(examples(paths[::7]))
    training = list(examples(path for i, path in enumerate(paths) if i % 7))
    print(f"{len(training)} samples to train on, and {len(held_out)} held out")
    weights = new_weights()
    baseline = quality(lambda each: each.pseudocosts, held_out)
    with (folder / "curve.csv").open("w", buffering=1) as curve:
        print("epoch,network,pseudocosts", file=curve)
        for epoch in train(weights, training, arguments.epochs):
            reached = quality(lambda each: logits(weights, *each.graph, torch), held_out)
            print(f"{epoch},{reached:.3f},{baseline:.3f}", file=curve)
    np.savez(folder / WEIGHTS, **{name: each.detach() for name, each in weights.items()})
    for name in ("policy.py", "submission.toml"):
        shutil.copy(Path(__file__).with_name(name), folder)
    print(f"wrote {folder} after {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
