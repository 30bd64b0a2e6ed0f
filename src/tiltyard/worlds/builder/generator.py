"""Endless tasks, each with an instruction that determines its target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from tiltyard.core.errors import require_count
from tiltyard.core.seeds import checked_seed
from tiltyard.worlds.builder.engine.layout import SHAPE
from tiltyard.worlds.builder.generation.phrases import MAX_UTTERANCE
from tiltyard.worlds.builder.generation.scene import MAX_CELLS, SCENE
from tiltyard.worlds.builder.generation.turns import converse
from tiltyard.worlds.builder.generation.twister import Seeds
from tiltyard.worlds.builder.task import MAX_DIALOG_CHARACTERS, Task, checked_text
from tiltyard.worlds.builder.task_batch import Entry, split_grids, task_of

_ID_PREFIX = "generated-"
# With only one, each episode that ends in its first steps would force a small refill.
_TASKS_AHEAD = 2
_TASKS_AT_ONCE = 64  # More would outgrow the processor's cache.


@dataclass(frozen=True)
class TaskGenerator:
    """Makes a task from a NumPy generator: the last turn of a short conversation.

    The Architect asks for blocks, towers, rows, walls, squares and L shapes, at a named place or
    beside or on top of an earlier shape, and has shapes shortened, removed and recoloured.

    Attributes:
        max_blocks: The most blocks that the task adds or removes.
        max_turns: The most turns. All but the last are context, and make up the start.
    """

    max_blocks: int = 12
    max_turns: int = 4

    def __post_init__(self) -> None:
        require_count("max_blocks", self.max_blocks)
        require_count("max_turns", self.max_turns)

    def __call__(self, generator: np.random.Generator) -> Task:
        seed = int(generator.integers(2**63))
        return self.task(seed, f"{_ID_PREFIX}{seed:016x}")

    def task(self, seed: int, task_id: str) -> Task:
        """Internal. Return the task that belongs to a seed, on any platform."""
        return task_of(self._entries(np.array([seed], np.uint64), [task_id])[0])

    def _entries(self, seeds: Seeds, ids: list[str]) -> list[Entry]:
        grids = np.empty((len(seeds), 2, *SHAPE), np.int8)
        text = np.empty(len(seeds) * (self.max_turns + 1) * MAX_UTTERANCE, np.uint8)
        limits = int(min(self.max_blocks, 2 * MAX_CELLS)), int(self.max_turns)
        length = converse(seeds, *limits, np.empty(1, SCENE), grids, text)
        texts = str(text.data[: length - 1], "ascii").split("\0")
        dialogs, instructions = texts[::2], texts[1::2]
        if self.max_turns * MAX_UTTERANCE > MAX_DIALOG_CHARACTERS:
            checked_text("dialog", max(dialogs, key=len), MAX_DIALOG_CHARACTERS)
        return list(zip(ids, dialogs, instructions, split_grids(grids), repeat(None)))


class TasksAhead:
    """The next generated tasks of each row of a batch. Many at once cost far less for each.

    It draws early from the rows' generators, which must be PCG64 and serve nothing else.
    """

    def __init__(self, make: TaskGenerator, size: int) -> None:
        self._make = make
        self._queues: list[list[Entry]] = [[] for _ in range(size)]
        # Each row, once for each task that its queue lacks.
        self._lacking = list(range(size)) * _TASKS_AHEAD

    def forget(self, rows: Iterable[int]) -> None:
        """Drop the tasks of rows that have new generators."""
        for row in rows:
            self._lacking += [row] * len(self._queues[row])
            self._queues[row].clear()

    def take(self, rows: list[int], generators: Mapping[int, np.random.Generator]) -> list[Entry]:
        """Return what the `TaskGenerator` would make of each of these rows' generators."""
        entries = []
        for row in rows:
            if not (queue := self._queues[row]):
                self._refill(generators)
            entries.append(queue.pop(0))
        self._lacking += rows
        return entries

    def _refill(self, generators: Mapping[int, np.random.Generator]) -> None:
        while rows := self._lacking[:_TASKS_AT_ONCE]:
            # `integers(2**63)` gives the upper 63 bits of one word too, at ten times the cost.
            numbers = [generators[row].bit_generator.random_raw() >> 1 for row in rows]
            seeds = np.array(numbers, np.uint64)
            ids = [_ID_PREFIX + each for each in seeds.astype(">u8").tobytes().hex(" ", 8).split()]
            for row, entry in zip(rows, self._make._entries(seeds, ids), strict=True):
                self._queues[row].append(entry)
            del self._lacking[:_TASKS_AT_ONCE]


def generate_tasks(
    count: int, seed: int = 0, *, max_blocks: int = 12, max_turns: int = 4
) -> list[Task]:
    """Return the first tasks that a `TaskGenerator` makes from a seed.

    >>> print(generate_tasks(1, seed=3)[0].dialog)
    <Architect> Add one red block in the north-west corner.
    """
    make, generator = (
        TaskGenerator(max_blocks, max_turns),
        np.random.default_rng(checked_seed(seed)),
    )
    return [make(generator) for _ in range(require_count("count", count))]
