"""Endless tasks, each with an instruction that determines its target."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tiltyard.core.errors import require_count
from tiltyard.core.seeds import checked_seed
from tiltyard.worlds.builder.engine.layout import BOTTOM, NUM_COLOURS, RADIUS, SHAPE, Cell, Grid
from tiltyard.worlds.builder.engine.physics import in_zone
from tiltyard.worlds.builder.grids import COLOURS, grid_index
from tiltyard.worlds.builder.task import ARCHITECT, Task

T = TypeVar("T")

_DIRECTIONS = {"north": (0, 0, -1), "east": (1, 0, 0), "south": (0, 0, 1), "west": (-1, 0, 0)}
_UP = (0, 1, 0)
_NUMBERS = ("zero", "one", "two", "three", "four", "five")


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
        return self.task(seed, f"generated-{seed:016x}")

    def task(self, seed: int, task_id: str) -> Task:
        """Internal. Return the task that belongs to a seed, on any platform."""
        scene = _Scene(random.Random(seed))
        context = [scene.next_turn(self.max_blocks) for _ in range(scene.below(self.max_turns))]
        start = scene.grid()
        instruction = scene.next_turn(self.max_blocks)
        dialog = "\n".join([*context, instruction])
        return Task(
            id=task_id, dialog=dialog, instruction=instruction, start=start, target=scene.grid()
        )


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


@dataclass(frozen=True)
class _Shape:
    noun: str
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class _Proposal:
    """A sentence, and the shapes by colour that it would leave."""

    sentence: str
    shapes: dict[int, _Shape]


class _Scene:
    """Shapes that each have a colour of their own, so that "the red tower" is never ambiguous."""

    def __init__(self, source: random.Random) -> None:
        self._source = source
        self._shapes: dict[int, _Shape] = {}

    def below(self, count: int) -> int:
        # Of the standard generator's methods, only `random` is promised never to change.
        return int(self._source.random() * count)

    def grid(self) -> Grid:
        grid = np.zeros(SHAPE, np.int8)
        for cell, colour in _blocks(self._shapes):
            grid[grid_index(cell)] = colour
        return grid

    def next_turn(self, max_blocks: int) -> str:
        """Change the scene by at least one block, and return the utterance that asks for it."""
        moves: list[Callable[[], _Proposal | None]] = [self._add] * 5
        if self._shapes:
            moves += [self._remove, self._shorten, self._recolour]
        before = _blocks(self._shapes)
        while True:
            proposal = self._pick(moves)()
            if not proposal or not _stands(proposal.shapes):
                continue
            if len(before ^ _blocks(proposal.shapes)) <= max_blocks:
                self._shapes = proposal.shapes
                return ARCHITECT + proposal.sentence

    def _pick(self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def _free_colour(self) -> int | None:
        free = [colour for colour in range(1, NUM_COLOURS + 1) if colour not in self._shapes]
        return self._pick(free) if free else None

    def _name(self, colour: int) -> str:
        return f"the {COLOURS[colour]} {self._shapes[colour].noun}"

    def _without(self, colour: int) -> dict[int, _Shape]:
        return {other: shape for other, shape in self._shapes.items() if other != colour}

    def _add(self) -> _Proposal | None:
        colour = self._free_colour()
        if colour is None:
            return None
        relative = bool(self._shapes) and self.below(4) > 0
        origin, place = self._relative_place() if relative else self._absolute_place()
        noun, offsets, phrase = self._shape(COLOURS[colour], place)
        shape = _Shape(noun, tuple(_shifted(origin, offset) for offset in offsets))
        verb = self._pick(("Place", "Put", "Add") if noun == "block" else ("Build", "Make", "Add"))
        return _Proposal(f"{verb} {phrase}.", self._shapes | {colour: shape})

    def _shape(self, colour: str, place: str) -> tuple[str, list[Cell], str]:
        """Return a noun, the offsets of the cells from the first one, and their description."""
        noun = self._pick(("block", "block", "tower", "tower", "row", "row", "wall", "square", "L"))
        length, side = 2 + self.below(4), 2 + self.below(2)
        way = self._pick(list(_DIRECTIONS))
        turn = self._pick(("east", "west") if way in ("north", "south") else ("north", "south"))
        along, sideways = _DIRECTIONS[way], _DIRECTIONS[turn]
        long, short = _NUMBERS[length], _NUMBERS[side]
        if noun == "block":
            return noun, [(0, 0, 0)], f"one {colour} block {place}"
        if noun == "tower":
            return noun, _patch(_UP, length), f"a tower of {long} {colour} blocks {place}"
        if noun == "row":
            text = f"a row of {long} {colour} blocks that starts {place} and runs {way}"
            return noun, _patch(along, length), text
        if noun == "wall":
            text = f"a wall of {colour} blocks, {long} long and {short} high, that starts {place}"
            return noun, _patch(along, length, _UP, side), f"{text} and runs {way}"
        if noun == "square":
            text = f"a flat square of {colour} blocks, {short} by {short}, that starts {place}"
            return noun, _patch(along, side, sideways, side), f"{text} and runs {way} and {turn}"
        leg = _patch(along, length)
        foot = [_shifted(leg[-1], sideways, count) for count in range(1, side + 1)]
        text = f"a flat L of {colour} blocks that starts {place}"
        return noun, leg + foot, f"{text}: {long} going {way}, then {short} more going {turn}"

    def _absolute_place(self) -> tuple[Cell, str]:
        kind, centre = self.below(4), (0, BOTTOM, 0)
        first, second = self._pick(("north", "south")), self._pick(("east", "west"))
        if kind == 0:
            return centre, "at the centre"
        if kind == 1:
            corner = _shifted(
                _shifted(centre, _DIRECTIONS[first], RADIUS), _DIRECTIONS[second], RADIUS
            )
            return corner, f"in the {first}-{second} corner"
        if kind == 2:
            edge = self._pick((first, second))
            return _shifted(centre, _DIRECTIONS[edge], RADIUS), f"in the middle of the {edge} edge"
        far, wide = 1 + self.below(4), 1 + self.below(4)
        cell = _shifted(_shifted(centre, _DIRECTIONS[first], far), _DIRECTIONS[second], wide)
        return cell, f"{_cells(far)} {first} and {_cells(wide)} {second} of the centre"

    def _relative_place(self) -> tuple[Cell, str]:
        colour = self._pick(list(self._shapes))
        shape = self._shapes[colour]
        way = self._pick(list(_DIRECTIONS))
        on_top, distance = self.below(2) == 0, 1 + self.below(2) * self.below(3)
        if shape.noun == "block":
            anchor, name = shape.cells[0], self._name(colour)
        elif shape.noun == "tower":
            anchor = shape.cells[-1 if on_top else 0]
            name = self._name(colour) if on_top else f"the lowest block of {self._name(colour)}"
        else:
            anchor, name = self._corner(colour, on_top)
        if on_top:
            return _shifted(anchor, _UP), f"on top of {name}"
        gap = "directly" if distance == 1 else _cells(distance)
        return _shifted(anchor, _DIRECTIONS[way], distance), f"{gap} {way} of {name}"

    def _corner(self, colour: int, on_top: bool) -> tuple[Cell, str]:
        """Return a block of a wide shape that stands out in one direction, or else in two."""
        cells = self._shapes[colour].cells
        level = (max if on_top else min)(y for _, y, _ in cells)
        layer = [cell for cell in cells if cell[1] == level]
        adjective = "" if len(layer) == len(cells) else "top " if on_top else "bottom "
        first, second = self._pick(("north", "south")), self._pick(("east", "west"))
        for way in (first, second):
            if len(ends := _outermost(layer, way)) == 1:
                return ends[0], f"the {way}ernmost {adjective}block of {self._name(colour)}"
        (corner,) = _outermost(_outermost(layer, first), second)
        return corner, f"the {second}ernmost of the {first}ernmost blocks of {self._name(colour)}"

    def _remove(self) -> _Proposal:
        colour = self._pick(list(self._shapes))
        verb = self._pick(("Remove", "Destroy", "Break"))
        what = self._pick((self._name(colour), f"everything {COLOURS[colour]}"))
        return _Proposal(f"{verb} {what}.", self._without(colour))

    def _shorten(self) -> _Proposal | None:
        colour = self._pick(list(self._shapes))
        shape, count = self._shapes[colour], 1 + self.below(2)
        if shape.noun != "tower" or len(shape.cells) - count < 2:
            return None
        blocks = "block" if count == 1 else f"{_NUMBERS[count]} blocks"
        shorter = {colour: _Shape(shape.noun, shape.cells[:-count])}
        return _Proposal(
            f"Remove the top {blocks} of {self._name(colour)}.", self._shapes | shorter
        )

    def _recolour(self) -> _Proposal | None:
        old, new = self._pick(list(self._shapes)), self._free_colour()
        if new is None:
            return None
        sentence = f"Rebuild {self._name(old)} in {COLOURS[new]}."
        return _Proposal(sentence, self._without(old) | {new: self._shapes[old]})


def _cells(count: int) -> str:
    return "one cell" if count == 1 else f"{_NUMBERS[count]} cells"


def _shifted(cell: Cell, step: Cell, count: int = 1) -> Cell:
    return cell[0] + count * step[0], cell[1] + count * step[1], cell[2] + count * step[2]


def _patch(first: Cell, length: int, second: Cell = _UP, width: int = 1) -> list[Cell]:
    line = [_shifted((0, 0, 0), first, count) for count in range(length)]
    return [_shifted(cell, second, count) for count in range(width) for cell in line]


def _outermost(cells: list[Cell], way: str) -> list[Cell]:
    dx, _, dz = _DIRECTIONS[way]
    furthest = max(x * dx + z * dz for x, _, z in cells)
    return [(x, y, z) for x, y, z in cells if x * dx + z * dz == furthest]


def _blocks(shapes: dict[int, _Shape]) -> set[tuple[Cell, int]]:
    return {(cell, colour) for colour, shape in shapes.items() for cell in shape.cells}


def _stands(shapes: dict[int, _Shape]) -> bool:
    """Return whether all shapes lie in the zone, and none overlap."""
    cells = [cell for shape in shapes.values() for cell in shape.cells]
    return len(set(cells)) == len(cells) and all(in_zone(*cell) for cell in cells)
