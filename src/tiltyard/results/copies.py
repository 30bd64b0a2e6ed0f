"""Finds entrants that act alike where most others, and the baselines, act otherwise.

Two entrants on one task and seed see the same states until their actions first differ. So the
steps before that are the ones on which they can be compared.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiltyard.results.records import Record

MAX_PAIRS = 200
ALIKE = 0.5
"""From this share of their unusual steps, two entrants act alike."""
_LEAST_MISTAKES = 3
# Steps are usual if a baseline takes them, or this many of the other entrants do.
_LEAST_CROWD, _CROWD_SHARE = 4, 0.25

Hint = Literal["same files", "same mistakes", "same best play"]


class Play(NamedTuple):
    """How an entrant played an episode: a checksum of each of its actions, and its score."""

    actions: NDArray[np.uint32]
    score: float


class Pair(Record, frozen=True, kw_only=True):
    """How alike two entrants act.

    Attributes:
        first: The name of one entrant.
        second: The name of the other.
        alike: The mean share of an episode that passes before their actions first differ.
        unusual: The same share, without the steps that a baseline, the starter kit or many other
            entrants also take.
        episodes: The number of episodes that have such unusual steps.
        mistakes: The number of those that they played alike although someone else scored higher.
        hint: Why the pair is worth a look, if it is. `same best play` means that they act alike,
            but hardly ever where someone else does better.
        evidence: The log of the episode in which they share the most unusual steps.
    """

    first: str
    second: str
    alike: float
    unusual: float
    episodes: int
    mistakes: int
    hint: Hint | None
    evidence: str

    @property
    def is_suspect(self) -> bool:
        """True if good play alone does not explain why they act alike."""
        return self.hint in ("same files", "same mistakes")


class Copies(Record, frozen=True, kw_only=True):
    """The outcome of `copies`. Similar play is a reason to read the code, not proof of copying.

    Attributes:
        track: The name of the track.
        episodes: The number of episodes on which the entrants were compared.
        pairs: The 200 most suspect pairs in order, and any further ones that have a hint.
        references: For each entrant, how alike it is to the starter kit and to each baseline.
        skipped: The reason for each run that was left out, by its name.
    """

    track: str
    episodes: int
    pairs: list[Pair]
    references: dict[str, dict[str, float]]
    skipped: dict[str, str]


class Likeness:
    """Sums up episodes one by one, so that only one episode's actions are held at a time."""

    def __init__(self, entrants: Sequence[str], references: Sequence[str]) -> None:
        self._entrants, self._references, self._logs = entrants, references, list[str]()
        size = len(entrants)
        self._alike = np.zeros((size, size + len(references)))
        self._unusual, self._longest = np.zeros((2, size, size))
        self._episodes, self._mistakes, self._evidence = np.zeros((3, size, size), int)
        self._kinds = [set[int]() for _ in entrants]

    def add(self, log: str, plays: Sequence[Play]) -> None:
        """Count an episode, as each entrant and then each reference has played it."""
        size, shared = len(self._entrants), _shared_steps([each.actions for each in plays])
        longer = np.maximum.outer(shared.diagonal(), shared.diagonal())
        self._alike += np.where(longer, shared / np.maximum(longer, 1), 1)[:size]
        usual = shared[:size, size:].max(axis=1, initial=0)
        if size > (crowd := max(_LEAST_CROWD, math.ceil(_CROWD_SHARE * size))):
            usual = np.maximum(usual, -np.sort(-shared[:size, :size])[:, crowd])
        shared, longer = shared[:size, :size], longer[:size, :size]
        usual = np.minimum(shared, np.maximum.outer(usual, usual))
        steps, room = shared - usual, longer - usual
        share, scores = steps / np.maximum(room, 1), np.array([each.score for each in plays])
        is_beaten = np.maximum.outer(scores[:size], scores[:size]) < scores.max()
        self._unusual += share
        self._episodes += room > 0
        self._mistakes += (share >= ALIKE) & is_beaten
        self._evidence[steps > self._longest] = len(self._logs)
        self._longest = np.maximum(self._longest, steps)
        self._logs.append(log)
        for kinds, play in zip(self._kinds, plays, strict=False):
            kinds.update(np.unique(play.actions)[:2].tolist() if len(kinds) < 2 else ())

    def pairs(self, hashes: Mapping[str, str | None]) -> list[Pair]:
        """Return the most alike pairs, given the hash of each entrant's files."""
        found = [
            self._pair(*at, hashes)
            for at in combinations(range(len(self._entrants)), 2)
            if self._episodes[at] or self._have_own_same_files(*at, hashes)
        ]
        found.sort(key=lambda each: (not each.is_suspect, -each.unusual, each.first, each.second))
        return [each for at, each in enumerate(found) if at < MAX_PAIRS or each.hint]

    def references(self) -> dict[str, dict[str, float]]:
        """Return how alike each entrant is to each reference."""
        shares = self._alike[:, len(self._entrants) :] / len(self._logs)
        return {
            name: dict(zip(self._references, row.tolist(), strict=True))
            for name, row in zip(self._entrants, shares, strict=True)
        }

    def _have_own_same_files(self, one: int, other: int, hashes: Mapping[str, str | None]) -> bool:
        """Two who hand in the starter kit as it is have copied nobody."""
        ours, theirs = (hashes[self._entrants[at]] for at in (one, other))
        is_reference = (self._alike[one, len(self._entrants) :] == len(self._logs)).any()
        return bool(ours and ours == theirs and not is_reference)

    def _pair(self, one: int, other: int, hashes: Mapping[str, str | None]) -> Pair:
        at, first, second = (one, other), self._entrants[one], self._entrants[other]
        unusual = float(self._unusual[at] / max(self._episodes[at], 1))
        hint: Hint | None = None
        if self._have_own_same_files(one, other, hashes):
            hint = "same files"
        elif unusual >= ALIKE and len(self._kinds[one]) > 1:  # Anyone can think of one action.
            hint = "same mistakes" if self._mistakes[at] >= _LEAST_MISTAKES else "same best play"
        return Pair(
            first=first,
            second=second,
            alike=float(self._alike[at] / len(self._logs)),
            unusual=unusual,
            episodes=int(self._episodes[at]),
            mistakes=int(self._mistakes[at]),
            hint=hint,
            evidence=self._logs[self._evidence[at]],
        )


def _shared_steps(plays: Sequence[NDArray[np.uint32]]) -> NDArray[np.int64]:
    """Return the number of first actions that every two plays share.

    In sorted order, that is the least number that the neighbours between them share.
    """
    order = sorted(range(len(plays)), key=lambda at: plays[at].tobytes())
    neighbours = []
    for one, other in pairwise(plays[at] for at in order):
        size = min(len(one), len(other))
        neighbours.append(np.append(one[:size] != other[:size], True).argmax())
    shared = np.diag([len(each) for each in plays])
    for place, at in enumerate(order[:-1]):
        later = order[place + 1 :]
        shared[at, later] = shared[later, at] = np.minimum.accumulate(neighbours[place:])
    return shared
