"""Grids as text, so that a language model can be the agent."""

from itertools import groupby

from numpy.typing import ArrayLike

from tiltyard.worlds.builder.grids import COLOURS, to_blocks

_LEGEND = (
    "Cells are (x, y, z). x runs from -5 (west) to 5 (east), y from -1 (on the ground) to 7, "
    "and z from -5 (north) to 5 (south)."
)


def grid_to_text(grid: ArrayLike) -> str:
    """Describe a grid in text: a line that explains the coordinates, then the blocks by colour.

    Examples:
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
