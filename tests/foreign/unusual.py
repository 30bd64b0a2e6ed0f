"""Environments with the rarer spaces, and games that keep their mask in `info`."""

from typing import ClassVar

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

SPACES = {
    "text": lambda: spaces.Text(8, charset="abc"),
    "sequence": lambda: spaces.Sequence(spaces.Tuple((spaces.Discrete(3), spaces.Box(0, 1, (2,))))),
    "stack": lambda: spaces.Sequence(spaces.Box(0, 1, (2,)), stack=True),
    "graph": lambda: spaces.Dict(map=spaces.Graph(spaces.Box(0, 1, (3,)), spaces.Discrete(4))),
    "bare_graph": lambda: spaces.Graph(spaces.Discrete(5), None),
    "one_of": lambda: spaces.OneOf((spaces.Discrete(3), spaces.Box(0, 1, (2,)))),
}


class Echo(gymnasium.Env):
    """Pays 1 for giving the observation back, three times."""

    def __init__(self, kind):
        self.observation_space, self.action_space = SPACES[kind](), SPACES[kind]()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.steps, self.shown = 0, self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert action in self.action_space
        reward = float(repr(_plain(action)) == repr(_plain(self.shown)))
        self.steps, self.shown = self.steps + 1, self.observation_space.sample()
        return self.shown, reward, self.steps == 3, False, {}


def _plain(value):
    if isinstance(value, dict | tuple):
        return [_plain(each) for each in (value.values() if isinstance(value, dict) else value)]
    return np.asarray(value).tolist()


class Nim(pettingzoo.AECEnv):
    """Take 1 to 3 of 7 stones. Whoever takes the last wins. Only the mover's info has a mask."""

    metadata: ClassVar = {"name": "nim"}
    possible_agents: ClassVar = ["a", "b"]

    def observation_space(self, agent):
        return spaces.Discrete(8)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        return self.stones

    def reset(self, seed=None, options=None):
        self.agents, self.stones = list(self.possible_agents), 7
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self._pass_to("a")

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            self._was_dead_step(action)
            return
        self.stones -= action + 1
        assert self.stones >= 0
        if not self.stones:
            self.rewards = {each: 1 if each == mover else -1 for each in self.agents}
            self.terminations = dict.fromkeys(self.agents, True)
        self._pass_to("b" if mover == "a" else "a")

    def _pass_to(self, agent):
        self.agent_selection, self.infos = agent, {each: {} for each in self.agents}
        self.infos[agent]["action_mask"] = np.arange(3) < self.stones
