"""A walking builder that sees its target. It needs NumPy and the `weights.npz` of `train.py`."""

from pathlib import Path

import numpy as np

# The (x, y, z) of each cell of a flattened grid, from the ground up.
CELLS = np.indices((9, 11, 11)).reshape(3, -1).T[:, [1, 0, 2]] - (5, 1, 5)
# A cell needs nothing (0), a block of one colour (1 to 6), or emptying.
EMPTYING = np.int8(7)
REACH = np.arange(40, dtype=np.float32) / 5


def features(observations):
    """Return, for a batch, where the next cell to change is, and which click would be correct."""
    grid, target = (observations[key].reshape(-1, len(CELLS)) for key in ("grid", "target_grid"))
    needs = (grid != target) * np.where(grid, EMPTYING, target)
    eye, (pitch, yaw) = observations["agentPos"][:, :3], np.radians(observations["agentPos"].T[3:])
    pose = eye, pitch, yaw
    return np.column_stack([*next_cell(needs, *pose), *correct_clicks(needs, grid, *pose)])


def next_cell(needs, eye, pitch, yaw):
    cell = (needs > 0).argmax(axis=1)
    is_block = needs[np.arange(len(needs)), cell] == EMPTYING
    dx, dy, dz = (CELLS[cell] - eye).T
    far, dy = np.hypot(dx, dz), dy - 0.5 * ~is_block
    turn = (np.arctan2(dx, -dz) - yaw + np.pi) % (2 * np.pi) - np.pi
    tilt = np.arctan2(dy, far) - pitch
    angles = np.sin(turn), np.cos(turn), np.tanh(5 * turn), np.tanh(5 * tilt), pitch
    return far / 4, dy / 2, *angles, eye[:, 1], is_block


def correct_clicks(needs, grid, eye, pitch, yaw):
    """Follow the line of sight to the first solid cell, and to the empty one in front of that."""
    sight = np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), -np.cos(yaw) * np.cos(pitch)])
    x, y, z = np.rint(eye.T[..., None] + sight[..., None] * REACH).astype(int)
    in_zone = (abs(x) <= 5) & (abs(z) <= 5) & (abs(y - 3) <= 4)
    rows = np.arange(len(grid))
    along = rows[:, None], in_zone * (121 * (y + 1) + 11 * (x + 5) + z + 5)
    hit = (in_zone & (grid[along] > 0) | (y < -1)).argmax(axis=1)
    needs = in_zone * needs[along]
    to_place = needs[rows, hit - 1] * (hit > 0)
    return *(to_place == colour for colour in range(1, 7)), needs[rows, hit] == EMPTYING


class Policy:
    def __init__(self, observation_space, action_space):
        with np.load(Path(__file__).with_name("weights.npz")) as saved:
            arrays = list(saved.values())
        self.layers = list(zip(arrays[::2], arrays[1::2], strict=True))

    def reset(self, seed, seat):
        self.generator = np.random.default_rng(seed)

    def act(self, observation):
        (values,) = features({key: np.array([part]) for key, part in observation.items()})
        for weight, bias in self.layers:
            logits = weight @ values + bias
            values = np.tanh(logits)
        # Sample, as in training, since always taking the likeliest action can get stuck in a loop.
        return int(np.argmax(logits + self.generator.gumbel(size=len(logits))))
