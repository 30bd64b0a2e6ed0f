"""The built-in agents. Like any policy, they see only their observations."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.world import Baseline
from tiltyard.worlds.milp.engine.native import FEASIBILITY_TOLERANCE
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


class RandomBranching(_Agent):
    """Branches on a candidate drawn uniformly."""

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


_POLICIES: dict[str, dict[str, Any]] = {
    "branching": {
        "default": DefaultBranching,
        "random": RandomBranching,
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
}


def baselines_for(mode: str) -> dict[str, Baseline]:
    """Return the agents that can play in a mode."""
    return {name: Baseline(each, {"observation": "none"}) for name, each in _POLICIES[mode].items()}
