"""The graph network of Gasse et al. (2019), and the submission that branches with it."""

import torch
from torch import nn

WIDTH = 32
WEIGHTS = "weights.pt"


def perceptron(inputs, outputs=WIDTH):
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class Standardize(nn.Module):
    """Scales features by the statistics of the training data."""

    def __init__(self, size):
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("deviation", torch.ones(size))

    def fit(self, features):
        self.mean, self.deviation = features.mean(0), features.std(0).clamp(min=1e-4)

    def forward(self, features):
        return ((features - self.mean) / self.deviation).clamp(-10, 10)


class Convolution(nn.Module):
    """Updates one side of the bipartite graph from its neighbours on the other."""

    def __init__(self):
        super().__init__()
        self.message, self.update = perceptron(WIDTH), perceptron(2 * WIDTH)

    def forward(self, targets, edges, sources):
        return targets + self.update(torch.cat((targets, edges @ self.message(sources)), 1))


class Network(nn.Module):
    """Gives a logit for each candidate of an observation."""

    def __init__(self):
        super().__init__()
        self.scale_variables, self.scale_rows = Standardize(19), Standardize(5)
        self.embed_variables, self.embed_rows = perceptron(19), perceptron(5)
        self.to_rows, self.to_variables = Convolution(), Convolution()
        self.head = perceptron(WIDTH, 1)

    def forward(self, observation):
        seen = {key: torch.as_tensor(value) for key, value in observation.items()}
        variables = self.embed_variables(self.scale_variables(seen["variable_features"]))
        rows = self.embed_rows(self.scale_rows(seen["row_features"]))
        # At this size, a dense matrix multiplies faster than a sparse one.
        edges = torch.zeros(len(rows), len(variables))
        edges[seen["edge_indices"].unbind(1)] = seen["edge_values"]
        rows = self.to_rows(rows, edges, variables)
        candidates = seen["action_set"]
        return self.head(self.to_variables(variables[candidates], edges.T[candidates], rows))[:, 0]


class Policy:
    def __init__(self, observation_space, action_space):
        torch.set_num_threads(1)
        self.network = Network()
        self.network.load_state_dict(torch.load(WEIGHTS))

    @torch.no_grad()
    def act(self, observation):
        return observation["action_set"][self.network(observation).argmax().item()]
