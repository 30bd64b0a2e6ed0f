"""Trains a builder from frames with DAgger, and writes a submission and tasks new to it.

python examples/builder-frames/train.py agent
tiltyard evaluate --package agent --track agent/track.toml -o run
"""

import argparse
import shutil
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import torch
from policy import INPUTS, Network, choose
from teacher import teach
from torch.nn.functional import cross_entropy, smooth_l1_loss

from tiltyard.worlds import builder

HERE = Path(__file__).parent
NUM_ENVS, BATCH_SIZE, BUFFER_SIZE = 64, 64, 50_000
EPISODE_STEPS = 80  # Shorter than the track's, so that an agent that is stuck wastes few steps.
REPORT_STEPS = 20_000


def new_tasks(count, seed, taken):
    """Generate tasks without dialogs, and drop those with the start and target of a taken one."""

    def key(task):
        return task.start.tobytes() + task.target.tobytes()

    keys = set(map(key, taken))
    return [
        builder.Task(id=task.id, dialog="", start=task.start, target=task.target)
        for task in builder.generate_tasks(count, seed, max_blocks=3)
        if key(task) not in keys
    ]


def make_envs(tasks):
    """Return environments like the track's that also give the teacher the grid and position."""
    options = tomllib.loads((HERE / "track.toml").read_text())["options"]
    options |= {"vector_state": True, "max_steps": EPISODE_STEPS, "num_threads": 1}
    return gymnasium.make_vec("tiltyard/Builder-v0", NUM_ENVS, tasks=tasks, **options)


class Buffer:
    """The latest observations, with the teacher's labels."""

    def __init__(self):
        self.arrays, self.count = {}, 0

    def add(self, batch, keep):
        places = (self.count + np.arange(keep.sum())) % BUFFER_SIZE
        self.count += len(places)
        for key, part in batch.items():
            if key not in self.arrays:
                self.arrays[key] = np.zeros((BUFFER_SIZE, *part.shape[1:]), part.dtype)
            self.arrays[key][places] = part[keep]

    def sample(self, generator):
        rows = generator.integers(min(self.count, BUFFER_SIZE), size=BATCH_SIZE)
        return {key: torch.from_numpy(array[rows]) for key, array in self.arrays.items()}


def loss(network, batch):
    """Return the imitation loss, plus three auxiliary losses that teach the network to see."""
    logits, estimates = network(*(batch[key] for key in INPUTS))
    return (
        cross_entropy(logits, batch["action"])
        + smooth_l1_loss(estimates["eye"], batch["eye"], beta=0.1)
        + cross_entropy(estimates["column"], batch["column"])
        # Nearly all columns need no click, so the mean over them is small.
        + 20 * cross_entropy(estimates["clicks"].mT, batch["clicks"])
    )


def train(folder, steps, seed):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("policy.py", "submission.toml", "track.toml"):
        shutil.copy(HERE / name, folder)
    unseen = new_tasks(500, 0, taken=[])
    validation = new_tasks(500, 1, taken=unseen)
    builder.save_tasks(unseen, folder / "unseen.jsonl")
    builder.save_tasks(validation, folder / "validation.jsonl")
    envs = make_envs(new_tasks(100 + steps // 50, seed + 2, taken=unseen + validation))

    torch.manual_seed(seed)
    network, buffer, generator = Network(), Buffer(), np.random.default_rng(seed)
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    rounds = range(NUM_ENVS, steps + NUM_ENVS, NUM_ENVS)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, len(rounds), pct_start=0.05)
    observations, _ = envs.reset(seed=seed)
    scores = []
    with (folder / "curve.csv").open("w", buffering=1) as curve:
        print("steps,f1,f1_exact", file=curve)
        for step in rounds:
            # Every episode starts with the same tilt of the camera, so only some rows keep it.
            keep = (observations["agentPos"][:, 3] == -90) | (np.arange(NUM_ENVS) % 4 == 0)
            buffer.add({key: observations[key] for key in INPUTS} | teach(observations), keep)
            # The network acts, and the teacher only labels, so it learns to undo its own mistakes.
            observations, *_, info = envs.step(choose(network, observations, generator))
            if metrics := info.get("metrics"):
                scores += list(np.c_[metrics["f1"], metrics["f1_exact"]][info["_metrics"]])

            optimizer.zero_grad()
            loss(network, buffer.sample(generator)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
            schedule.step()

            if scores and (step % REPORT_STEPS < NUM_ENVS or step == rounds[-1]):
                (f1, exact), scores = np.mean(scores, axis=0), []
                print(f"{step},{f1:.3f},{exact:.3f}", file=curve)
                print(f"{step:,} steps: F1 {f1:.2f}, exact {exact:.2f}", flush=True)
    torch.save(network.state_dict(), folder / "weights.pt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the submission goes")
    parser.add_argument("--steps", type=int, default=600_000)
    parser.add_argument("--seed", type=int, default=0)
    torch.set_num_threads(1)
    train(**vars(parser.parse_args()))
