"""Predicts the edits that an instruction asks for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.worlds.builder.follower.candidates import Scene, candidates, colour_of
from tiltyard.worlds.builder.follower.features import describe
from tiltyard.worlds.builder.follower.ranker import Ranker
from tiltyard.worlds.builder.follower.reading import read
from tiltyard.worlds.builder.grids import Block, as_grid, edits_between

WEIGHTS = Path(__file__).with_name("ranker.npz")


class Predictor:
    """Takes an instruction clause by clause, and carries out the likeliest meaning of each.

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
        scene = Scene(grid)
        for clause in read(observation["instruction"]):
            found = candidates(clause, scene)
            chances, *_ = self._ranker.forward(
                self._ranker.rows(clause), describe(clause, scene, found)
            )
            scene = scene.after(found[chances.argmax()].cells, colour_of(clause, scene))
        return edits_between(grid, scene.grid)
