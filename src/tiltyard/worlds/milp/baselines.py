"""The built-in agents. Like any policy, they see only their observations."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.world import Baseline
from tiltyard.worlds.milp.engine.native import FEASIBILITY_TOLERANCE
from tiltyard.worlds.milp.observation import CandidateCutsObs, IncumbentObs, OpenNodesObs
from tiltyard.worlds.milp.views import View

_TOP_PRIORITY = 1_000_000
_GOLDEN_RATIO = 0.6180339887498949


class _Agent:
    def __init__(self, observation_space: spaces.Dict, action_space: Any) -> None:
        self._actions = action_space

    def reset(self, seed: int, seat: str) -> None:
        self._random = np.random.default_rng(seed)
        self._actions.seed(seed)
        self._trials = 0


class DefaultBranching(_Agent):
    """Leaves each choice to SCIP, whose rule is reliability pseudocost branching."""

    def act(self, observation: View) -> int:
        return int(self._actions.n) - 2


class RandomIndex(_Agent):
    """Takes a candidate or a node, drawn uniformly."""

    def act(self, observation: View) -> int:
        return int(self._random.choice(observation["action_set"]))


class PseudocostBranching(_Agent):
    """Branches on the candidate with the best pseudocost score."""

    def act(self, observation: View) -> int:
        return int(observation["action_set"][observation["pseudocosts"].argmax()])


class StrongBranching(_Agent):
    """Asks for strong branching at each node, and takes its best candidate."""

    def act(self, observation: View) -> int:
        if not len(observation["strong_scores"]):
            return int(self._actions.n) - 1
        return int(observation["action_set"][observation["strong_scores"].argmax()])


class ThresholdRounding(_Agent):
    """Rounds the LP solution up, then down, and then at thresholds spread between the two."""

    def act(self, observation: View) -> tuple[Any, Any]:
        extremes = (1 - 2 * FEASIBILITY_TOLERANCE, FEASIBILITY_TOLERANCE)
        shift = extremes[self._trials] if self._trials < 2 else self._trials * _GOLDEN_RATIO % 1
        self._trials += 1
        return observation["action_set"], np.floor(observation["lp_values"] + shift)


class RandomRounding(_Agent):
    """Rounds each value up with a chance: its fractional part, to a power drawn for each trial."""

    def act(self, observation: View) -> tuple[Any, Any]:
        values = observation["lp_values"]
        below = np.floor(values + FEASIBILITY_TOLERANCE)
        fractions = np.where(values - below > FEASIBILITY_TOLERANCE, values - below, 0)
        chances = fractions ** self._random.lognormal(sigma=2)
        return observation["action_set"], below + (self._random.random(len(values)) < chances)


class FixedParameters(_Agent):
    """Sets the same parameters for each instance."""

    def __init__(self, parameters: dict[str, int], *both_spaces: Any) -> None:
        super().__init__(*both_spaces)
        self._parameters = parameters

    def act(self, observation: View) -> dict[str, int]:
        return self._parameters


class RandomParameters(_Agent):
    """Draws each parameter uniformly."""

    def act(self, observation: View) -> Any:
        return self._actions.sample()


class ScipsChoice(_Agent):
    """Leaves each choice of a node, of cuts or of a neighbourhood to SCIP."""

    def act(self, observation: View) -> Any:
        last = len(observation["action_mask"]) - 1
        return last if isinstance(self._actions, spaces.Discrete) else np.array([last])


class DepthFirst(_Agent):
    """Takes the deepest node, and of two the one that rounds its variable up."""

    def act(self, observation: View) -> int:
        features, column = observation["features"], OpenNodesObs.Features
        ranks = 2 * features[:, column.depth] + features[:, column.is_up_branch]
        return int(observation["action_set"][ranks.argmax()])


class RandomCuts(_Agent):
    """Offers all cuts in a random order."""

    def act(self, observation: View) -> Any:
        return self._random.permutation(observation["action_set"])


class MostEfficacious(_Agent):
    """Offers first the cuts that lie furthest from the LP solution."""

    def act(self, observation: View) -> Any:
        efficacies = observation["features"][:, CandidateCutsObs.Features.efficacy]
        return observation["action_set"][np.argsort(-efficacies, kind="stable")]


class RandomNeighborhood(_Agent):
    """Frees each variable with the same chance, which is drawn for each trial."""

    def act(self, observation: View) -> Any:
        variables = observation["action_set"]
        return variables[self._random.random(len(variables)) < self._random.uniform(0.1, 0.7)]


class Rins(_Agent):
    """Frees the variables in which the incumbent and the LP differ (Danna et al., 2005).

    From the second trial on it adds a few at random, since the LP stays the same.
    """

    def act(self, observation: View) -> Any:
        distances = observation["features"][:, IncumbentObs.Features.distance]
        is_added = self._random.random(len(distances)) < 0.1 * bool(self._trials)
        self._trials += 1
        return observation["action_set"][(distances > FEASIBILITY_TOLERANCE) | is_added]


_POLICIES: dict[str, dict[str, Any]] = {
    "branching": {
        "default": DefaultBranching,
        "random": RandomIndex,
        "pseudocost": PseudocostBranching,
        "strong": StrongBranching,
    },
    "primal": {"default": ThresholdRounding, "random": RandomRounding},
    "config": {
        "default": partial(FixedParameters, {}),
        "random": RandomParameters,
        "pseudocost": partial(FixedParameters, {"branching/pscost/priority": _TOP_PRIORITY}),
        "strong": partial(FixedParameters, {"branching/fullstrong/priority": _TOP_PRIORITY}),
    },
    "nodes": {"default": ScipsChoice, "random": RandomIndex, "depth-first": DepthFirst},
    "cuts": {"default": ScipsChoice, "random": RandomCuts, "efficacy": MostEfficacious},
    "neighborhood": {"default": ScipsChoice, "random": RandomNeighborhood, "rins": Rins},
}
_READING_FEATURES = (DepthFirst, MostEfficacious, Rins)


def baselines_for(mode: str) -> dict[str, Baseline]:
    """Return the agents that can play in a mode."""
    return {
        name: Baseline(each, {"observation": "features" if each in _READING_FEATURES else "none"})
        for name, each in _POLICIES[mode].items()
    }
