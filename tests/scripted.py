"""Rewards that play back fixed values, and the two ways to run an expression over them."""

from typing import NamedTuple

import numpy as np

from tiltyard import reward


class Frame(NamedTuple):
    """A state with the values of two leaves. In a batch, they are arrays."""

    a: float
    b: float


class Frames:
    def __init__(self, frames):
        self._frames = frames
        self.a, self.b = np.array(frames, float).T

    def __getitem__(self, row):
        return self._frames[row]


class A(reward.RewardFunction):
    """Batched."""

    def extract(self, state, done=False):
        return state.a

    def extract_batch(self, states, done, rows):
        return states.a


class B(reward.RewardFunction):
    """Scalar."""

    def extract(self, state, done=False):
        return state.b


def run_single(expression, frames):
    """Return the values of an episode, which end early with the type of an error."""
    bound, values = reward.bind(expression), []
    bound.before_reset(frames[0])
    for step, frame in enumerate(frames):
        try:
            values.append(bound.extract(frame, step == len(frames) - 1))
        except Exception as error:
            return [*values, type(error)]
    return values


def run_batched(expression, frames):
    """Do the same in the middle row of a batch, between rows that have left."""
    bound, values = reward.bind_batch(expression, 3), []
    rows = np.array([False, True, False])
    bound.before_reset(Frames([frames[0]] * 3), rows)
    for step, frame in enumerate(frames):
        states = Frames([Frame(0.0, 0.0), frame, Frame(np.nan, -1.0)])
        try:
            values.append(bound.extract(states, rows & (step == len(frames) - 1), rows).item(1))
        except Exception as error:
            return [*values, type(error)]
    return values


def exactly(values):
    """Make lists compare bit for bit: -0.0 is not 0.0, and NaN is NaN."""
    return [repr(value) for value in values]
