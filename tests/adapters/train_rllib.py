"""Runs real PPO iterations with RLlib's defaults, and prints what each job learned from."""

import json

from ray.rllib.algorithms.ppo import PPOConfig
from ray.tune import register_env

from tiltyard.adapters.rllib import SingleAgentEnv, local_ray
from tiltyard.worlds import atari

SELF_PLAY = {"policies": {"all"}, "policy_mapping_fn": lambda *_, **__: "all"}


def train(config, steps, runners=0):
    config = config.env_runners(num_env_runners=runners)
    algorithm = config.training(
        train_batch_size_per_learner=steps, minibatch_size=64, num_epochs=1
    ).build_algo()
    results = [algorithm.train() for _ in range(2)]
    algorithm.stop()
    sampled, learned = results[-1]["env_runners"], results[-1]["learners"]
    return {
        "episodes": int(sampled["num_episodes_lifetime"]),
        "steps by seat": sorted(map(int, sampled["num_agent_steps_sampled_lifetime"].values())),
        "losses": [
            float(module["total_loss"]) for module in learned.values() if "total_loss" in module
        ],
    }


def atari_config(**options):
    return PPOConfig().environment("atari", env_config=options).multi_agent(**SELF_PLAY)


if __name__ == "__main__":
    with local_ray(num_cpus=2):
        register_env("atari", atari.multi_agent_env)
        builder = {"id": "tiltyard/Builder-v0", "max_steps": 50}
        reports = {
            "pong": train(atari_config(game="pong", max_cycles=200), 128, runners=1),
            "warlords": train(atari_config(game="warlords", obs_type="ram", frame_skip=60), 300),
            "builder": train(PPOConfig().environment(SingleAgentEnv, env_config=builder), 128),
        }
    print("\nREPORT", json.dumps(reports))
