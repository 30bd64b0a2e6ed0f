"""Trains a Pong player with PPO against a pool of its past selves, and writes a submission.

python examples/atari/train.py agent
tiltyard evaluate --package agent --track atari-pong --opponent scripted --episodes 5 -o run
"""

import argparse
import copy
import json
import random
import runpy
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from ppo import Network, Steps, update

from tiltyard.worlds import atari

# The track's rules.
RULES = {"game": "pong", "frame_skip": 4, "sticky_actions": 0.25, "noop_max": 30, "referee": True}
GAMES, ROLLOUT = 32, 64
# In this many games, an earlier copy of the network plays one seat. The learner plays all others.
POOL_GAMES = 16
POOL_SIZE, UPDATES_PER_SELF = 20, 10
POINTS_ON_CURVE = 8


class Recipe(NamedTuple):
    choices: dict  # The submission's options.
    inputs: dict  # The options that give the network what `Policy.as_trained` makes of those.
    steps: int
    learning_rate: float
    epochs: int
    minibatch: int


PICTURES = {"obs_type": "preprocessed", "channels_first": True, "own_side": True}
RECIPES = {
    "state": Recipe({"obs_type": "state"}, {"frame_stack": 2}, 1_000_000, 2e-3, 4, 512),
    "pixels": Recipe(PICTURES, {"screen_size": 42}, 10_000_000, 1e-3, 3, 256),
}


class SelfPlay:
    """Games with one row for each seat. Each seat sees the game from its own side."""

    def __init__(self, options, seed, device):
        games = atari.vector_env(num_envs=GAMES, autoreset_mode="SameStep", **RULES, **options)
        self.envs, self.device = games.per_player(), device
        self.observations = self.tensor(self.envs.reset(seed=seed * GAMES)[0])
        self.envs.action_space.seed(seed)
        # Past selves take the first and the second seat in turn.
        self.past = torch.tensor([2 * game + game % 2 for game in range(POOL_GAMES)])
        self.own = torch.tensor([row for row in range(2 * GAMES) if row not in self.past])

    def tensor(self, array):
        return torch.as_tensor(array, device=self.device)

    def step(self, actions):
        observations, rewards, terminated, truncated, _ = self.envs.step(actions)
        self.observations = self.tensor(observations)
        # Treat each rally as an episode, because later points do not depend on its actions.
        return self.tensor(rewards).float(), self.tensor(terminated | truncated | (rewards != 0))

    def samples(self):
        """Return observations of random play."""
        seen = []
        for _ in range(ROLLOUT):
            self.step(self.envs.action_space.sample())
            seen.append(self.observations)
        return torch.cat(seen)

    @torch.no_grad()
    def play(self, learner, rival):
        """Return the learner's steps, and its values of where they end."""
        steps, actions = [], self.tensor(np.zeros(2 * GAMES, np.int64))
        for _ in range(ROLLOUT):
            seen = self.observations[self.own]
            policy, values = learner(seen)
            actions[self.own] = chosen = policy.sample()
            actions[self.past] = rival(self.observations[self.past])[0].sample()
            rewards, ends = (each[self.own] for each in self.step(actions.cpu().numpy()))
            steps.append((seen, chosen, policy.log_prob(chosen), values, rewards, ends))
        last_values = learner(self.observations[self.own])[1]
        return Steps(*map(torch.stack, zip(*steps, strict=True))), last_values


def points_won(folder, choices, steps):
    """Return the share of points that the submission wins from `scripted`, in each seat."""
    policy, points = runpy.run_path(folder / "policy.py")["Policy"](None, None), []
    for seat in ("first_0", "second_0"):
        env = atari.single_agent_env(opponents="scripted", seat=seat, **RULES, **choices)
        observation, _ = env.reset(seed=1)
        policy.reset(1, seat)
        for _ in range(steps):
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            points += [reward > 0] if reward else []
            if terminated or truncated:
                observation, _ = env.reset()
    return np.mean(points or 0)


def train(folder, recipe, steps, seed, device):
    recipe = RECIPES[recipe]
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("policy.py"), folder)
    options = "".join(f"{key} = {json.dumps(value)}\n" for key, value in recipe.choices.items())
    (folder / "submission.toml").write_text(f'name = "PPO self-play"\n\n[options]\n{options}')
    random.seed(seed)
    torch.manual_seed(seed)

    games = SelfPlay(recipe.choices | recipe.inputs, seed, device)
    learner = Network(games.samples().cpu(), games.envs.single_action_space.n).to(device)
    optimizer = torch.optim.Adam(learner.parameters(), eps=1e-5, fused=True)
    pool, updates = [], -(-(steps or recipe.steps) // (GAMES * ROLLOUT))
    with (folder / "curve.csv").open("w", buffering=1) as curve:
        print("steps,share of points against scripted", file=curve)
        for done in range(updates):
            if done % UPDATES_PER_SELF == 0:
                pool = [*pool, copy.deepcopy(learner)][-POOL_SIZE:]
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * (1 - done / updates)
            played = games.play(learner, random.choice(pool))
            update(learner, optimizer, *played, recipe.epochs, recipe.minibatch)
            if (updates - done - 1) % -(-updates // POINTS_ON_CURVE) == 0:
                learner.save(folder / "weights.npz")
                so_far = (done + 1) * GAMES * ROLLOUT
                share = points_won(folder, recipe.choices, min(updates * 20, 3000))
                print(f"{so_far},{share:.3f}", file=curve)
                print(f"{so_far:,} steps: {share:.0%} of the points against scripted", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to write the submission")
    parser.add_argument("--recipe", choices=RECIPES, default="state", help="the network's input")
    parser.add_argument("--steps", type=int, help="training steps, summed over all games")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    torch.set_num_threads(1)
    train(**vars(parser.parse_args()))
