"""A complete world for Tiltyard, in one file. `docs/guides/add-a-world.md` explains it."""

import random
from typing import Annotated, ClassVar

import msgspec
import numpy as np
from gymnasium import spaces

from tiltyard.core import Baseline, Episode, Outcome, Spaces, World

ITEMS, MAX_AMOUNT = 12, 100
Amount = Annotated[int, msgspec.Meta(ge=1, le=MAX_AMOUNT)]


class Task(msgspec.Struct):
    """The capacity of the bag, and the size and value of each item."""

    id: str
    room: Annotated[int, msgspec.Meta(ge=1, le=ITEMS * MAX_AMOUNT)]
    items: Annotated[list[tuple[Amount, Amount]], msgspec.Meta(min_length=1, max_length=ITEMS)]


class Packing(Episode):
    """Each action packs an item. The episode ends when none fits, or the chosen one does not."""

    def __init__(self, task):
        self.task, self.room, self.value, self.has_stopped = task, task.room, 0, False
        self.items = np.zeros((ITEMS, 2), np.int32)  # Sizes and values. A packed item has zeros.
        self.items[: len(task.items)] = task.items

    def fits(self):
        return (self.items[:, 0] > 0) & (self.items[:, 0] <= self.room)

    @property
    def live(self):
        return ("agent",) if self.fits().any() and not self.has_stopped else ()

    def step(self, actions):
        self.has_stopped = not self.fits()[actions["agent"]]
        if not self.has_stopped:
            size, value = self.items[actions["agent"]].tolist()
            self.room, self.value = self.room - size, self.value + value
            self.items[actions["agent"]] = 0

    def observe(self, seat):
        goods = (self.items / MAX_AMOUNT).astype(np.float32)
        return {"goods": goods, "action_mask": self.fits().astype(np.int8)}

    def digest(self):
        # The task is fixed, so the items that are left determine the whole state.
        return np.packbits([*self.items[:, 0], self.has_stopped]).tobytes()

    def outcome(self, seat):
        return Outcome(self.value, {"room_left": self.room})

    def picture(self):
        bag = np.full((100, 60, 3), 230, np.uint8)
        bag[100 * self.room // self.task.room :] = (60, 90, 220)
        return bag


class Greedy:
    """A baseline that packs the item with the most value for its size, among those that fit."""

    def __init__(self, observation_space, action_space):
        pass

    def act(self, observation):
        sizes, values = observation["goods"].T
        return np.argmax(observation["action_mask"] * values / np.maximum(sizes, 0.01))


class KnapsackWorld(World):
    """Pack the most value into a bag, one item at a time."""

    version, task_type, forfeit = 2, Task, 0
    baselines: ClassVar = {"greedy": Baseline(Greedy)}

    def spaces(self, seat, choices):
        seen = {"goods": spaces.Box(0, 1, (ITEMS, 2)), "action_mask": spaces.MultiBinary(ITEMS)}
        return Spaces(spaces.Dict(seen), spaces.Discrete(ITEMS))

    def generate_task(self, seed, task_id):
        draw = random.Random(seed).randint
        items = [(draw(1, MAX_AMOUNT), draw(1, MAX_AMOUNT)) for _ in range(ITEMS)]
        return Task(task_id, sum(size for size, _ in items) // 2, items)

    def start(self, task, seed, choices):
        return Packing(task)
