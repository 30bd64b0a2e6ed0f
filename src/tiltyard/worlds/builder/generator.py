"""Generates any number of tasks, each with an instruction that determines its target."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tiltyard.core.errors import require_count
from tiltyard.core.seeds import checked_seed
from tiltyard.worlds.builder.engine.layout import SHAPE, Grid, Records
from tiltyard.worlds.builder.engine.stepping import restart
from tiltyard.worlds.builder.generation.phrases import ID_PREFIX, MAX_UTTERANCE
from tiltyard.worlds.builder.generation.scene import MAX_CELLS, SCENE
from tiltyard.worlds.builder.generation.streams import draw_seeds, stream_of
from tiltyard.worlds.builder.generation.turns import converse
from tiltyard.worlds.builder.generation.twister import Seeds
from tiltyard.worlds.builder.task import MAX_DIALOG_CHARACTERS, Task, checked_text
from tiltyard.worlds.builder.task_batch import Entry, Rows, task_of

# With only one, each episode that ends in its first steps would force a small refill.
_TASKS_AHEAD = 2
_TASKS_AT_ONCE = 256  # The texts of more would outgrow the processor's cache.


@dataclass(frozen=True)
class TaskGenerator:
    """Generates tasks. Call it with a NumPy random generator to get one.

    Each task is the last turn of a short conversation. The Architect asks for blocks, towers, rows,
    walls, squares and L shapes, at a named place or next to or on top of an earlier shape. It also
    asks to shorten, remove or recolour shapes.

    Attributes:
        max_blocks: The most blocks that a task adds or removes.
        max_turns: The most turns in the conversation. The earlier turns build the start grid.
    """

    max_blocks: int = 12
    max_turns: int = 4

    def __post_init__(self) -> None:
        require_count("max_blocks", self.max_blocks)
        require_count("max_turns", self.max_turns)

    def __call__(self, generator: np.random.Generator) -> Task:
        seed = int(generator.integers(2**63))
        return self.task(seed, f"{ID_PREFIX}{seed:016x}")

    def task(self, seed: int, task_id: str) -> Task:
        """Internal. Return the task that belongs to a seed, on any platform."""
        seeds, grids = np.array([seed], np.uint64), np.empty((1, 2, *SHAPE), np.int8)
        [(_, dialog, instruction, _)] = self._entries(seeds, grids, np.zeros(1, np.intp))
        return task_of(task_id, dialog, instruction, *grids[0])

    def _entries(self, seeds: Seeds, grids: Grid, places: Rows) -> Iterator[Entry]:
        """Make a task of each seed, and write its start and target to its place in `grids`."""
        text = np.empty(len(seeds) * (self.max_turns + 2) * MAX_UTTERANCE, np.uint8)
        limits = int(min(self.max_blocks, 2 * MAX_CELLS)), int(self.max_turns)
        length = converse(seeds, *limits, np.empty(1, SCENE), grids, places, text)
        texts = str(text.data[: length - 1], "ascii").split("\0")
        ids, dialogs, instructions = texts[::3], texts[1::3], texts[2::3]
        if self.max_turns * MAX_UTTERANCE > MAX_DIALOG_CHARACTERS:
            checked_text("dialog", max(dialogs, key=len), MAX_DIALOG_CHARACTERS)
        return zip(ids, dialogs, instructions, places.tolist(), strict=True)


class TasksAhead:
    """The next generated tasks of each row of a batch. Generating many at once is faster."""

    def __init__(self, make: TaskGenerator, size: int) -> None:
        self._make = make
        self._queues: list[list[Entry]] = [[] for _ in range(size)]
        self._streams = np.zeros((size, 4), np.uint64)
        self._followed: list[np.random.Generator | None] = [None] * size
        # Place p has a start and a target for the row p % size.
        self._grids = np.empty((size * _TASKS_AHEAD, 2, *SHAPE), np.int8)
        self._free_places = list(range(len(self._grids)))

    def follow(self, row: int, generator: np.random.Generator) -> None:
        """Draw a row's tasks from a copy of this PCG64 generator, if it is a new one."""
        if generator is not self._followed[row]:
            self._followed[row], self._streams[row] = generator, stream_of(generator)
            self._free_places += [entry[3] for entry in self._queues[row]]
            self._queues[row].clear()

    def begin(self, records: Records, rows: Rows) -> list[Entry]:
        """Begin in each given record what the `TaskGenerator` would make of its generator."""
        queues = [self._queues[row] for row in rows.tolist()]
        if not all(queues):
            self._refill()
        entries = [queue.pop(0) for queue in queues]
        places = [entry[3] for entry in entries]
        restart(records, rows, self._grids, np.array(places, np.intp))
        self._free_places += places
        return entries

    def _refill(self) -> None:
        queues = self._queues
        while self._free_places:
            places = np.array(self._free_places[:_TASKS_AT_ONCE], np.intp)
            rows, seeds = places % len(queues), np.empty(len(places), np.uint64)
            draw_seeds(self._streams, rows, seeds)
            entries = self._make._entries(seeds, self._grids, places)
            for row, entry in zip(rows.tolist(), entries, strict=True):
                queues[row].append(entry)
            del self._free_places[:_TASKS_AT_ONCE]


def generate_tasks(
    count: int, seed: int = 0, *, max_blocks: int = 12, max_turns: int = 4
) -> list[Task]:
    """Return the first `count` tasks that a `TaskGenerator` makes from a seed.

    Examples:
        >>> print(generate_tasks(1, seed=3)[0].dialog)
        <Architect> Add one red block in the north-west corner.
    """
    make, generator = (
        TaskGenerator(max_blocks, max_turns),
        np.random.default_rng(checked_seed(seed)),
    )
    return [make(generator) for _ in range(require_count("count", count))]
