"""Trains a builder with Stable-Baselines3's PPO, and writes a submission and held-out tasks.

python examples/builder/train.py agent
tiltyard evaluate --package agent --track builder-oracle --tasks agent/unseen.jsonl -o run
"""

import argparse
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import torch
from policy import features
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from tiltyard.adapters.sb3 import vec_env
from tiltyard.worlds import builder
from tiltyard.worlds.builder.rewards import Angle, Distance, InPlace, WrongPlacements

# F1 allows any shift, so it would reward a block anywhere. This rewards only the exact cell, and
# leads the agent to look at that cell from two cells away.
OFF_TARGET = Angle() / 90 + 0.2 * abs(Distance() - 2)
REWARD = InPlace().diff() - 0.2 * WrongPlacements() - OFF_TARGET.diff()


def make_envs(tasks, count):
    options = {"render": False, "vector_state": True, "target_in_obs": True}
    envs = gymnasium.make_vec(
        "tiltyard/Builder-v0", count, tasks=tasks, reward_function=REWARD, **options
    )
    return vec_env(envs, features)


def mean_scores(model, envs):
    scores = []

    def note(variables, _):
        if variables["done"]:
            scores.append([variables["info"]["metrics"][key] for key in ("f1", "f1_exact")])

    envs.seed(0)
    evaluate_policy(model, envs, envs.num_envs, deterministic=False, callback=note)
    return np.mean(scores, axis=0)


def train(folder, steps, seed):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("policy.py", "submission.toml"):
        shutil.copy(Path(__file__).with_name(name), folder)
    unseen = builder.generate_tasks(500, seed=0, max_blocks=3)
    builder.save_tasks(unseen, folder / "unseen.jsonl")
    held_out = {task.start.tobytes() + task.target.tobytes() for task in unseen}
    tasks = builder.generate_tasks(5000, seed=seed + 1, max_blocks=3)
    tasks = [task for task in tasks if task.start.tobytes() + task.target.tobytes() not in held_out]

    model = PPO(
        "MlpPolicy",
        make_envs(tasks, 256),
        learning_rate=2e-3,
        n_steps=32,
        batch_size=1024,
        n_epochs=3,
        gamma=0.97,
        gae_lambda=0.9,
        ent_coef=0.01,
        seed=seed,
        device="cpu",
    )
    trial_envs = make_envs(tasks, 128)
    with (folder / "curve.csv").open("w", buffering=1) as curve:
        print("steps,f1,f1_exact", file=curve)
        while model.num_timesteps < steps:
            model.learn(min(steps, 32_768), reset_num_timesteps=False)
            f1, exact = mean_scores(model, trial_envs)
            print(f"{model.num_timesteps},{f1:.3f},{exact:.3f}", file=curve)
            print(f"{model.num_timesteps:,} steps: F1 {f1:.2f}, exact {exact:.2f}", flush=True)
    policy = model.policy
    actor = [*policy.mlp_extractor.policy_net.parameters(), *policy.action_net.parameters()]
    np.savez(folder / "weights.npz", *(each.detach().numpy() for each in actor))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder to write the submission to")
    parser.add_argument("--steps", type=int, default=500_000, help="steps to train for")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the training run")
    torch.set_num_threads(1)
    train(**vars(parser.parse_args()))
