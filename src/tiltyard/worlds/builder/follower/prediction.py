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

# How sure the ranker must be to overrule the grammar, and how sure it can be of unknown words.
_CERTAINTY, _CERTAINTY_IF_DOUBTS, _CERTAINTY_IF_STRANGE = 0.97, 0.6, 0.9


class Predictor:
    """Reads an instruction both by a grammar and by a learned ranker, and follows the surer one.

    Args:
        weights: A file from `python -m tiltyard.worlds.builder.follower`. By default, Tiltyard's.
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
        is_lost = ruled.failures or np.array_equal(ruled.grid, grid)
        needed = 0 if is_lost else _CERTAINTY_IF_DOUBTS if ruled.doubts else _CERTAINTY
        return (certainty >= needed and edits_between(grid, ranked)) or edits_between(
            grid, ruled.grid
        )

    def ranked(self, instruction: str, grid: Grid) -> tuple[Grid, float]:
        """Internal. Return the grid that the ranker expects, and its probability."""
        scene, certainty = Scene(grid), 1.0
        for clause in read(instruction):
            found = candidates(clause, scene)
            chances, *_ = self._ranker.forward(
                self._ranker.rows(clause), describe(clause, scene, found)
            )
            cells = found[chances.argmax()].cells
            certainty *= float(chances[[one.cells == cells for one in found]].sum())
            if not self._ranker.knows(clause):
                certainty = min(certainty, _CERTAINTY_IF_STRANGE)
            scene = scene.after(cells, colour_of(clause, scene))
        return scene.grid, certainty
