"""A flying builder that finds its place, and what is left to build, in the current frame.

It reads only the frame and the target, and has no memory. It needs PyTorch and the `weights.pt`
of `train.py`.
"""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import grid_sample

INPUTS = ("pov", "target_grid")

# The network chooses a row of this table of flat actions. Rows 1 to 6 place that colour.
WAIT, BREAK, WEST, EAST, NORTH, SOUTH, DOWN, UP = 0, *range(7, 14)
ACTIONS = np.zeros((14, 13), np.float32)
ACTIONS[1:8, 5:12] = np.eye(7)
ACTIONS[[WEST, EAST], 1] = -1, 1
ACTIONS[[NORTH, SOUTH], :2] = (-1, 1e-6), (1, 1e-6)  # With exactly 0 it would fly where it looks.
ACTIONS[[DOWN, UP], 2] = -0.962, 0.962  # A third of a cell.
ACTIONS[:, 4] = -1  # Every action tilts the camera, until it looks straight down.

# The (x, z) of each column of the zone.
COLUMNS = torch.cartesian_prod(torch.arange(-5.0, 6), torch.arange(-5.0, 6))
LEVELS = 6  # Higher blocks are too close to a flyer that can still reach the ground.


def project(eye):
    """Return where the top of each cell is in the frame, from -1 to 1, for a camera facing down."""
    depth = (eye[:, 1, None] - (torch.arange(LEVELS) - 0.5)).clamp(min=0.5)
    return (COLUMNS - eye[:, None, ::2])[:, :, None] / depth[:, None, :, None]


def layers(*modules):
    return nn.Sequential(*(each for module in modules for each in (module, nn.ReLU())))


class Network(nn.Module):
    """Locates the eye, compares each column with its target, and attends to one to act on."""

    def __init__(self, channels=16, width=64):
        super().__init__()
        self.pixels = layers(nn.Conv2d(3, channels, 4, 2, 1))
        self.view = nn.Sequential(
            layers(nn.Conv2d(channels, 16, 4, 2, 1), nn.Conv2d(16, 16, 4, 2, 1)),
            nn.Flatten(),
            layers(nn.Linear(16 * 8 * 8, 128), nn.Linear(128, 128)),
        )
        self.eye = nn.Linear(128, 3)
        self.seen = nn.Conv2d(channels, channels, 3, padding=1)
        self.wanted = nn.Embedding(7, channels)
        self.columns = layers(nn.Linear(LEVELS * channels + 5, width), nn.Linear(width, width))
        self.clicks = nn.Linear(width, BREAK + 1)
        self.attention = nn.Linear(width, 1)
        self.actor = nn.Sequential(
            layers(nn.Linear(width + 5 + 128, 128)), nn.Linear(128, len(ACTIONS))
        )

    def forward(self, pov, target_grid):
        """Return the logits of the actions, and the estimates that training also corrects."""
        pixels = self.pixels(pov.permute(0, 3, 1, 2) / 64 - 2)
        view = self.view(pixels)
        eye = 4 * self.eye(view)

        # Each cell gets the features of the place where it would appear, and its target colour.
        seen = grid_sample(self.seen(pixels), project(eye.detach()), align_corners=False)
        wanted = self.wanted(target_grid[:, :LEVELS].flatten(2).mT.long())
        cells = (seen.permute(0, 2, 3, 1) + wanted).relu().flatten(2)

        # Each column also gets the way to it. Only its own loss trains the estimate of the eye.
        way = COLUMNS - eye.detach()[:, None, ::2]
        way = torch.cat([way / 4, (2 * way).tanh(), way.norm(dim=2, keepdim=True) / 4], 2)
        columns = self.columns(torch.cat([cells, way], 2))
        attention = self.attention(columns)[..., 0]
        chosen = (attention.softmax(1)[:, None] @ torch.cat([columns, way], 2))[:, 0]
        logits = self.actor(torch.cat([chosen, view], 1))
        return logits, {"eye": eye, "clicks": self.clicks(columns), "column": attention}


@torch.no_grad()
def choose(network, observations, generator):
    """Sample an action for each row. The likeliest one alone can go round in circles."""
    logits, _ = network(*(torch.tensor(observations[key]) for key in INPUTS))
    return ACTIONS[np.argmax(logits.numpy() + generator.gumbel(size=logits.shape), axis=1)]


class Policy:
    def __init__(self, observation_space, action_space):
        torch.set_num_threads(1)
        self.network = Network()
        self.network.load_state_dict(torch.load(Path(__file__).with_name("weights.pt")))

    def reset(self, seed, seat):
        self.generator = np.random.default_rng(seed)

    def act(self, observation):
        batch = {key: observation[key][None] for key in INPUTS}
        return choose(self.network, batch, self.generator)[0]
