"""How well a final grid does what a task asked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiltyard.worlds.builder.engine.layout import RECORD, Floats, Records
from tiltyard.worlds.builder.engine.scores import score_records
from tiltyard.worlds.builder.grids import as_grid


class Score(NamedTuple):
    """How well the edits made agree with the required edits. Each field is from 0 to 1.

    An edit adds or removes one block, so recolouring a cell counts as two edits.

    Attributes:
        f1: The harmonic mean of precision and recall.
        precision: The share of the edits made that were required. It uses the best horizontal shift
            and rotation by quarter turns that keep the required edits inside the build zone.
        recall: The share of the required edits that were made, under the same alignment.
        f1_exact: F1 with no shift and no rotation.
        f1_iglu2022: The metric of the 2022 competition, which can be low even for a perfect build.
    """

    f1: float
    precision: float
    recall: float
    f1_exact: float
    f1_iglu2022: float


def score(start: ArrayLike, target: ArrayLike, final: ArrayLike) -> Score:
    """Score a final grid against a task's start and target. All three have the shape (9, 11, 11).

    Examples:
        >>> from tiltyard.worlds.builder import to_grid
        >>> tower = to_grid([[0, -1, 0, "red"], [0, 0, 0, "red"]])
        >>> score(to_grid([]), tower, to_grid([[3, -1, 3, "red"]]))
        Score(f1=0.666..., precision=1.0, recall=0.5, f1_exact=0.0, f1_iglu2022=0.666...)
    """
    scratch = np.zeros(1, RECORD)
    scratch["legacy"] = True  # Such a record needs no counts.
    scratch["start"] = as_grid(start, "start")
    scratch["target"] = as_grid(target, "target")
    scratch["grid"] = as_grid(final, "final")
    return Score(*score_table(scratch, np.zeros(1, np.intp))[:, 0].tolist())


def score_table(records: Records, rows: NDArray[np.intp]) -> Floats:
    """Return a row for each of `Score`'s fields, with zeros for the records not among `rows`."""
    scores = np.zeros((len(Score._fields), len(records)))
    score_records(records, rows, scores)
    return scores
