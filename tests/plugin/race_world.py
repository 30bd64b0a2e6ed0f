"""A world of any number of seats, in which the higher actions win unless luck decides.

In each of four steps a seat gains its action and a throw of dice. A team scores its seats' sum.
"""

import random
from functools import partial
from typing import ClassVar

import msgspec
import numpy as np
from gymnasium import spaces

from tiltyard.core import Baseline, Episode, Outcome, Spaces, World


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    teams: list[str]
    luck: int = 0
    bad_seeds: list[int] = []


class Race(Episode):
    def __init__(self, options, seed):
        self._options, self._random, self._left = options, random.Random(seed), 4
        self._totals = dict.fromkeys(sorted("".join(options.teams)), 0)
        self._throw = self._random.randrange(10)

    @property
    def live(self):
        return tuple(self._totals) if self._left else ()

    def step(self, actions):
        for seat in self._totals:
            self._totals[seat] += int(actions[seat]) + self._random.randint(0, self._options.luck)
        self._left, self._throw = self._left - 1, self._random.randrange(10)

    def observe(self, seat):
        return self._throw

    def digest(self):
        return repr(self._totals).encode()

    def outcome(self, seat):
        team = next(each for each in self._options.teams if seat in each)
        return Outcome(sum(map(self._totals.get, team)), {})

    def picture(self):
        lanes = np.arange(60) < np.array([*self._totals.values()])[:, None]
        return (lanes.repeat(10, 0)[..., None] * [40, 160, 220]).astype(np.uint8)


class Steady:
    def __init__(self, action, observation_space, action_space):
        self._action = action

    def act(self, observation):
        return self._action


class RaceWorld(World):
    options_type = Options
    # The last one's action is illegal.
    baselines: ClassVar = {str(each): Baseline(partial(Steady, each)) for each in (0, 1, 5, 9, 10)}

    @property
    def seats(self):
        return tuple(sorted("".join(self.options.teams)))

    @property
    def teams(self):
        return tuple(map(tuple, self.options.teams))

    def spaces(self, seat, choices):
        return Spaces(spaces.Discrete(10), spaces.Discrete(10))

    def start(self, task, seed, choices):
        assert seed % 2**32 not in self.options.bad_seeds
        return Race(self.options, seed)


def track(*teams, luck=0, count=2):
    opponent = 'opponent = "random"' * (len("".join(teams)) > 1)
    options = f"[options]\nteams = {list(teams)}\nluck = {luck}\n"
    return f'world = "race"\nforfeit = -1\n{opponent}\n[tasks]\ncount = {count}\n{options}'
