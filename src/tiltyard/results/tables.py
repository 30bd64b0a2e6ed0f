"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Mapping

import msgspec

from tiltyard.results.records import Result
from tiltyard.results.statistics import Interval

_FORMULA_STARTS = tuple("=+-@\N{FULLWIDTH EQUALS SIGN}\N{FULLWIDTH PLUS SIGN}")
_FORMULA_STARTS += tuple("\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH COMMERCIAL AT}")
_MAX_CELL_CHARACTERS = 32_000


def to_csv(rows: Iterable[Mapping[str, object]]) -> bytes:
    """Return rows under the union of their keys. No text can become a formula."""
    rows = list(rows)
    columns = list({column: None for row in rows for column in row})
    text = io.StringIO()
    # All text is quoted, so that a reader that splits at semicolons keeps it whole too.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    # Without the byte-order mark, Excel misreads all but ASCII.
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in value)
    return "'" * text.lstrip().startswith(_FORMULA_STARTS) + text[:_MAX_CELL_CHARACTERS]


def bounds(interval: Interval | None) -> dict[str, float | None]:
    """Return the two cells of an interval."""
    return dict(zip(("low", "high"), interval or (None, None), strict=True))


def episodes_csv(result: Result) -> bytes:
    """Return a row for each episode."""
    rows = []
    for episode in result.episodes:
        row = msgspec.structs.asdict(episode)
        metrics = row.pop("metrics")
        rows.append(row | {f"metrics.{name}": value for name, value in metrics.items()})
    return to_csv(rows)
