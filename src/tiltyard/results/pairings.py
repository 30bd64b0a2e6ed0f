"""Who meets whom in a tournament, and the folder that keeps their matches."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import NamedTuple

from tiltyard.core.errors import InputError
from tiltyard.core.seeds import derive_seed
from tiltyard.judge.submission import Entrant
from tiltyard.results.ratings import MatchResult, Tournament
from tiltyard.results.records import to_json
from tiltyard.results.store import Store

TOURNAMENT_FILE, PAGE_FILE, TABLE_FILE = "tournament.json", "tournament.html", "tournament.csv"
_BOUTS_FILE = "matches/bouts.json"


class Bout(NamedTuple):
    """Two entrants' keys, and which of the track's seeds they play on: once in each seat."""

    first: str
    second: str
    round: int


def entrant_key(name: str, entrant: Entrant) -> str:
    """Return what stands for an entrant in the names of logs. It changes with its files."""
    return hashlib.sha256(to_json([ascii(name), entrant])).hexdigest()[:12]


def round_robin(keys: Iterable[str], rounds: int) -> list[Bout]:
    """Return every bout that there can be."""
    return [Bout(*pair, each) for pair in combinations(sorted(keys), 2) for each in range(rounds)]


def draw_bouts(keys: Sequence[str], rounds: int, least: int, earlier: Iterable[Bout]) -> list[Bout]:
    """Add to the earlier bouts until each entrant has so many, against as many others as can be."""
    bouts = {bout for bout in earlier if {bout.first, bout.second} <= set(keys)}
    counts = Counter(key for bout in bouts for key in bout[:2])
    meetings = Counter(frozenset(bout[:2]) for bout in bouts)

    def suitability(key: str, other: str) -> tuple[bool, int, int, int]:
        is_done = counts[other] >= least
        return is_done, meetings[frozenset((key, other))], counts[other], derive_seed(0, key, other)

    wanted = min(least, rounds * (len(keys) - 1))
    while counts[key := min(keys, key=lambda key: (counts[key], key))] < wanted:
        others = (
            each for each in keys if each != key and meetings[frozenset((key, each))] < rounds
        )
        first, second = sorted((key, min(others, key=partial(suitability, key))))
        start = derive_seed(0, first, second)
        due = (Bout(first, second, (start + step) % rounds) for step in range(rounds))
        bouts.add(next(bout for bout in due if bout not in bouts))
        counts.update((first, second))
        meetings[frozenset((first, second))] += 1
    return sorted(bouts)


class TournamentFolder(Store):
    """Reads and writes the files of one tournament."""

    summaries = (TOURNAMENT_FILE, PAGE_FILE, TABLE_FILE)
    own_names = re.compile(rf"matches/[0-9a-f]{{12}}-[0-9a-f]{{12}}-.*\.(tlog|txt)|{_BOUTS_FILE}")
    log_name = re.compile(r"matches/[\w-]*\.tlog", re.ASCII)

    def earlier_bouts(self) -> list[Bout]:
        """Return the bouts that were drawn here before."""
        with suppress(InputError):
            return self.read(_BOUTS_FILE, list[Bout])
        return []

    def keep_bouts(self, bouts: list[Bout]) -> None:
        """Store the draw, so that a later command adds to it."""
        self.write(_BOUTS_FILE, to_json(bouts))

    def finished_matches(self) -> dict[str, MatchResult]:
        """Return the matches of the last whole tournament here, by those logs that remain."""
        with suppress(InputError):
            matches, present = self.read(TOURNAMENT_FILE, Tournament).matches, self.log_names()
            return {match.log: match for match in matches if match.log in present}
        return {}
