"""Checks that each log belongs to its job, and that a stored record matches the logs."""

import csv
import io
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from tiltyard.core.errors import JudgeError, show
from tiltyard.core.schedule import task_hash
from tiltyard.judge.episode.job import EpisodeJob
from tiltyard.judge.episode.log import Versions
from tiltyard.judge.episode.replay import EpisodeResult, Replayed, SeatOutcome
from tiltyard.results.records import Audited, Plan

# Another machine may round a sum in another order.
TOLERANCE = 1e-9

Offered = dict[str, list[Any]] | None
"""A track's choices, if they are known."""


class Tally:
    """Collects the outcomes of replays, which may arrive in any order.

    Attributes:
        episodes: By the path of the log. Only those that belong to their job, and replayed.
        seats: In a tournament, how each seat did in those.
        faults: By the path of the log, why each of the others does not count.
        task_hashes: By the id of each task.
        choices: Each value that the judged entrant took, in the episodes that it finished.
        raised: The number of episodes that finished below the forfeit.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.raised = plan, 0
        self.episodes: dict[str, EpisodeResult] = {}
        self.seats: dict[str, dict[str, SeatOutcome]] = {}
        self.faults: dict[str, str] = {}
        self.task_hashes: dict[str, str] = {}
        self.choices: dict[str, list[Any]] = {}
        self._engines: dict[str, str] = {}

    def add(self, job: EpisodeJob, replayed: Replayed) -> None:
        """Count an episode."""
        header, result = replayed.header, replayed.result
        self.episodes[job.log] = result
        if not self.plan.submission:
            self.seats[job.log] = replayed.seats
        self.task_hashes[job.key.task] = header.task_sha256
        self.raised += replayed.was_raised
        # A script that fails has chosen nothing.
        if result.status == "ok" or not header.rules.script:
            self._engines |= header.versions.engines
            for key, value in header.choices[result.seat].items():
                if value not in self.choices.setdefault(key, []):
                    self.choices[key].append(value)

    def fault(self, job: EpisodeJob, replayed: Replayed, offered: Offered) -> str | None:
        """Return how a log differs from its job, if it does."""
        return next(self._faults(job, replayed, offered), None)

    def require_whole(self) -> None:
        """Raise `JudgeError` if the judge has failed to play any episode."""
        if self.faults:
            raise JudgeError(
                f"{len(self.faults)} of {len(self.faults) + len(self.episodes)} episodes failed "
                "in the judge, not in the policy. Repeat the command to play them again.\n"
                + ": ".join(min(self.faults.items()))
            )

    @property
    def versions(self) -> Versions:
        """The plan's, with the engines that the logs name."""
        engines = dict(sorted(self._engines.items())) or self.plan.versions.engines
        return msgspec.structs.replace(self.plan.versions, engines=engines)

    @property
    def is_verified(self) -> bool:
        """Whether every log counts, and none has drifted."""
        return not self.faults and not any(episode.inexact for episode in self.episodes.values())

    def _faults(self, job: EpisodeJob, replayed: Replayed, offered: Offered) -> Iterator[str]:
        header, plan = replayed.header, self.plan
        yield from differences("rules", plan.rules, header.rules)
        due_task = task_hash(job.task) if job.task else self.task_hashes.get(job.key.task)
        if header.key != job.key or due_task not in (None, header.task_sha256):
            yield "its task, seat or seeds are not the expected ones"
        if header.seal != job.seal:
            yield "it was played under other limits, choices, tasks or opponent than are given"
        if header.seal and header.entrants != job.entrants:
            names = " and ".join(sorted({show(each.name) for each in header.entrants.values()}))
            yield f"it was played by {names}, whose name or files are not the expected ones"
        engines = {
            name: plan.versions.engines.get(name, version)
            for name, version in header.versions.engines.items()
        }
        yield from differences(
            "versions", msgspec.structs.replace(plan.versions, engines=engines), header.versions
        )
        for seat, choices in header.choices.items():
            entrant = job.entrants.get(seat)
            if entrant and not (entrant.kind == "script" and plan.rules.script):
                yield from differences("choices", entrant.choices, choices)
            yield from choice_faults(choices, offered)


def choice_faults(choices: dict[str, Any], offered: Offered) -> Iterator[str]:
    """Find the choices that a track does not offer."""
    if offered is None:
        return
    for key in choices | offered:
        if key not in choices or choices[key] not in offered.get(key, ()):
            yield f"it chose {key} = {show(choices.get(key))}, which the track does not offer"


def differences(name: str, claimed: Any, due: Any, tolerance: float = 0) -> Iterator[str]:
    """Find where a stored value is not the one that it should be."""
    if claimed == due or _is_close(claimed, due, tolerance):
        return
    if isinstance(claimed, msgspec.Struct) and isinstance(due, msgspec.Struct):
        # What the audit says of a record is no part of what it checks.
        unchecked = ("problems", "notes", "claimed") if isinstance(due, Audited) else ()
        claimed, due = (
            {key: getattr(each, key) for key in each.__struct_fields__ if key not in unchecked}
            for each in (claimed, due)
        )
    if isinstance(claimed, dict) and isinstance(due, dict):
        for key in claimed | due:
            inner = f"{name}.{key}".lstrip(".")
            yield from differences(inner, claimed.get(key), due.get(key), tolerance)
    elif isinstance(claimed, list) and isinstance(due, list) and len(claimed) == len(due):
        for index, pair in enumerate(zip(claimed, due, strict=True)):
            yield from differences(f"{name}[{index}]", pair[0], pair[1], tolerance)
    else:
        yield f"{name} is given as {show(claimed)}, but should be {show(due)}"


def table_differences(stored: str, due: bytes) -> Iterator[str]:
    """Find where a CSV file is not the one that it should be. An older one has fewer columns."""
    try:
        rows, due_rows = (
            list(csv.DictReader(io.StringIO(text, newline="")))
            for text in (stored, due.decode("utf-8-sig"))
        )
    except csv.Error as error:
        yield f"not valid CSV: {error}"
        return
    if len(rows) != len(due_rows) or (rows and next(iter(rows[0])) != next(iter(due_rows[0]))):
        yield f"it should have {len(due_rows)} rows, below the heading that Tiltyard wrote"
        return
    for number, (row, due_row) in enumerate(zip(rows, due_rows, strict=True), 2):
        for column in filter(due_row.__contains__, row):
            cells = _cell(row[column]), _cell(due_row[column])
            yield from differences(f"{column} in row {number}", *cells, TOLERANCE)


def _cell(text: str | None) -> object:
    try:
        return number if math.isfinite(number := float(text or "")) else text
    except ValueError:
        return text


def _is_close(claimed: object, due: object, tolerance: float) -> bool:
    if isinstance(claimed, tuple) and isinstance(due, tuple) and len(claimed) == len(due):
        return all(_is_close(*pair, tolerance) for pair in zip(claimed, due, strict=True))
    if isinstance(claimed, float) and isinstance(due, float):
        return math.isclose(claimed, due, rel_tol=tolerance, abs_tol=tolerance**2)
    return False
