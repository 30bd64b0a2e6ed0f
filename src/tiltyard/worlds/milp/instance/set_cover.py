"""Set cover, after Balas and Ho (1980)."""

from dataclasses import dataclass, field

import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.worlds.milp.engine import drawing
from tiltyard.worlds.milp.engine.native import INFINITY
from tiltyard.worlds.milp.instance.base import (
    LARGEST,
    RandomFamily,
    require_number,
    require_size,
    require_whole,
)
from tiltyard.worlds.milp.problem import Columns, Problem, Rows
from tiltyard.worlds.milp.randomness import RandomGenerator


@dataclass(frozen=True, eq=False)
class SetCoverGenerator(RandomFamily):
    """Generates set cover problems: choose the cheapest columns that cover all rows.

    Attributes:
        n_rows: The number of rows, which are the elements to cover.
        n_cols: The number of columns, which are the sets. Each covers at least two rows.
        density: The fraction of the matrix that is 1.
        max_coef: The maximum cost. Costs are drawn uniformly from 1 to this.
        rng: The random generator, which is copied.
    """

    n_rows: int = 500
    n_cols: int = 1000
    density: float = 0.05
    max_coef: int = 100
    rng: RandomGenerator | None = field(default=None, repr=False)

    @property
    def _nonzeros(self) -> int:
        return int(self.n_rows * self.n_cols * self.density)

    def _check(self) -> None:
        require_whole("n_rows", self.n_rows, 2)
        require_whole("n_cols", self.n_cols, 1, (LARGEST - 1) // self.n_rows)
        require_number("density", self.density, 0, 1)
        require_whole("max_coef", self.max_coef, 1)
        require_size(self._nonzeros + self.n_rows + self.n_cols)
        if self._nonzeros < (needed := max(self.n_rows, 2 * self.n_cols)):
            raise InputError(
                f"density is {self.density}, which gives {self._nonzeros} nonzeros, but {needed} "
                "are needed (one for each row, and two for each column). Raise the density"
            )

    def draw(self, random: np.random.Generator) -> Problem:
        slots = np.full(self.n_cols, self.n_rows - 2)
        sizes = 2 + random.multivariate_hypergeometric(slots, self._nonzeros - 2 * self.n_cols)
        rows = drawing.draw_rows(random, sizes, random.permutation(self.n_rows))
        # NumPy sorts 16-bit keys in linear time.
        by_row = np.argsort(rows.astype(np.min_scalar_type(self.n_rows)), kind="stable")
        columns = np.repeat(np.arange(self.n_cols), sizes)[by_row]
        return Problem(
            f"SetCover-{self.n_rows}-{self.n_cols}",
            Columns.binary(random.integers(1, self.max_coef + 1, self.n_cols)),
            Rows.of_sums(np.bincount(rows), columns, 1, INFINITY),
        )
