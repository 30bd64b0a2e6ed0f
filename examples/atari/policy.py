"""A Pong player that reads RAM. It needs NumPy and `weights.npz`, which `train.py` writes."""

from pathlib import Path

import numpy as np

BALL_X, BALL_Y, RIGHT_PADDLE, LEFT_PADDLE, FIRST_SEAT_MARKER = 49, 54, 60, 59, 128
BALL_VX, BALL_VY = 58, 56


def features(ram):
    """Return the ball as seen from one's own paddle, so that both seats learn the same game."""
    side, paddle = (1, RIGHT_PADDLE) if ram[FIRST_SEAT_MARKER] else (-1, LEFT_PADDLE)
    x, y, own = ram[[BALL_X, BALL_Y, paddle]] - 128.0
    vx, vy = ram[[BALL_VX, BALL_VY]].view(np.int8)
    in_play = ram[BALL_Y] > 0
    ball = np.array([side * x / 32, y / 48, (y - own) / 24, side * vx, vy / 2, 1])
    return np.append(in_play * ball, own / 48)


class Policy:
    def __init__(self, observation_space, action_space, weights=None):
        with np.load(weights or Path(__file__).with_name("weights.npz")) as saved:
            arrays = list(saved.values())
        self.layers = list(zip(arrays[::2], arrays[1::2], strict=True))

    def reset(self, seed, seat):
        self.generator = np.random.default_rng(seed)

    def act(self, observation):
        values = features(observation)
        for weight, bias in self.layers:
            logits = weight @ values + bias
            values = np.tanh(logits)
        # A sample, as in training: the likeliest action alone may never serve.
        return int(np.argmax(logits + self.generator.gumbel(size=len(logits))))
