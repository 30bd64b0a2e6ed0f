"""The tables that the browser sorts, filters and searches, as the data of their columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.judge.policy.usage import Usage
from tiltyard.pages.figures import MEASURES
from tiltyard.results.matches import MatchResult, outcome_for, seats_of
from tiltyard.results.records import Result
from tiltyard.results.store import LOG_NAME

_MAX_TEXTS_CHARACTERS = 30_000_000


class Column(msgspec.Struct, omit_defaults=True):
    """`codes` are indices into `values`, where few differ. A column that `filters` gets a menu."""

    title: str
    values: list[Any]
    codes: list[int] | None = None
    filters: bool = False

    @classmethod
    def of_few(cls, title: str, cells: Iterable[Any], *, filters: bool = False) -> "Column":
        """Return a column that holds each distinct value once."""
        indices: dict[Any, int] = {}
        codes = [indices.setdefault(cell, len(indices)) for cell in cells]
        return cls(title, list(indices), codes, filters)


class Table(msgspec.Struct):
    """Each row leads to the address `link`, in which its key stands for `{}`.

    Attributes:
        texts: Each row's task in words, to show and to search.
        order: The title of the column by which it is sorted at first, from high to low.
    """

    columns: list[Column]
    link: str
    keys: Sequence[int | str]
    texts: Column
    order: str | None = None


def number_of(log: str) -> int:
    """Return an episode's place in its schedule."""
    return int(found[3]) if (found := LOG_NAME.fullmatch(log)) else -1


def episodes_table(
    result: Result,
    episodes: Sequence[EpisodeResult],
    times: Mapping[str, Usage],
    texts: Mapping[str, str],
    link: str,
) -> Table:
    """Return the table of some of a run's episodes."""
    columns = [Column("Task", [each.task for each in episodes])]
    statuses = ("inexact" if each.inexact else each.status for each in episodes)
    columns += [
        Column("Score", [each.score for each in episodes]),
        Column.of_few("Status", statuses, filters=True),
        *_context(episodes, has_seats=result.opponent is not None),
        Column("Steps", [each.steps for each in episodes]),
    ]
    columns += (
        Column(name, [each.metrics.get(name) for each in episodes]) for name in result.metrics
    )
    usages = [times.get(each.log) for each in episodes] if times else []
    for field, title in MEASURES.items():
        cells = [getattr(each, field, None) for each in usages]
        if any(cell is not None for cell in cells):
            columns.append(Column(title, [cell and round(cell, 3) for cell in cells]))
    keys = [number_of(each.log) for each in episodes]
    return Table(columns, link, keys, _texts([each.task for each in episodes], texts))


def differences_table(
    pairs: Sequence[tuple[EpisodeResult, EpisodeResult]], texts: Mapping[str, str], link: str
) -> Table:
    """Return the table of the episodes that two runs share."""
    firsts, differences = [each for each, _ in pairs], [a.score - b.score for a, b in pairs]
    better = ("A" if each > 0 else "B" if each < 0 else "neither" for each in differences)
    columns = [
        Column("Task", [each.task for each in firsts]),
        *_context(firsts, has_seats=len({each.seat for each in firsts}) > 1),
        Column("Apart by", list(map(abs, differences))),
        Column.of_few("Better", better, filters=True),
    ]
    for side, name in enumerate("AB"):
        columns.append(Column(f"Score of {name}", [pair[side].score for pair in pairs]))
        statuses = (pair[side].status for pair in pairs)
        columns.append(Column.of_few(f"Status of {name}", statuses, filters=True))
    keys = [number_of(each.log) for each in firsts]
    return Table(columns, link, keys, _texts([each.task for each in firsts], texts), "Apart by")


def matches_table(
    entrant: str, matches: Mapping[str, MatchResult], texts: Mapping[str, str], link: str
) -> Table:
    """Return the table of an entrant's matches, which are by their keys, from its own side."""
    rows = []
    for match in matches.values():
        seats = seats_of(match)
        own = next(each for each in seats if each.entrant == entrant)
        partners = [each for each in seats if each.team == own.team and each is not own]
        rivals = [each for each in seats if each.team != own.team]
        row = {
            "Partner": ", ".join(each.entrant for each in partners) or None,
            "Opponent": ", ".join(each.entrant for each in rivals) or None,
            "Seat": own.seat,
            "Outcome": outcome_for(entrant, match) if rivals else None,
            "Status": own.failure.partition(":")[0] if own.failure else "ok",
            "Score": own.score,
            "Opponent's score": max((each.score for each in rivals), default=None),
        }
        rows.append({title: cell for title, cell in row.items() if cell is not None})
    tasks = [match.task for match in matches.values()]
    columns = [Column("Task", tasks)]
    for title, cell in rows[0].items() if rows else ():
        is_text = isinstance(cell, str)
        columns.append(Column.of_few(title, (row.get(title) for row in rows), filters=is_text))
    return Table(columns, link, list(matches), _texts(tasks, texts))


def _context(episodes: Sequence[EpisodeResult], *, has_seats: bool) -> list[Column]:
    """Return those of the group, the repeat and the seat that tell episodes apart."""
    columns = []
    if any(each.group != each.task for each in episodes):
        columns.append(Column.of_few("Group", (each.group for each in episodes), filters=True))
    if any(each.repeat for each in episodes):
        columns.append(Column("Repeat", [each.repeat for each in episodes]))
    if has_seats:
        columns.append(Column.of_few("Seat", (each.seat for each in episodes), filters=True))
    return columns


def _texts(tasks: Sequence[str], texts: Mapping[str, str]) -> Column:
    """Where the texts are too long for a page, each keeps its end, which is what it asks for."""
    column = Column.of_few("Text", (texts.get(task, "") for task in tasks))
    if sum(map(len, column.values)) > _MAX_TEXTS_CHARACTERS:
        share = _MAX_TEXTS_CHARACTERS // len(column.values)
        column.values = [text[-share:] for text in column.values]
    return column
