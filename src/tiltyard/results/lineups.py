"""Who meets whom in a tournament."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, count
from typing import NamedTuple

from tiltyard.core.seeds import derive_seed
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.results.records import to_json


class Lineup(NamedTuple):
    """Entrants who play one of the track's episodes once from each seat, moving on by one.

    Attributes:
        keys: The entrants, in the order in which they sit. The last takes all seats that are left.
        round: Which of the track's tasks and seeds they play on.
    """

    keys: tuple[str, ...]
    round: int

    @property
    def stem(self) -> str:
        """What the names of its logs begin with: its two keys, or else the halves of one hash."""
        if len(self.keys) == 2:
            return "-".join(self.keys)
        digest = hashlib.sha256("".join(self.keys).encode()).hexdigest()
        return f"{digest[:12]}-{digest[12:24]}"


class Format(NamedTuple):
    """What a draw must know of the game.

    Attributes:
        size: The number of keys in a lineup.
        rounds: The number of the track's tasks, times that of its episodes for each.
        has_partners: It matters who shares a team, so a group plays in several orders.
    """

    size: int
    rounds: int
    has_partners: bool = False

    def round_robin_size(self, entrants: int) -> int:
        """Return the number of lineups in a round robin."""
        groups = math.comb(entrants, self.size) or entrants
        return groups * self.rounds * (self.size - 1 if self.has_partners else 1)


def entrant_key(name: str, entrant: Entrant) -> str:
    """Return what stands for an entrant in the names of logs. It changes with its files."""
    return hashlib.sha256(to_json([ascii(name), entrant])).hexdigest()[:12]


def round_robin(keys: Iterable[str], form: Format) -> list[Lineup]:
    """Let every group of entrants play every round. Too few for a table take turns to sit twice."""
    keys = sorted(keys)
    groups = list(combinations(keys, form.size)) or [
        tuple(keys[(first + place) % len(keys)] for place in range(form.size))
        for first in range(len(keys))
    ]
    return sorted({each for group in groups for each in _orders(group, form)})


def _orders(group: tuple[str, ...], form: Format) -> Iterator[Lineup]:
    """Turn all but the first entrant, so that neighbours and partners change."""
    first, *others = group
    for round_ in range(form.rounds):
        turn = (round_ + derive_seed(0, *group)) % len(others)
        for shift in range(len(others)) if form.has_partners else [turn]:
            yield Lineup((first, *others[shift:], *others[:shift]), round_)


def draw_lineups(
    keys: Sequence[str], form: Format, least: int, earlier: Iterable[Lineup]
) -> list[Lineup]:
    """Add to the earlier lineups until each entrant has so many, with as many rivals as can be."""
    known = set(keys)
    lineups = {
        each
        for each in earlier
        if len(each.keys) == form.size and known >= set(each.keys) and 0 <= each.round < form.rounds
    }
    if form.size == 2:
        pairs = {each for each in lineups if each.keys[0] < each.keys[1]}
        return sorted(_draw_pairs(keys, form.rounds, least, pairs))
    one = form._replace(rounds=1)
    is_short = len(keys) < form.size  # Then some of its orders are the same.
    size = len(round_robin(keys, one)) if is_short else one.round_robin_size(len(keys))
    in_a_round = size * form.size // len(keys)
    if len(keys) <= form.size or least >= in_a_round * form.rounds:
        rounds = min(math.ceil(least / in_a_round), form.rounds)
        return sorted(lineups.union(round_robin(keys, form._replace(rounds=rounds))))
    return sorted(_draw_groups(keys, form, least, lineups))


def _draw_pairs(keys: Sequence[str], rounds: int, least: int, pairs: set[Lineup]) -> set[Lineup]:
    """An audit repeats this draw for stored tournaments, so its choices must never change."""
    counts = Counter(key for pair in pairs for key in pair.keys)
    meetings = Counter(frozenset(pair.keys) for pair in pairs)

    def suitability(key: str, other: str) -> tuple[bool, int, int, int]:
        is_done = counts[other] >= least
        return is_done, meetings[frozenset((key, other))], counts[other], derive_seed(0, key, other)

    wanted = min(least, rounds * (len(keys) - 1))
    while counts[key := min(keys, key=lambda key: (counts[key], key))] < wanted:
        others = (
            each for each in keys if each != key and meetings[frozenset((key, each))] < rounds
        )
        pair = tuple(sorted((key, min(others, key=partial(suitability, key)))))
        start = derive_seed(0, *pair)
        due = (Lineup(pair, (start + step) % rounds) for step in range(rounds))
        pairs.add(next(each for each in due if each not in pairs))
        counts.update(pair)
        meetings[frozenset(pair)] += 1
    return pairs


def _draw_groups(
    keys: Sequence[str], form: Format, least: int, lineups: set[Lineup]
) -> set[Lineup]:
    counts = Counter(key for each in lineups for key in each.keys)
    meetings = Counter(frozenset(pair) for each in lineups for pair in combinations(each.keys, 2))

    def suitability(group: list[str], attempt: int, other: str) -> tuple[int, int]:
        met = sum(meetings[frozenset((key, other))] for key in group)
        return counts[other] + met, derive_seed(0, attempt, other)

    for attempt in count(len(lineups)):
        if counts[neediest := min(keys, key=lambda key: (counts[key], key))] >= least:
            break
        group = [neediest]
        while len(group) < form.size:
            others = (each for each in keys if each not in group)
            group.append(min(others, key=partial(suitability, group, attempt)))
        first, *rest = sorted(group)
        rest.sort(key=partial(derive_seed, 0, "order", attempt))
        lineup = Lineup((first, *rest), derive_seed(0, "round", attempt) % form.rounds)
        meetings.update(map(frozenset, combinations(group, 2)))
        counts.update(() if lineup in lineups else group)
        lineups.add(lineup)
    return lineups
