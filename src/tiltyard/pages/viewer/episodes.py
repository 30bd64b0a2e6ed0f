"""The episodes of a run or a tournament, by the keys in their pages' addresses."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from tiltyard.core.errors import InputError
from tiltyard.core.schedule import safe_name
from tiltyard.judge.episode.log import End, LogError
from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.judge.policy.usage import Usage
from tiltyard.pages.reports import last_output
from tiltyard.pages.tables import number_of
from tiltyard.pages.viewer.addresses import slugs
from tiltyard.pages.viewer.folders import Findings, Folder
from tiltyard.pages.viewer.index import open_log
from tiltyard.results.matches import MatchResult, SeatResult, seats_of
from tiltyard.results.records import Result, Timing
from tiltyard.results.store import LOG_NAME, TIMING_FILE
from tiltyard.results.tournaments import Tournament


class Played(NamedTuple):
    """An episode, with who had its seat and who had the others, or each seat of a mixed table."""

    episode: EpisodeResult
    name: str
    opponent: str | None
    seats: Sequence[SeatResult] = ()


class Episodes:
    """A run's keys are numbers. A tournament's are like `ann+bob/3`, or have a lineup's hash.

    Attributes:
        rows: By key, in their order.
        slugs: The name of each entrant of a tournament in an address.
        times: By log.
    """

    def __init__(self, folder: Folder, findings: Findings) -> None:
        self._folder, self.findings, record = folder, findings, findings.record
        self.rows: dict[str, EpisodeResult | MatchResult] = {}
        self.slugs: dict[str, str] = {}
        self.times: dict[str, Usage] = {}
        if isinstance(record, Result):
            self.rows = {str(number_of(each.log)): each for each in record.episodes}
            if folder.holds(folder.store.path / TIMING_FILE):
                with suppress(InputError):
                    self.times = folder.store.read(TIMING_FILE, Timing).episodes
        elif isinstance(record, Tournament):
            matches = [each for each in record.matches if LOG_NAME.fullmatch(each.log)]
            names = {name for each in matches for name in _names(each)}
            self.slugs = slugs(names | {each.entrant for each in record.ratings})
            self.rows = {f"{self._group(each)}/{number_of(each.log)}": each for each in matches}
        self._keys = list(self.rows)
        self._places = {key: place for place, key in enumerate(self._keys)}

    def slug(self, *names: str) -> str:
        """Return what stands for an entrant, or for a pair in either order."""
        return "+".join(sorted(self.slugs[name] for name in names))

    def pairs(self) -> set[str]:
        """Return the slug of every two entrants who have met."""
        matches = (each for each in self.rows.values() if isinstance(each, MatchResult))
        return {self.slug(*pair) for each in matches for pair in combinations(_names(each), 2)}

    def title(self, names: Sequence[str]) -> str:
        """Return what to call the matches of one entrant, or of two."""
        record = self.findings.record
        may_be_partners = isinstance(record, Tournament) and record.table == "mixed"
        return (" and " if may_be_partners else " against ").join(names)

    def matches_of(self, *names: str) -> dict[str, MatchResult]:
        """Return the matches in which all of these took part."""
        return {
            key: each
            for key, each in self.rows.items()
            if isinstance(each, MatchResult) and _names(each) >= set(names)
        }

    def neighbours(self, key: str) -> dict[str, str]:
        """Return the keys of the episodes before and after one."""
        places = {"Previous": self._places[key] - 1, "Next": self._places[key] + 1}
        return {name: self._keys[at] for name, at in places.items() if 0 <= at < len(self._keys)}

    def played(self, key: str) -> Played:
        """Return an episode, or raise `KeyError`."""
        row, record = self.rows[key], self.findings.record
        if isinstance(row, MatchResult):
            return Played(self._episode_of(row), row.entrant, row.opponent, row.seats)
        assert isinstance(record, Result)
        return Played(
            row, record.submission.name, record.opponent.name if record.opponent else None
        )

    def outputs(self, played: Played) -> dict[str, str]:
        """Return what each side has printed."""
        folder, log = self._folder, self._folder.store.path / played.episode.log
        paths = {played.name: log.with_suffix(".txt")}
        seated = {each.seat: each.entrant for each in played.seats}
        with suppress(LogError):
            for seat in open_log(folder, played.episode.log).open()[0].choices:
                name = seated.get(seat, played.opponent)
                paths[f"{name} ({seat})"] = log.with_suffix(f".{safe_name(seat)}.txt")
        return {
            name: last_output(path)
            for name, path in paths.items()
            if folder.holds(path) and path.is_file()
        }

    def _group(self, match: MatchResult) -> str:
        is_pair = len(match.seats) <= 2
        return self.slug(*_names(match)) if is_pair else f"table-{match.log.split('-')[1]}"

    def _episode_of(self, match: MatchResult) -> EpisodeResult:
        steps, (status, _, message) = 0, (match.failure or "ok").partition(": ")
        with suppress(LogError):
            for record in open_log(self._folder, match.log).open()[1]:
                steps = record.steps if isinstance(record, End) else steps
        return EpisodeResult(
            task=match.task,
            group=match.task,
            weight=1.0,
            repeat=0,
            seat=match.seat,
            status=status,  # type: ignore[arg-type]
            message=message,
            inexact=False,
            steps=steps,
            score=match.score,
            metrics={},
            opponent_score=match.opponent_score,
            opponent_failure=match.opponent_failure,
            log=match.log,
        )


def _names(match: MatchResult) -> set[str]:
    return {each.entrant for each in seats_of(match)}
