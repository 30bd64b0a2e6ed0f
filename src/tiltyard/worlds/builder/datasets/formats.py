"""The JSON and CSV files inside a dataset."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import TypeVar

import msgspec

from tiltyard.core.archives import FileTree
from tiltyard.core.errors import InputError
from tiltyard.core.files import MEGABYTE, read_limited

T = TypeVar("T")

MAX_FILE_BYTES = 256 * MEGABYTE
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 20


def read_json(tree: FileTree, name: str, shape: type[T]) -> T:
    """Read a JSON file of a given shape."""
    with tree.open(name) as stream:
        text = read_limited(stream, MAX_FILE_BYTES).decode("utf-8-sig")
        try:
            return msgspec.json.decode(text, type=shape)
        except msgspec.MsgspecError as error:
            raise InputError(str(error)) from None


def read_table(
    tree: FileTree, name: str, columns: Sequence[str]
) -> list[tuple[int, dict[str, str]]]:
    """Return the line number and the given columns of each row of a CSV file that is not blank."""
    with tree.open(name) as stream:
        text = read_limited(stream, MAX_FILE_BYTES).decode("utf-8-sig")
        try:
            return list(_rows(text, columns))
        except csv.Error as error:
            raise InputError(f"not valid CSV: {error}. Look for a stray quote") from None


def _rows(text: str, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    separator, title_rows, header = _find_header(text, columns)
    positions = {column: header.index(_fold(column)) for column in columns}
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, strict=True)
    for row in reader:
        if reader.line_num <= title_rows + 1 or not any(cell.strip() for cell in row):
            continue
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"line {reader.line_num} has {len(row)} cells, but the header has {len(header)}. "
                f"Put quotes around text that contains {separator!r}"
            )
        row += [""] * (len(header) - len(row))
        yield reader.line_num, {column: row[at].strip() for column, at in positions.items()}


def _find_header(text: str, columns: Sequence[str]) -> tuple[str, int, list[str]]:
    """Return the separator, the number of lines above the header, and its folded names."""
    lines = io.StringIO(text, newline=None)
    candidates = [
        (separator, number, [_fold(cell) for cell in next(csv.reader([line], delimiter=separator))])
        for number, line in zip(range(_MAX_TITLE_ROWS), lines, strict=False)
        for separator in _SEPARATORS
    ]
    wanted = {_fold(column) for column in columns}
    best = max(candidates, key=lambda each: len(wanted & set(each[2])), default=(",", 0, []))
    if missing := [column for column in columns if _fold(column) not in best[2]]:
        raise InputError(f"the header lacks the columns {', '.join(missing)}")
    return best


def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
