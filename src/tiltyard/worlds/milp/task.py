"""The judge's tasks. A log stores a problem as checked arrays, so SCIP's parsers never read it."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tiltyard.core.errors import InputError, unknown
from tiltyard.core.files import blaming
from tiltyard.core.records import unpack
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.instance.files import problem_files
from tiltyard.worlds.milp.problem import MAX_SIZE, Columns, Problem, Rows
from tiltyard.worlds.milp.scip import Model

_COLUMN_TYPES = ("<f8", "<f8", "<f8", "u1")
_ROW_TYPES = ("<f8", "<f8", "<i4", "<i4", "<f8")


class Task(NamedTuple):
    """A problem, and its name in a run."""

    id: str
    problem: Problem


class _Record(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    id: str
    maximize: bool
    offset: float
    columns: tuple[bytes, bytes, bytes, bytes]
    rows: tuple[bytes, bytes, bytes, bytes, bytes]


def encode(task: Task) -> bytes:
    """Return the task without its variables' names, which change nothing in a search."""
    problem = task.problem
    columns, rows = _packed(problem.columns, _COLUMN_TYPES), _packed(problem.rows, _ROW_TYPES)
    return msgspec.msgpack.encode(
        _Record(task.id, problem.maximize, float(problem.offset), columns, rows)
    )


def decode(data: bytes) -> Task:
    """Undo `encode`. The result still needs `check_problem`."""
    record = unpack(data, _Record, "a MILP task")
    try:
        columns = Columns(*_unpacked(record.columns, _COLUMN_TYPES))
        rows = Rows(*_unpacked(record.rows, _ROW_TYPES))
    except ValueError as error:
        raise InputError(f"not a MILP task: {error}") from None
    return Task(record.id, Problem("task", columns, rows, record.maximize, record.offset))


def _packed(arrays: tuple[NDArray[Any], ...], types: tuple[str, ...]) -> Any:
    return tuple(each.astype(kind).tobytes() for each, kind in zip(arrays, types, strict=True))


def _unpacked(parts: tuple[bytes, ...], types: tuple[str, ...]) -> list[Any]:
    return [
        np.frombuffer(part, kind).astype(float if "f" in kind else np.int64)
        for part, kind in zip(parts, types, strict=True)
    ]


def check_problem(problem: Problem, max_variables: int) -> None:
    """Raise `InputError` unless SCIP can be given the problem, and the spaces have room for it."""
    objective, lower, upper, kinds = problem.columns
    lhs, rhs, starts, indices, values = problem.rows

    def require(holds: Any, fault: str) -> None:
        if not np.all(holds):
            raise InputError(f"the problem has {fault}")

    check_variable_count(len(kinds), max_variables)
    require(len(kinds) + len(lhs) + len(values) <= MAX_SIZE, f"over {MAX_SIZE:,} entries in all")
    require(len(objective) == len(lower) == len(upper) == len(kinds) > 0, "broken variables")
    require(len(lhs) == len(rhs) == len(starts) - 1, "broken rows")
    require(starts[0] == 0 and starts[-1] == len(indices) == len(values), "broken rows")
    require(starts[:-1] <= starts[1:], "broken rows")
    require((indices >= 0) & (indices < len(kinds)), "a row with an unknown variable")
    require(np.isin(kinds, (c.BINARY, c.INTEGER, c.CONTINUOUS)), "a variable of an unknown type")
    for numbers in (objective, values, np.array(problem.offset)):
        require(np.abs(numbers) < c.INFINITY, "a coefficient that is not finite, or over 1e20")
    is_whole = kinds != c.CONTINUOUS
    least = np.where(is_whole, np.ceil(lower - c.FEASIBILITY_TOLERANCE), lower)
    most = np.where(is_whole, np.floor(upper + c.FEASIBILITY_TOLERANCE), upper)
    for low, high, what in ((least, most, "a variable"), (lhs, rhs, "a row")):
        require(
            (low <= high) & (low < c.INFINITY) & (high > -c.INFINITY),
            f"{what} with no value between its bounds",
        )
        require((low > -math.inf) & (high < math.inf), f"{what} with inf in place of 1e20")
    require((kinds != c.BINARY) | ((lower >= 0) & (upper <= 1)), "a binary outside 0 and 1")


def check_variable_count(count: int, max_variables: int) -> None:
    """Raise `InputError` if the action space is too small for a problem."""
    if count > max_variables:
        raise InputError(
            f"the problem has {count:,} variables, but the option max_variables is "
            f"{max_variables:,}. Raise it"
        )


def load_tasks(path: Path, split: str | None, max_variables: int) -> list[Task]:
    """Read one problem file, or all in a folder. A split is a subfolder of that name."""
    if split:
        folders = {each.name.lower(): each for each in sorted(path.glob("*/")) if each.is_dir()}
        if split not in folders:
            raise InputError(f"{path}: {unknown('split', split, folders)}. A split is a subfolder")
        path = folders[split]
    files = (
        {name: path / name for name in problem_files(path)} if path.is_dir() else {path.name: path}
    )
    tasks = []
    for name, file in files.items():
        model = Model.from_file(file)
        with blaming(file):
            tasks.append(Task(name, Problem.of(model)))
            kinds = tasks[-1].problem.columns.kinds
            kinds[kinds == c.IMPLIED_INTEGER] = c.INTEGER
            check_problem(tasks[-1].problem, max_variables)
    return tasks
