"""Predicts the edits that an instruction asks for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.worlds.builder.engine.layout import Grid
from tiltyard.worlds.builder.follower.candidates import Scene, candidates, colour_of
from tiltyard.worlds.builder.follower.features import describe
from tiltyard.worlds.builder.follower.grammar import follow
from tiltyard.worlds.builder.follower.ranker import Ranker
from tiltyard.worlds.builder.follower.reading import read
from tiltyard.worlds.builder.grids import Block, as_grid, edits_between

WEIGHTS = Path(__file__).with_name("ranker.npz")

# The probability that the ranker needs to overrule the grammar, normally and if the grammar has
# doubts, and the highest probability that it may claim for a clause with an unknown word.
_CERTAINTY, _CERTAINTY_IF_DOUBTS, _CERTAINTY_IF_UNKNOWN = 0.97, 0.6, 0.9


class Predictor:
    """Predicts the edits that an instruction asks for, with a grammar and a learned ranker.

    It uses the grammar's result, unless the grammar fails or the ranker is very confident.

    Args:
        weights: A file written by `python -m tiltyard.worlds.builder.follower`. By default, the
            weights that come with Tiltyard.
    """

    def __init__(self, weights: StrPath | None = None) -> None:
        self._ranker = Ranker.load(Path(weights or WEIGHTS))

    def __call__(self, observation: Mapping[str, Any]) -> list[Block]:
        """Return the edits, given the `instruction` and the `grid`."""
        if "grid" not in observation or not isinstance(observation.get("instruction"), str):
            raise InputError(
                "the Predictor needs the grid, and the instruction as text. Set vector_state=True "
                'and text_form="text"'
            )
        grid = as_grid(observation["grid"])
        instruction = observation["instruction"]
        ruled, (ranked, certainty) = follow(instruction, grid), self.ranked(instruction, grid)
        grammar_failed = ruled.failures or np.array_equal(ruled.grid, grid)
        needed = 0 if grammar_failed else _CERTAINTY_IF_DOUBTS if ruled.doubts else _CERTAINTY
        return (certainty >= needed and edits_between(grid, ranked)) or edits_between(
            grid, ruled.grid
        )

    def ranked(self, instruction: str, grid: Grid) -> tuple[Grid, float]:
        """Internal. Return the grid that the ranker expects, and its probability."""
        scene, certainty = Scene(grid), 1.0
        for clause in read(instruction):
            found = candidates(clause, scene)
            probabilities, *_ = self._ranker.forward(
                self._ranker.rows(clause), describe(clause, scene, found)
            )
            cells = found[probabilities.argmax()].cells
            certainty *= float(probabilities[[one.cells == cells for one in found]].sum())
            if not self._ranker.knows(clause):
                certainty = min(certainty, _CERTAINTY_IF_UNKNOWN)
            scene = scene.after(cells, colour_of(clause, scene))
        return scene.grid, certainty
