"""A whole world for Tiltyard: pack the most value into a bag, one item at a time."""

import random
from pathlib import Path
from typing import Annotated, ClassVar

import msgspec
import numpy as np
from gymnasium import spaces

from tiltyard import InputError, reward
from tiltyard.core import Baseline, Episode, Outcome, Spaces, TaskInfo, World

MAX_ITEMS, MAX_AMOUNT = 32, 100
Amounts = Annotated[
    list[Annotated[int, msgspec.Meta(ge=1, le=MAX_AMOUNT)]], msgspec.Meta(max_length=MAX_ITEMS)
]


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    items: Annotated[int, msgspec.Meta(ge=1, le=MAX_ITEMS)] = 12


class Task(msgspec.Struct, frozen=True):
    id: str
    room: Annotated[int, msgspec.Meta(ge=1, le=MAX_ITEMS * MAX_AMOUNT)]
    sizes: Amounts
    values: Amounts

    def __post_init__(self):
        if len(self.sizes) != len(self.values):
            raise ValueError("give one value for each size")


class Packing(Episode):
    """It ends when nothing more fits. An item that is packed or absent has the size 0."""

    def __init__(self, task):
        self.task, self.room, self.total, self.gain = task, task.room, 0, 0
        self.items = np.zeros((MAX_ITEMS, 2), np.int32)
        self.items[: len(task.sizes)] = np.transpose([task.sizes, task.values])

    def fitting(self):
        sizes = self.items[:, 0]
        return (sizes > 0) & (sizes <= self.room)

    @property
    def live(self):
        return ("agent",) if self.fitting().any() else ()

    def refusal(self, seat, action):
        return None if self.fitting()[action] else f"item {action} is gone, or does not fit"

    def idle_action(self, seat):
        return int(self.fitting().argmax())

    def step(self, actions):
        size, self.gain = self.items[actions["agent"]].tolist()
        self.room, self.total = self.room - size, self.total + self.gain
        self.items[actions["agent"]] = 0

    def observe(self, seat):
        return {"items": self.items.copy(), "action_mask": self.fitting().astype(np.int8)}

    def state(self, seat):
        return self

    def digest(self):
        return np.packbits(self.items[:, 0] > 0).tobytes()

    def outcome(self, seat):
        return Outcome(self.total, {"room_left": self.room})

    def picture(self):
        bag = np.full((100, 60, 3), 230, np.uint8)
        bag[100 * self.room // self.task.room :] = (60, 90, 220)
        return bag


class Value(reward.RewardFunction):
    def extract(self, state, done=False):
        return state.gain


class Greedy:
    def __init__(self, observation_space, action_space):
        pass

    def act(self, observation):
        sizes, values = observation["items"].T
        return np.argmax(observation["action_mask"] * values / np.maximum(sizes, 1))


class KnapsackWorld(World):
    version = 1
    options_type = Options
    forfeit = 0
    tracks = Path(__file__).with_name("tracks")
    baselines: ClassVar = {"greedy": Baseline(Greedy)}
    rewards = (Value,)

    def spaces(self, seat, choices):
        items = spaces.Box(0, MAX_AMOUNT, (MAX_ITEMS, 2), np.int32)
        observation = spaces.Dict(items=items, action_mask=spaces.MultiBinary(MAX_ITEMS))
        return Spaces(observation, spaces.Discrete(MAX_ITEMS))

    def load_tasks(self, path, split):
        try:
            return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=list[Task])
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: {error}") from None

    def generate_task(self, seed, task_id):
        source, count = random.Random(seed), self.options.items
        sizes, values = (source.choices(range(1, MAX_AMOUNT + 1), k=count) for _ in range(2))
        return Task(task_id, max(sum(sizes) // 2, 1), sizes, values)

    def describe_task(self, task):
        return TaskInfo(task.id, group=task.id, weight=1)

    def encode_task(self, task):
        return msgspec.json.encode(task)

    def decode_task(self, data):
        try:
            return msgspec.json.decode(data, type=Task)
        except ValueError as error:
            raise InputError(str(error)) from None

    def start(self, task, seed, choices):
        return Packing(task)

    def default_reward(self):
        return Value()
