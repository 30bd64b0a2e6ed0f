"""Learns to reach from random weights with Stable-Baselines3's PPO, and writes a submission.

python examples/trifinger-reach/train.py agent
tiltyard evaluate --package agent --track trifinger-reach --output-dir run
"""

import argparse
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import torch
from policy import features, targets
from stable_baselines3 import PPO

from tiltyard.adapters.sb3 import vec_env
from tiltyard.worlds.trifinger.rewards import ReachDistance

NUM_ENVS, STEPS_PER_UPDATE = 64, 32
# Little happens once the tips have arrived, so training episodes are shorter than the track's.
EPISODE_LENGTH = 640
REWARD = -10 * ReachDistance()


class RelativeActions(gymnasium.vector.VectorWrapper):
    """Takes the network's outputs as actions, as `Policy` does."""

    def __init__(self, envs):
        super().__init__(envs)
        self.single_action_space = gymnasium.spaces.Box(-1, 1, (9,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (self.num_envs, 9))

    def reset(self, **arguments):
        self.seen, info = self.env.reset(**arguments)
        return self.seen, info

    def step(self, actions):
        self.seen, *rest = self.env.step(targets(self.seen, actions, self.env.action_space))
        return self.seen, *rest


def train(folder, steps, seed, threads):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("policy.py", "submission.toml"):
        shutil.copy(Path(__file__).with_name(name), folder)
    envs = gymnasium.make_vec(
        "tiltyard/TriFingerReach-v0",
        NUM_ENVS,
        episode_length=EPISODE_LENGTH,
        reward_function=REWARD,
        num_threads=threads,
    )
    model = PPO(
        "MlpPolicy",
        vec_env(RelativeActions(envs), features),
        learning_rate=lambda left: 3e-3 * left,
        n_steps=STEPS_PER_UPDATE,
        batch_size=512,
        n_epochs=5,
        gamma=0.8,
        gae_lambda=0.7,
        policy_kwargs={"log_std_init": -1.0},
        seed=seed,
        device="cpu",
    )
    with (folder / "curve.csv").open("w", buffering=1) as curve:
        print("steps,distance (mm)", file=curve)

        def note(variables, _):
            if variables["dones"].all():
                last = -100 * variables["rewards"].mean()
                print(f"{model.num_timesteps},{last:.1f}", file=curve)
                print(f"{model.num_timesteps:,} steps: the tips end {last:.1f} mm off", flush=True)
            return True

        model.learn(steps, callback=note)
    policy = model.policy
    actor = [*policy.mlp_extractor.policy_net.parameters(), *policy.action_net.parameters()]
    np.savez(folder / "weights.npz", *(each.detach().numpy() for each in actor))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to write the submission")
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, help="physics threads (default: one per core)")
    torch.set_num_threads(1)
    train(**vars(parser.parse_args()))
