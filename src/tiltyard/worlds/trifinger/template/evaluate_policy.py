#!/usr/bin/env python3
"""Runs one episode, and stores its log for the judge to replay.

    python3 evaluate_policy.py TRAJECTORY_JSON LOG_PATH

Replace `RandomPolicy` with your own. You may change `action_type` and `step_size`, and wrap the
environment as you like: only the actions that reach it are scored.
"""

import argparse
from typing import Any

import gymnasium


class RandomPolicy:
    """Acts uniformly at random."""

    def __init__(self, action_space: gymnasium.Space[Any]) -> None:
        self.action_space = action_space
        self.action_space.seed(0)

    def predict(self, observation: dict[str, Any], t: int) -> Any:
        """Return the action to take at time `t`, in milliseconds."""
        return self.action_space.sample()


def main() -> None:
    """Play the trajectory that the judge has given."""
    parser = argparse.ArgumentParser(description="Run one episode, and store its log.")
    parser.add_argument("trajectory", help="the goals, as JSON")
    parser.add_argument("log_path", help="where to store the log")
    arguments = parser.parse_args()

    env = gymnasium.make(
        "tiltyard:tiltyard/TriFinger-v0",
        goal_trajectory=arguments.trajectory,
        log_path=arguments.log_path,
        action_type="position",
        step_size=10,
    )
    policy = RandomPolicy(env.action_space)

    observation, info = env.reset()
    total, done = 0.0, False
    while not done:
        action = policy.predict(observation, info["time_index"])
        observation, reward, _, done, info = env.step(action)
        total += float(reward)
    print(f"Total reward: {total:.3f}")


if __name__ == "__main__":
    main()
