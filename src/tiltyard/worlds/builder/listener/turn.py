"""One turn of a dialog, as the human builder saw it: turned so that it faces north."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from tiltyard.worlds.builder.engine.layout import BOTTOM, RADIUS, Cell, Floats, Grid
from tiltyard.worlds.builder.follower.grammar import follow
from tiltyard.worlds.builder.follower.grammar.geometry import cells_at
from tiltyard.worlds.builder.follower.grammar.words import tokens
from tiltyard.worlds.builder.grids import COLOURS, Block, edits_between, grid_index
from tiltyard.worlds.builder.task import ARCHITECT, BUILDER

Edit = tuple[Cell, int]
"""An index of a grid, and its new colour or 0."""

_EARLIER_UTTERANCES = 2
_MAX_UTTERANCES = 8
_MIRRORED = {"left": "right", "right": "left", "east": "west", "west": "east"}


def turned(x: float, z: float, quarters: int) -> tuple[float, float]:
    """Return where a point lies for someone who has turned right by so many quarters."""
    for _ in range(quarters % 4):
        x, z = z, -x
    return x, z


def as_edit(block: Sequence[int], quarters: int) -> Edit:
    """Return an `[x, y, z, colour]` as that person sees it."""
    x, z = turned(block[0], block[2], quarters)
    return grid_index((int(x), block[1], int(z))), block[3]


def as_block(edit: Edit, quarters: int) -> Block:
    """Undo `as_edit`."""
    (layer, row, column), colour = edit
    x, z = turned(row - RADIUS, column - RADIUS, -quarters)
    return Block(int(x), layer + BOTTOM, int(z), colour)


@dataclass(frozen=True)
class Turn:
    """What is known before the builder's first edit.

    Attributes:
        quarters: How far the world was turned.
        grid: The blocks.
        eye: The builder's place, as an index of the grid.
        sight: The unit vector along which it looks.
        last_edits: Those of the turn before, the latest last.
        ruled: The edits that the grammar of plain instructions would make.
        phrases: Words and pairs of words, each marked with the utterance that it is from.
        mentions: Each colour that the instruction names, with the number before it or 0.
        earlier_colours: Those that the dialog named before, the latest last.
        numbers: Those that the instruction names.
    """

    quarters: int
    grid: Grid
    eye: Floats
    sight: Floats
    last_edits: list[Edit]
    ruled: list[Edit]
    phrases: list[str]
    mentions: list[tuple[int, int]]
    earlier_colours: list[int]
    numbers: list[int]

    @classmethod
    def of(
        cls,
        dialog: str,
        instruction: str,
        grid: Grid,
        pose: Sequence[float],
        last_edits: Sequence[Sequence[int]],
    ) -> Self:
        """Read a turn, given `agentPos` and the last edits in the order in which they were made."""
        x, y, z, pitch, yaw = pose
        quarters = round(yaw / 90)
        pitch, yaw = math.radians(pitch), math.radians(yaw - 90 * quarters)
        (x, z), level = turned(x, z, quarters), math.cos(pitch)
        grid = np.ascontiguousarray(np.rot90(grid, -quarters, (1, 2)))
        edits = [as_edit(edit, quarters) for edit in last_edits]
        recent = cells_at(cell for cell, colour in edits if colour)
        lines = instruction.splitlines()[-_MAX_UTTERANCES:]
        earlier = dialog.removesuffix(instruction)
        said = [token for line in lines for token in _tokens(line)]
        ruled = edits_between(grid, follow("\n".join(lines), grid, recent).grid)
        return cls(
            quarters=quarters,
            grid=grid,
            eye=np.array([y - BOTTOM, x + RADIUS, z + RADIUS]),
            sight=np.array([math.sin(pitch), math.sin(yaw) * level, -math.cos(yaw) * level]),
            last_edits=edits,
            ruled=[as_edit(edit, 0) for edit in ruled],
            phrases=_phrases(earlier.splitlines()[-_EARLIER_UTTERANCES:], lines),
            mentions=[
                (COLOURS.index(token), _number(before))
                for before, token in pairwise([".", *(each for each in said if each != "more")])
                if token in COLOURS[1:]
            ],
            earlier_colours=[
                COLOURS.index(name) for name in re.findall("|".join(COLOURS[1:]), earlier.lower())
            ],
            numbers=[int(token) for token in said if token.isdigit()],
        )

    def mirrored(self) -> Self:
        """Return the turn with left and right exchanged, in the world and in the words."""
        return replace(
            self,
            grid=self.grid[:, ::-1],
            eye=self.eye * [1, -1, 1] + [0, 2 * RADIUS, 0],
            sight=self.sight * [1, -1, 1],
            last_edits=list(map(mirrored, self.last_edits)),
            ruled=list(map(mirrored, self.ruled)),
            phrases=[
                re.sub("|".join(_MIRRORED), lambda word: _MIRRORED[word[0]], phrase)
                for phrase in self.phrases
            ],
        )


def mirrored(edit: Edit) -> Edit:
    """Return an edit with left and right exchanged."""
    (layer, row, column), colour = edit
    return (layer, 2 * RADIUS - row, column), colour


def _tokens(utterance: str) -> list[str]:
    return tokens(utterance.removeprefix(BUILDER).removeprefix(ARCHITECT))


def _number(token: str) -> int:
    return int(token) if token.isdigit() else int(token == "a")


def _phrases(earlier: list[str], lines: list[str]) -> list[str]:
    found: set[str] = set()
    architects = [line for line in lines if not line.startswith(BUILDER)]
    for line in lines:
        general = ["COLOUR" if token in COLOURS else token for token in _tokens(line)]
        found |= {*general, *map(" ".join, pairwise(general))}
        mark = (
            "builder" if line.startswith(BUILDER) else "last" if line in architects[-1:] else "said"
        )
        found |= {f"{mark}:{word}" for word in re.findall(r"\w+|\?", line.lower())}
    found |= {f"earlier:{token}" for line in earlier for token in _tokens(line)}
    return sorted(phrase for phrase in found if phrase.rpartition(":")[2] not in COLOURS)
