"""Who meets whom in a tournament."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

from tiltyard.core.seeds import derive_seed
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.results.records import to_json


class Pairing(NamedTuple):
    """Two entrants' keys, and which of the track's seeds they play on: once in each seat."""

    first: str
    second: str
    round: int


def entrant_key(name: str, entrant: Entrant) -> str:
    """Return what stands for an entrant in the names of logs. It changes with its files."""
    return hashlib.sha256(to_json([ascii(name), entrant])).hexdigest()[:12]


def round_robin(keys: Iterable[str], rounds: int) -> list[Pairing]:
    """Return every pairing that there can be."""
    return [
        Pairing(*pair, each) for pair in combinations(sorted(keys), 2) for each in range(rounds)
    ]


def draw_pairings(
    keys: Sequence[str], rounds: int, least: int, earlier: Iterable[Pairing]
) -> list[Pairing]:
    """Add to the earlier pairings until each entrant has so many, with as many rivals as can be."""
    pairings = {pairing for pairing in earlier if {pairing.first, pairing.second} <= set(keys)}
    counts = Counter(key for pairing in pairings for key in pairing[:2])
    meetings = Counter(frozenset(pairing[:2]) for pairing in pairings)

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
        due = (Pairing(first, second, (start + step) % rounds) for step in range(rounds))
        pairings.add(next(pairing for pairing in due if pairing not in pairings))
        counts.update((first, second))
        meetings[frozenset((first, second))] += 1
    return sorted(pairings)
