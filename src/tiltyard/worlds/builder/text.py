"""Grids and edits as text, so that a language model can be the agent."""

import re
from itertools import groupby

from numpy.typing import ArrayLike

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import blaming
from tiltyard.worlds.builder.grids import COLOURS, Block, as_block, to_blocks

_LEGEND = (
    "Cells are (x, y, z). x runs from -5 (west) to 5 (east), y from -1 (on the ground) to 7, "
    "and z from -5 (north) to 5 (south)."
)
_COMMAND = re.compile(r"\b(add|place|put|remove|break)\b")
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
_REMOVALS = ("remove", "break")


def grid_to_text(grid: ArrayLike) -> str:
    """Return a legend of the coordinates, and the blocks by colour.

    >>> from tiltyard.worlds.builder import to_grid
    >>> print(grid_to_text(to_grid([[0, -1, 0, "red"], [0, 0, 0, "red"], [2, -1, 3, "blue"]])))
    Cells are (x, y, z). ...
    blue: (2, -1, 3)
    red: (0, -1, 0), (0, 0, 0)
    """
    blocks = sorted(to_blocks(grid), key=lambda block: block.colour)
    lines = [
        f"{COLOURS[colour]}: {', '.join(str(block[:3]) for block in group)}"
        for colour, group in groupby(blocks, key=lambda block: block.colour)
    ]
    return "\n".join([_LEGEND, *(lines or ["There are no blocks."])])


def parse_edits(text: str) -> list[Block]:
    r"""Return the edits on lines such as `add red (0, -1, 2)` and `remove 0 0 0`.

    Lines with no such verb, or under two numbers after it, are skipped as a model's chatter.

    >>> parse_edits("Sure!\n1. Add a red block at (0, -1, 2)\n2. remove 0 0 0")
    [Block(x=0, y=-1, z=2, colour=3), Block(x=0, y=0, z=0, colour=0)]

    Raises:
        InputError: A line asks for an edit, but does not give one cell and one colour.
    """
    edits = []
    for number, line in enumerate(text.translate(_DASHES).lower().splitlines(), 1):
        _, *command = _COMMAND.split(line, maxsplit=1)
        if not command or len(cell := re.findall(r"-?\d+(?:\.\d+)?", command[1])) < 2:
            continue
        words = set(re.findall(r"[a-z]+", command[1]))
        colours = ["empty"] if command[0] in _REMOVALS else list(words.intersection(COLOURS[1:]))
        with blaming(f"line {number}"):
            if len(cell) != 3 or len(colours) != 1:
                raise InputError(f"{show(line)} is not `add COLOUR X Y Z` or `remove X Y Z`")
            edits.append(as_block([*cell, *colours]))
    return edits
