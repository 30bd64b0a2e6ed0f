"""A player for either seat. It needs NumPy and `weights.npz`, which `train.py` writes."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def convolve(weight, pictures):
    """Slide the filters over (channels, height, width), with a stride of half their size."""
    side = weight.shape[-1]
    windows = sliding_window_view(pictures, (side, side), (1, 2))[:, :: side // 2, :: side // 2]
    return np.tensordot(weight, windows, [(1, 2, 3), (0, 3, 4)])


class Policy:
    def __init__(self, observation_space, action_space):
        with np.load(Path(__file__).with_name("weights.npz")) as saved:
            self.mean, self.scale, *arrays = saved.values()
        self.layers = list(zip(arrays[::2], arrays[1::2], strict=True))

    def reset(self, seed, seat):
        self.before = None

    def as_trained(self, observation):
        """Return pictures at half their size, or the named state of the last two steps."""
        if observation.ndim == 3:
            return observation.reshape(-1, 42, 2, 42, 2).mean((2, 4), dtype=np.float32)
        before, self.before = observation if self.before is None else self.before, observation
        return np.concatenate([before, observation])

    def act(self, observation):
        values = (self.as_trained(observation) - self.mean) / self.scale
        for weight, bias in self.layers:
            if weight.ndim == 4:
                logits = convolve(weight, values) + bias[:, None, None]
            else:
                logits = weight @ values.ravel() + bias
            values = np.maximum(logits, 0)
        return int(logits.argmax())
