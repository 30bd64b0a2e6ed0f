"""Describes the builder's next move in numbers that hold for any colour and point of view.

A move is a choice (to remove, to place one of the colours, or to stop), and then a cell.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.worlds.builder.engine.layout import NUM_COLOURS, SHAPE
from tiltyard.worlds.builder.listener.turn import Edit, Turn

Table = NDArray[np.float32]
Indices = NDArray[np.intp]

REMOVE, STOP = 0, NUM_COLOURS + 1
"""The choices between these two are the colours."""

# Grids get a margin, so that a cell's neighbours lie at fixed distances in a flat array.
_MARGIN = 2
_PADDED = tuple(size + 2 * _MARGIN for size in SHAPE)
_STRIDES = np.array([_PADDED[1] * _PADDED[2], _PADDED[2], 1])
_POINTS = np.indices(_PADDED).reshape(3, -1).T - _MARGIN
_ZONE = np.flatnonzero(((_POINTS >= 0) & (_POINTS < SHAPE)).all(axis=1))
_UNDERGROUND = _POINTS[:, 0] < 0
_CUBE = np.array(list(product((-1, 0, 1), repeat=3))) @ _STRIDES
_FACES = np.array([0, *_STRIDES, *-_STRIDES])
_WIDE = np.array([*_CUBE, *2 * _FACES[1:]])
_ANGLES, _DISTANCES = np.radians([0, 8, 16, 28, 45, 90]), np.array([1.5, 3, 4.5, 7])


def index_of(cell: Sequence[int]) -> int:
    """Return a cell's place in a flat, padded grid."""
    return int(np.dot(np.add(cell, _MARGIN), _STRIDES))


def cell_at(index: int) -> tuple[int, int, int]:
    """Undo `index_of`."""
    layer, row, column = _POINTS[index].tolist()
    return layer, row, column


def _marked(edits: Iterable[Edit]) -> NDArray[np.bool_]:
    marks = np.zeros(len(_POINTS), bool)
    marks[[index_of(cell) for cell, _ in edits]] = True
    return marks


def _one_hot(value: int, size: int) -> list[bool]:
    return [min(value, size - 1) == each for each in range(size)]


class Describer:
    """Describes the moves of one turn. `made` is always the edits made in it so far."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._start = turn, np.pad(turn.grid, _MARGIN).ravel()
        self._recent = _marked(edit for edit in turn.last_edits if edit[1])
        self._emptied = _marked(edit for edit in turn.last_edits if not edit[1])
        self._ruled = _marked(turn.ruled)
        self._named = [colour for colour, _ in turn.mentions]
        fixed = self._fixed_features(_ZONE)
        self._fixed = np.zeros((len(_POINTS), fixed.shape[1]), np.float32)
        self._fixed[_ZONE] = fixed

    def _fixed_features(self, cells: Indices) -> Table:
        """Describe cells by what no edit changes: the builder's gaze, and the grid at the start."""
        turn, points = self._turn, _POINTS[cells]
        away = points - turn.eye
        distance = np.linalg.norm(away, axis=1, keepdims=True).clip(0.1)
        angle = np.arccos((away @ turn.sight[:, None] / distance).clip(-1, 1))
        beside = away[:, 1:2] * -turn.sight[2] + away[:, 2:] * turn.sight[1]
        columns: list[Any] = [np.exp(-(((angle - _ANGLES) / (0.1 + _ANGLES / 3)) ** 2))]
        columns += [
            np.exp(-(((distance - _DISTANCES) / 1.5) ** 2)),
            np.tanh(beside),
            np.exp(-(beside**2)),
        ]
        columns += [np.tanh(away / 3), 3 * (away[:, :1] / distance - turn.sight[0]).clip(-0.4, 0.4)]
        columns += [points[:, :1] == np.arange(3), abs(points[:, 1:] - 5) / 5]
        named = np.isin(self._start, self._named)
        last_named = np.isin(self._start, self._named[-1:])
        for marks, offsets in (
            (self._recent, _CUBE),
            (named, _FACES),
            (last_named, _FACES),
            (self._ruled, _FACES[:1]),
            (self._emptied, _FACES),
        ):
            columns += [marks[cells[:, None] + offsets]]
        for marks in (self._start > 0, self._recent, named):
            columns += _in_box(points, marks)
        return np.hstack(columns, dtype=np.float32)

    def _grid(self, made: Sequence[Edit]) -> NDArray[np.int8]:
        grid = self._start.copy()
        for cell, colour in made:
            grid[index_of(cell)] = colour
        return grid

    def progress(self, made: Sequence[Edit]) -> Table:
        """Describe how far the turn has come, beside the numbers that it names."""
        turn, count = self._turn, len(made)
        placed = sum(colour > 0 for _, colour in made)
        numbers, before = turn.numbers, len(turn.last_edits)
        product = numbers[0] * numbers[1] if len(numbers) > 1 else 0
        goals = [*(numbers[:1] or [0]), *(numbers[-1:] or [0]), max(numbers, default=0)]
        goals += [sum(numbers), product, 2 * max(numbers, default=0), before, len(turn.ruled)]
        goals += [sum(number for _, number in turn.mentions)]
        row = [
            flag for goal in goals for flag in (0 < goal == count, count < goal, 0 < goal < count)
        ]
        row += _one_hot(count, 10) + _one_hot(before, 5) + _one_hot(len({*self._named}), 3)
        row += [
            placed < count,
            placed > 0,
            count % 2 == 1,
            not turn.grid.any(),
            bool(self._emptied.any()),
        ]
        row += [bool(made) and not made[-1][1], bool(turn.ruled) and not turn.ruled[0][1]]
        return np.array(row, np.float32)

    def choices(self, made: Sequence[Edit]) -> Table:
        """Return a row for each choice."""
        turn, named = self._turn, self._named
        used = [colour for _, colour in made]
        before = [colour for _, colour in turn.last_edits]
        waiting = [colour for colour in named if colour not in used]
        rows = []
        for choice in range(STOP + 1):
            asked = sum(number for colour, number in turn.mentions if colour == choice)
            done, is_colour = used.count(choice), REMOVE < choice < STOP
            lists = (
                named,
                named[:1],
                named[-1:],
                waiting[:1],
                used,
                used[-1:],
                before,
                before[-1:],
            )
            row = [choice == REMOVE, choice == STOP, is_colour]
            row += [choice in each for each in (*lists, turn.earlier_colours[-1:])]
            row += [choice in turn.earlier_colours[-3:], any(c == choice for _, c in turn.ruled)]
            row += [done < asked, 0 < asked <= done, is_colour and choice in turn.grid]
            row += [choice == STOP and bool(waiting), is_colour and not named and choice in before]
            rows.append(row)
        return np.array(rows, np.float32)

    def cells(self, made: Sequence[Edit], choice: int) -> tuple[Indices, Table]:
        """Return the cells in which a choice can be carried out, and a row for each."""
        grid = self._grid(made)
        is_solid = (grid > 0) | _UNDERGROUND
        if choice == REMOVE:
            cells = np.flatnonzero((grid > 0) & (grid == self._start))
        else:
            near = _POINTS[:, 0] == 0
            near[np.flatnonzero(grid)[:, None] + _WIDE] = True
            cells = _ZONE[near[_ZONE] & (grid[_ZONE] == 0)]
        points, fresh = _POINTS[cells], _marked(made)
        alike = (grid == choice) & (grid > 0)
        columns: list[Any] = [self._fixed[cells], np.full((len(cells), 1), choice == REMOVE)]
        for marks, offsets in ((is_solid, _WIDE), (fresh, _CUBE), (alike, _FACES)):
            columns += [marks[cells[:, None] + offsets]]
        columns += _in_box(points, alike)[:1] + _in_box(points, fresh)[:1]
        columns += _along_trail(points, [cell for cell, _ in [*self._turn.last_edits, *made]])
        return cells, np.hstack(columns, dtype=np.float32)


def _in_box(points: Indices, marks: NDArray[np.bool_]) -> list[Any]:
    """Place points beside some blocks' bounding box, and say if they mirror one of those."""
    marked = _POINTS[marks]
    if not len(marked):
        return [np.zeros((len(points), size)) for size in (12, 3, 3)]
    low, high = marked.min(axis=0), marked.max(axis=0)
    images = [
        np.where(flips, low + high - points, points).clip(-1, SHAPE)
        for flips in ((0, 1, 0), (0, 0, 1), (0, 1, 1))
    ]
    return [
        np.hstack([points < low, points == low, points == high, points > high]),
        abs(2 * points - low - high) <= 1,
        np.column_stack([marks[(image + _MARGIN) @ _STRIDES] for image in images]),
    ]


def _along_trail(points: Indices, trail: list[tuple[int, int, int]]) -> list[Any]:
    """Say where points lie from the latest edit, and whether they repeat an earlier step."""
    latest = np.array([*[(-99, -99, -99)] * 4, *trail][-5:] if trail else [(-99, -99, -99)] * 5)
    away = points - latest[-1]
    steps = np.diff(latest, axis=0)
    by_axis = (away[:, :, None] == np.arange(-3, 4)).reshape(len(points), 21)
    distance = abs(away).sum(axis=1, keepdims=True)
    return [
        by_axis,
        np.sign(away) * bool(trail),
        distance == np.arange(5),
        (away[:, None] == steps).all(axis=2),
        abs(points[:, None] - latest[-3:-1]).sum(axis=2) == 1,
    ]
