"""Draws a structure in isometric view, with its right, wrong and missing edits marked."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from tiltyard.worlds.builder.engine import drawing
from tiltyard.worlds.builder.engine.layout import ROTATIONS, SHIFTS, WIDTH, Cell, Grid
from tiltyard.worlds.builder.state import State
from tiltyard.worlds.states import columns_of

Mark = Literal["right", "wrong", "missing"]
Marks = Mapping[Cell, tuple[Mark, int]]
_Point = tuple[float, float]

# It is drawn at twice the size, and shrunk to smooth the edges.
_SIZE = (760, 760)
_ACROSS, _DOWN, _UP = 33, 16, 38
_BACK_CORNER = (380, 356)
_PAPER, _FLOOR, _FLOOR_LINE, _INK = "#eef1f7", "#dde2ec", "#c3cad9", "#3a4152"
_MARK_COLOURS: dict[Mark, str] = {"right": "#11713f", "wrong": "#b3231a", "missing": "#4b5468"}
_MARK_STROKES: dict[Mark, list[list[_Point]]] = {
    "right": [[(-7, 0), (-2, 6), (7, -6)]],
    "wrong": [[(-6, -6), (6, 6)], [(-6, 6), (6, -6)]],
    "missing": [[(-7, 0), (7, 0)]],
}
# The top, south and east faces of a cell, as (layer, row, column), with their light.
_FACES = (
    (((1, 0, 0), (1, 1, 0), (1, 1, 1), (1, 0, 1)), 1.0),
    (((0, 0, 1), (0, 1, 1), (1, 1, 1), (1, 0, 1)), 0.85),
    (((0, 1, 0), (0, 1, 1), (1, 1, 1), (1, 1, 0)), 0.7),
)


def mark_edits(state: State) -> dict[Cell, tuple[Mark, int]]:
    """Return each marked cell and its colour, with the target placed as it scores best."""
    start, grid = state.start, state.grid
    matches = columns_of(state)["matches"][0].reshape(ROTATIONS, SHIFTS, SHIFTS)
    best = np.argwhere(matches == matches.max()) - (0, WIDTH - 1, WIDTH - 1)
    turns, down, across = min(best.tolist(), key=lambda each: sum(map(abs, each)))
    wanted = {}
    for layer, row, column in _cells(start != state.target):
        change = int(start[layer, row, column]), int(state.target[layer, row, column])
        for _ in range(turns):
            row, column = column, WIDTH - 1 - row
        wanted[layer, row - down, column - across] = change
    made = {cell: (int(start[cell]), int(grid[cell])) for cell in _cells(start != grid)}
    marks: dict[Cell, tuple[Mark, int]] = {}
    for cell in wanted | made:
        due, done = (_edits(*changes.get(cell, (0, 0))) for changes in (wanted, made))
        mark: Mark = "wrong" if done - due else "missing" if due - done else "right"
        marks[cell] = mark, abs(max(done if mark == "wrong" else due))
    return marks


def _edits(before: int, after: int) -> set[int]:
    """Return a change as the score counts it: a recolouring is a removal and an addition."""
    return {-before, after} - {0}


def draw_structure(grid: Grid, marks: Marks | None = None) -> drawing.Image:
    """Return a picture of a grid. A marked cell that is empty is drawn translucent."""
    blocks = tuple((cell, int(grid[cell])) for cell in _cells(grid))
    return _draw(blocks, None if marks is None else tuple(marks.items()))


# From one moment of an episode to the next, a structure seldom changes.
@lru_cache(maxsize=4)
def _draw(
    blocks: tuple[tuple[Cell, int], ...], marked: tuple[tuple[Cell, tuple[Mark, int]], ...] | None
) -> drawing.Image:
    solid, marks = dict(blocks), dict(marked or ())
    image = Image.new("RGB", _SIZE, _PAPER)
    pen = ImageDraw.Draw(image, "RGBA")
    _draw_floor(pen)
    colours = {cell: colour for cell, (_, colour) in marks.items()}
    for cell, colour in sorted((colours | solid).items(), key=lambda item: sum(item[0])):
        _draw_block(pen, cell, colour, is_solid=cell in solid)
        if cell in marks:
            layer, row, column = cell
            _draw_mark(pen, _project(layer + 0.5, row + 0.5, column + 1), marks[cell][0])
    for number, mark in enumerate(_MARK_COLOURS if marked is not None else ()):
        count = sum(each == mark for each, _ in marks.values())
        _draw_mark(pen, (36, 38 + 40 * number), mark)
        _write(pen, (60, 38 + 40 * number), f"{count} {mark}", "lm")
    return np.asarray(image.reduce(2))


def _cells(where: ArrayLike) -> list[Cell]:
    return [(layer, row, column) for layer, row, column in np.argwhere(where).tolist()]


def _project(layer: float, row: float, column: float) -> _Point:
    x, y = _BACK_CORNER
    return x + (row - column) * _ACROSS, y + (row + column) * _DOWN - layer * _UP


def _write(pen: ImageDraw.ImageDraw, at: _Point, text: str, anchor: str) -> None:
    pen.text(at, text, _INK, ImageFont.load_default(28), anchor)


def _draw_floor(pen: ImageDraw.ImageDraw) -> None:
    corners = ((0, 0), (WIDTH, 0), (WIDTH, WIDTH), (0, WIDTH))
    pen.polygon([_project(0, *corner) for corner in corners], _FLOOR)
    for line in range(WIDTH + 1):
        pen.line([_project(0, line, 0), _project(0, line, WIDTH)], _FLOOR_LINE, 2)
        pen.line([_project(0, 0, line), _project(0, WIDTH, line)], _FLOOR_LINE, 2)
    _write(pen, _project(0, WIDTH / 2, WIDTH + 1.4), "south", "mm")
    _write(pen, _project(0, WIDTH + 1.4, WIDTH / 2), "east", "mm")


def _draw_block(pen: ImageDraw.ImageDraw, cell: Cell, colour: int, *, is_solid: bool) -> None:
    fill, rim = drawing.BLOCK_RGB[colour - 1]
    for corners, light in _FACES:
        points = [_project(*np.add(cell, corner).tolist()) for corner in corners]
        pen.polygon(points, (*(int(part * light) for part in fill), 255 if is_solid else 60))
        for edge in pairwise([*points, points[0]]):
            pen.line(edge, rim, 2)


def _draw_mark(pen: ImageDraw.ImageDraw, at: _Point, mark: Mark) -> None:
    x, y = at
    pen.ellipse((x - 14, y - 14, x + 14, y + 14), _MARK_COLOURS[mark], "white", 2)
    for stroke in _MARK_STROKES[mark]:
        pen.line([(x + dx, y + dy) for dx, dy in stroke], "white", 4)
