"""Plays the network that `train.py` has saved, with NumPy alone."""

from pathlib import Path

import numpy as np

START = np.tile((0.0, 0.9, -1.7), 3)
# An output of 1 puts a joint's target this many rad from its current angle.
STRIDE = 0.3


def features(observation):
    """Return the joint angles and velocities and each tip's offset to its goal, scaled near 1."""
    sensors = observation["observation"]
    offsets = observation["desired_goal"] - observation["achieved_goal"]
    angles, velocities = sensors[..., :9], sensors[..., 9:18]
    return np.concatenate((2 * (angles - START), velocities / 5, 30 * offsets), -1)


def targets(observation, outputs, action_space):
    wanted = observation["observation"][..., :9] + STRIDE * outputs.clip(-1, 1)
    return wanted.astype(np.float32).clip(action_space.low, action_space.high)


class Policy:
    def __init__(self, observation_space, action_space):
        self.action_space = action_space
        with np.load(Path(__file__).with_name("weights.npz")) as saved:
            arrays = list(saved.values())
        self.layers = list(zip(arrays[::2], arrays[1::2], strict=True))

    def act(self, observation):
        values = features(observation)
        for weight, bias in self.layers:
            outputs = weight @ values + bias
            values = np.tanh(outputs)
        return targets(observation, outputs, self.action_space)
