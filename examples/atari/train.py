"""Trains a Pong player against itself with RLlib's PPO, and writes a submission.

python examples/atari/train.py agent
tiltyard evaluate --package agent --track atari-pong --episodes 5 -o run
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import torch
from policy import Policy, features
from ray.rllib.algorithms.ppo import PPOConfig
from ray.tune import register_env

from tiltyard import reward
from tiltyard.adapters.rllib import local_ray
from tiltyard.worlds import atari
from tiltyard.worlds.atari.rewards import OwnScore

# The track's rules, and the choices in submission.toml.
GAME = {"game": "pong", "frame_skip": 4, "sticky_actions": 0.25, "noop_max": 30}
GAME |= {"obs_type": "ram", "player_marker": True}
# A player is charged for its own misses. Those of the other side say little about its play.
REWARD = reward.minimum(OwnScore(), 0)


def save(module, folder):
    actor = [*module.encoder.actor_encoder.parameters(), *module.pi.parameters()]
    np.savez(folder / "weights.npz", *(each.detach().numpy() for each in actor))


def lead_over_random(folder, games=4):
    env, total = atari.single_agent_env(opponents="random", max_cycles=20_000, **GAME), 0
    policy = Policy(env.observation_space, env.action_space, folder / "weights.npz")
    for seed in range(1, games + 1):
        policy.reset(seed, "first_0")
        (observation, _), ends = env.reset(seed=seed), ()
        while not any(ends):
            observation, points, *ends, _ = env.step(policy.act(observation))
            total += points
    return total / games


def train(folder, steps, seed):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("policy.py", "submission.toml"):
        shutil.copy(Path(__file__).with_name(name), folder)
    register_env("atari", atari.multi_agent_env)
    batch = min(steps, 4000)
    algorithm = (
        PPOConfig()
        .environment("atari", env_config=GAME | {"features": features, "reward_function": REWARD})
        .multi_agent(policies={"both"}, policy_mapping_fn=lambda *_, **__: "both")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
        .rl_module(model_config={"fcnet_hiddens": [64, 64], "vf_share_layers": False})
        .training(train_batch_size_per_learner=batch, minibatch_size=min(batch, 500), num_epochs=6)
        .training(lr=2e-3, gamma=0.97, lambda_=0.9, clip_param=0.2, use_kl_loss=False)
        .training(entropy_coeff=0.003, grad_clip=1.0)
        .debugging(seed=seed)
        .build_algo()
    )
    with (folder / "curve.csv").open("w", buffering=1) as curve:
        print("steps,points against random", file=curve)
        for done in range(batch, steps + 1, batch):
            algorithm.train()
            if done % 20_000 == 0 or done + batch > steps:
                save(algorithm.get_module("both"), folder)
                lead = lead_over_random(folder)
                print(f"{done},{lead}", file=curve)
                print(f"{done:,} steps: {lead:+.1f} points a game against random", flush=True)
    algorithm.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the submission goes")
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    torch.set_num_threads(1)
    with local_ray(num_cpus=1):
        train(**vars(parser.parse_args()))
