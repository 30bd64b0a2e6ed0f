"""Decides which cells to work on next, and what detour to take when none can be reached."""

from collections import deque
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tiltyard.worlds.builder.engine.layout import BOTTOM, NUM_COLOURS, Cell, Grid
from tiltyard.worlds.builder.engine.physics import in_zone
from tiltyard.worlds.builder.grids import edits_between, to_blocks

Detour = dict[Cell, int]
"""Colours that some cells should have for the time being."""

_OFFSETS = [(x, y, z) for x, y, z in product((0, -1, 1), repeat=3)]
_FACES = [offset for offset in _OFFSETS if offset.count(0) == 2]
# The line of sight is sampled, so a block can be put against another's edge.
_FACES_AND_EDGES = _FACES + [offset for offset in _OFFSETS if offset.count(0) == 1]
# Looking a little off the middle avoids the ties between cells.
_NUDGE = (0.003, 0.005, 0.007)


class Worksite:
    """The current grid, and the grid that it should become.

    Attributes:
        pending: The cells that differ, with the colour that each should have.
    """

    def __init__(self, grid: Grid, goal: Grid, inventory: NDArray[np.float32]) -> None:
        self._blocks = {block[:3]: block.colour for block in to_blocks(grid)}
        self._stock = dict(enumerate(inventory.tolist(), 1))
        self.pending = {block[:3]: block.colour for block in edits_between(grid, goal)}

    def clicks(self) -> Iterator[tuple[Cell, list[float]]]:
        """Yield each cell that could be changed now, with each point to look at for that."""
        for cell in self.workable():
            if cell in self._blocks:
                sides = [side for side in _FACES if not self._is_solid(_beside(cell, side))]
                offsets = [(0, 0, 0), *sides]
                depth = 0.45
            else:
                offsets = [] if self._would_wall_in(cell) else self._supports(cell)
                depth = 0.5
            for offset in offsets:
                yield (
                    cell,
                    [c + depth * o + n for c, o, n in zip(cell, offset, _NUDGE, strict=True)],
                )

    def workable(self) -> list[Cell]:
        """Return the pending cells, except those whose colour is out of stock."""
        return [
            cell
            for cell, colour in self.pending.items()
            if cell in self._blocks or self._stock[colour] > 0
        ]

    def detour(self, cell: Cell) -> Detour:
        """Return scaffolding for a cell in mid-air, or else a tunnel to it."""
        if cell not in self._blocks and not self._supports(cell):
            return self._scaffolding(cell)
        tunnels = [self._tunnel(cell, side) for side in _FACES if side[1] >= 0]
        return min(filter(None, tunnels), key=len, default={})

    def _is_solid(self, cell: Cell) -> bool:
        return cell in self._blocks or cell[1] < BOTTOM

    def _supports(self, cell: Cell) -> list[Cell]:
        return [side for side in _FACES_AND_EDGES if self._is_solid(_beside(cell, side))]

    def _openings(self, cell: Cell) -> int:
        return sum(not self._is_solid(_beside(cell, side)) for side in _FACES)

    def _would_wall_in(self, cell: Cell) -> bool:
        """Return whether this cell is the last way in to a neighbour that is still pending."""
        neighbours = (_beside(cell, side) for side in _FACES)
        return self._openings(cell) > 1 and any(
            self._openings(neighbour) == 1 for neighbour in neighbours if neighbour in self.pending
        )

    def _scaffolding(self, cell: Cell) -> Detour:
        """Return the shortest chain of blocks that joins a cell to something solid."""
        chains: dict[Cell, list[Cell]] = {cell: []}
        queue = deque([cell])
        while queue and not self._supports(queue[0]):
            end = queue.popleft()
            for link in (_beside(end, side) for side in _FACES_AND_EDGES):
                if link not in chains and in_zone(*link):
                    chains[link] = [*chains[end], link]
                    queue.append(link)
        spare = {colour: self._stock[colour] for colour in range(1, NUM_COLOURS + 1)}
        for colour in filter(None, self.pending.values()):
            spare[colour] -= 1
        colour = max(spare, key=spare.__getitem__)
        return {link: colour for link in chains[queue[0]] if link not in self.pending}

    def _tunnel(self, cell: Cell, side: Cell) -> Detour:
        tunnel: Detour = {}
        while in_zone(*(cell := _beside(cell, side))):
            if cell in self._blocks:
                tunnel[cell] = 0
        return tunnel


def _beside(cell: Cell, side: Cell) -> Cell:
    return cell[0] + side[0], cell[1] + side[1], cell[2] + side[2]
