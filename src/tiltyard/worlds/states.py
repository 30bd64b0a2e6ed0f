"""Read-only views of an engine's records, from which rewards read the true state."""

import copy
from functools import cached_property
from typing import Any, Self


class RecordState:
    """A live view of one row of the records, or of all rows if no row is given."""

    def __init__(self, records: Any, row: int | None = None) -> None:
        self._records, self._row = records, row

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return self._views()

    def _views(self) -> dict[str, Any]:
        frozen = self._records.view()
        frozen.flags.writeable = False
        return {name: frozen[name] for name in frozen.dtype.names}

    def _count_rows(self) -> int:
        return len(self._records)

    @cached_property
    def _rows(self) -> list[Self]:
        rows = [copy.copy(self) for _ in range(self._count_rows())]
        for row, state in enumerate(rows):
            state._row, state._columns = row, self._columns
        return rows

    def __getitem__(self, row: int) -> Self:
        return self._rows[row]

    def __getstate__(self) -> dict[str, Any]:
        # Copies of the cached views would no longer follow the records.
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


class Field:
    """An attribute of a `RecordState` that reads the column of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, state: RecordState | None, owner: type) -> Any:
        if state is None:
            return self
        column, row = state._columns[self._name], state._row
        if row is None:
            return column
        return column.item(row) if column.ndim == 1 else column[row]


def columns_of(state: RecordState) -> dict[str, Any]:
    """Return each of the engine's fields, for all rows. Their layout is private to the world."""
    return state._columns
