"""A linear problem as arrays: what generators make, tasks hold, and static observations read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from tiltyard.core.errors import show
from tiltyard.worlds.milp.engine import matrices
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats, Integers
from tiltyard.worlds.milp.errors import ScipInputError, check
from tiltyard.worlds.milp.scip import Model, Stage

MAX_SIZE = 50_000_000
"""The most variables, rows and nonzeros, together, of a generated instance or a task."""

_LINEAR_HANDLERS = (b"linear", b"setppc", b"logicor", b"knapsack", b"varbound")


class Columns(NamedTuple):
    """The variables. An infinite bound is ±1e20, and `kinds` are SCIP's types."""

    objective: Floats
    lower: Floats
    upper: Floats
    kinds: Integers

    @classmethod
    def binary(cls, objective: Floats | Integers) -> Self:
        """Return a binary variable for each coefficient."""
        count = len(objective)
        return cls(
            objective.astype(float), np.zeros(count), np.ones(count), np.full(count, c.BINARY)
        )


class Rows(NamedTuple):
    """Constraints `lhs <= a.x <= rhs`. Row i has the entries `starts[i]` up to `starts[i + 1]`."""

    lhs: Floats
    rhs: Floats
    starts: Integers
    indices: Integers
    values: Floats

    @classmethod
    def of_sums(cls, sizes: Integers, indices: Integers, lhs: float, rhs: float) -> Self:
        """Return rows of the given sizes, with all coefficients 1 and the same sides."""
        starts = np.concatenate(([0], np.cumsum(sizes)))
        sides = np.full(len(sizes), lhs, float), np.full(len(sizes), rhs, float)
        return cls(*sides, starts, indices, np.ones(len(indices)))

    def row_of_entries(self) -> Integers:
        """Return the row that each entry is in."""
        return np.repeat(np.arange(len(self.lhs)), np.diff(self.starts))

    def split(self) -> "Rows":
        """Return one row `a.x <= rhs` for each finite side, a left side before a right one."""
        sides = np.stack((-self.lhs, self.rhs), axis=1)
        rows, is_rhs = np.nonzero(sides < c.INFINITY)
        sizes = np.diff(self.starts)[rows]
        starts = np.concatenate(([0], np.cumsum(sizes)))
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], sizes)
        values = self.values[entries] * np.repeat(2 * is_rhs - 1, sizes)
        lhs = np.full(len(rows), -c.INFINITY)
        return Rows(lhs, sides[rows, is_rhs], starts, self.indices[entries], values)


@dataclass(frozen=True, eq=False)
class Problem:
    """Without `variable_names`, they are `x_0`, `x_1` and so on. Rows are `c_0`, `c_1`..."""

    name: str
    columns: Columns
    rows: Rows
    maximize: bool = False
    offset: float = 0.0
    variable_names: Sequence[str] = field(default=(), repr=False)

    @classmethod
    def of(cls, model: Model) -> Self:
        """Read a model's problem, presolved or not. The objective is in the file's terms."""
        name, scip = model.name, model.address
        handlers = np.array([c.SCIPfindConshdlr(scip, each) or 0 for each in _LINEAR_HANDLERS])
        if other := matrices.first_other_constraint(scip, handlers):
            kind = c.SCIPconshdlrGetName(c.SCIPconsGetHdlr(other)).decode()
            label = show(c.SCIPconsGetName(other).decode(errors="replace"))
            raise ScipInputError(f"the constraint {label} is not linear, but of the kind {kind}")
        is_transformed = model.stage > Stage.Problem
        columns = Columns(*matrices.read_columns(scip))
        offset = c.SCIPretransformObj(scip, 0.0) if is_transformed else c.SCIPgetOrigObjoffset(scip)
        if is_transformed:
            scale = c.SCIPretransformObj(scip, 1.0) - offset
            columns = columns._replace(objective=columns.objective * scale)
        rows = Rows(*matrices.read_rows(scip, is_transformed))
        return cls(name, columns, rows, c.SCIPgetObjsense(scip) == c.MAXIMIZE, offset)

    def to_model(self) -> Model:
        """Return a new solver with this problem, whose arrays must be consistent."""
        model = Model.prob_basic(self.name)
        if self.maximize:
            model.as_pyscipopt().setMaximize()
        model.as_pyscipopt().addObjoffset(self.offset)
        variables = "\0".join(self.variable_names) or _numbered("x", len(self.columns.kinds))
        rows = _numbered("c", len(self.rows.lhs))
        text = np.frombuffer(f"{variables}\0{rows}\0".encode(), np.uint8)
        check(matrices.add_problem(model.address, self.columns[:], self.rows[:], text))
        return model


@lru_cache(maxsize=4)
def _numbered(letter: str, count: int) -> str:
    return "\0".join([f"{letter}_{number}" for number in range(count)])
