"""A small two-seat world that strains the contract. It is installed by being on the path.

Each round both seats bid at once for a prize, and the higher bid wins it. A seat cannot bid more
than it has, so the legal actions vary, and it leaves when it has nothing. Each round costs 1, so
scores can be negative.
"""

import random
import struct
from typing import ClassVar, NamedTuple

import msgspec
import numpy as np
from gymnasium import spaces

from tiltyard import InputError, reward
from tiltyard.core import Baseline, Episode, Outcome, Spaces, TaskInfo, World

SEATS = ("north", "south")


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rounds: int = 8
    sees_prize: bool = True
    padding: int = 0


class Task(msgspec.Struct):
    id: str
    purse: int
    padding: bytes = b""


class SeatState(NamedTuple):
    gain: float


class Gain(reward.RewardFunction):
    def extract(self, state, done=False):
        return state.gain


class Auction(Episode):
    def __init__(self, task, seed, rounds, sees_prize):
        self._random = random.Random(seed)
        self._rounds_left, self._sees_prize = rounds, sees_prize
        self._purses = dict.fromkeys(SEATS, task.purse)
        self._totals, self._gains = dict.fromkeys(SEATS, 0), dict.fromkeys(SEATS, 0)
        self._prize = self._random.randrange(1, 6)

    @property
    def live(self):
        return tuple(seat for seat in SEATS if self._purses[seat] and self._rounds_left)

    def refusal(self, seat, action):
        purse = self._purses[seat]
        return f"the bid {action} is more than the purse of {purse}" if action > purse else None

    def idle_action(self, seat):
        return 0

    def step(self, actions):
        assert tuple(sorted(actions)) == self.live
        for seat, bid in actions.items():
            wins = all(bid > other for rival, other in actions.items() if rival != seat) and bid
            self._gains[seat] = (self._prize if wins else 0) - 1
            self._totals[seat] += self._gains[seat]
            self._purses[seat] -= bid
        self._prize = self._random.randrange(1, 6)
        self._rounds_left -= 1

    def observe(self, seat):
        return self._purses[seat], np.array([self._prize * self._sees_prize[seat]], np.int8)

    def state(self, seat):
        return SeatState(self._gains[seat])

    def truncated(self, seat):
        return not self._rounds_left

    def digest(self):
        return struct.pack("<5q", self._rounds_left, *self._purses.values(), *self._totals.values())

    def outcome(self, seat):
        return Outcome(self._totals[seat], {"purse": self._purses[seat]})

    def picture(self):
        return np.full((2, 2, 3), self._prize, np.uint8)


class Miser:
    def __init__(self, observation_space, action_space):
        pass

    def act(self, observation):
        return 0


class Steady(Miser):
    def act(self, observation):
        return 1


class AuctionWorld(World):
    version = 1
    options_type = Options
    seats = SEATS
    baselines: ClassVar = {"steady": Baseline(Steady), "miser": Baseline(Miser)}
    rewards = (Gain,)

    def spaces(self, seat, choices):
        observation = spaces.Tuple((spaces.Discrete(21), spaces.Box(0, 5, (1,), np.int8)))
        return Spaces(observation, spaces.Discrete(11))

    def load_tasks(self, path, split):
        return [Task(f"purse-{purse}", int(purse)) for purse in path.read_text().split()]

    def generate_task(self, seed, task_id):
        return Task(task_id, 10 + seed % 10, bytes(self.options.padding))

    def describe_task(self, task):
        return TaskInfo(task.id, "all", 1.0)

    def encode_task(self, task):
        return msgspec.msgpack.encode(task)

    def decode_task(self, data):
        try:
            return msgspec.msgpack.decode(data, type=Task)
        except msgspec.MsgspecError as error:
            raise InputError(str(error)) from None

    def start(self, task, seed, choices):
        sees_prize = {seat: self.options_with(choices[seat]).sees_prize for seat in SEATS}
        return Auction(task, seed, self.options.rounds, sees_prize)

    def default_reward(self):
        return Gain()
