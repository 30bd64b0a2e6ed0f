"""A network for named state or for pictures, and PPO's update of it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

DISCOUNT, GAE_LAMBDA, CLIP, ENTROPY = 0.98, 0.9, 0.2, 0.01


class Network(nn.Module):
    """Returns the action distribution and the value. `samples` are used to normalise inputs."""

    def __init__(self, samples, actions):
        super().__init__()
        samples, width = samples.float(), 128
        if samples.ndim == 2:
            scale = samples.std(0).clamp(min=0.1)
            layers = [nn.Linear(samples.shape[1], width), nn.ReLU(), nn.Linear(width, width)]
        else:
            # Subtracting the mean image leaves only the moving objects.
            scale = torch.tensor(32.0)
            layers = [nn.Conv2d(samples.shape[1], 16, 4, 2), nn.ReLU(), nn.Conv2d(16, 16, 4, 2)]
            layers += [nn.ReLU(), nn.Flatten()]
            layers.append(nn.Linear(nn.Sequential(*layers)(samples[:1]).numel(), width))
        self.register_buffer("mean", samples.mean(0))
        self.register_buffer("scale", scale)
        self.body = nn.Sequential(*layers, nn.ReLU())
        self.actor, self.critic = nn.Linear(width, actions), nn.Linear(width, 1)
        for layer in self.modules():
            if hasattr(layer, "weight"):
                nn.init.orthogonal_(layer.weight, 2**0.5 if layer in self.body else 0.01)
                nn.init.zeros_(layer.bias)

    def forward(self, observations):
        hidden = self.body((observations - self.mean) / self.scale)
        policy = Categorical(logits=self.actor(hidden), validate_args=False)
        return policy, self.critic(hidden)[:, 0]

    def save(self, path):
        """Write what `policy.py` reads."""
        arrays = [self.mean, self.scale, *self.body.parameters(), *self.actor.parameters()]
        np.savez(path, *(each.detach().cpu().numpy() for each in arrays))


class Steps(NamedTuple):
    """What the learner did in some seats. Each tensor begins with the axes (steps, seats)."""

    observations: torch.Tensor
    actions: torch.Tensor
    log_probs: torch.Tensor
    values: torch.Tensor
    rewards: torch.Tensor
    ends: torch.Tensor


def advantages_of(steps, last_values):
    """Return generalised advantage estimates."""
    advantages, running, later = torch.zeros_like(steps.values), 0, last_values
    for step in reversed(range(len(advantages))):
        discount = DISCOUNT * ~steps.ends[step]
        td_error = steps.rewards[step] + discount * later - steps.values[step]
        advantages[step] = running = td_error + discount * GAE_LAMBDA * running
        later = steps.values[step]
    return advantages


def update(network, optimizer, steps, last_values, epochs, minibatch):
    advantages = advantages_of(steps, last_values).flatten()
    observations, actions, log_probs, values = (each.flatten(0, 1) for each in steps[:4])
    returns = advantages + values
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(epochs):
        for rows in torch.randperm(len(actions)).split(minibatch):
            policy, value = network(observations[rows])
            ratio = (policy.log_prob(actions[rows]) - log_probs[rows]).exp()
            gain = (ratio * advantages[rows]).min(
                ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[rows]
            )
            loss = (value - returns[rows]).square() - gain - ENTROPY * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
