"""A ladder: ratings that follow each match, and the choice of the most informative matches."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations

import msgspec
from openskill.models import BradleyTerryFull

from tiltyard.core.schedule import Schedule
from tiltyard.core.track import MAX_EPISODES
from tiltyard.results.matches import Duel, MatchResult, duels, seats_of
from tiltyard.results.ratings import Strength
from tiltyard.results.store import LOG_NAME

# With this `beta`, a difference between settled ratings is in logits. An entrant never changes, so
# nothing drifts (`tau`). The prior and `gamma` were chosen by simulation, for intervals that cover.
_MODEL = BradleyTerryFull(beta=math.sqrt(0.5), tau=0, gamma=lambda *_: 0.7)
_PRIOR_LOGITS = 1.3
# A final prefers even matches more. That finds the order sooner, and its fit allows for it.
_FINAL_CLOSENESS = 4


class Skills:
    """OpenSkill's rating of each entrant, after the matches that it has been given in order.

    Attributes:
        played: The number of each entrant's matches.
    """

    def __init__(self, matches: Iterable[MatchResult] = (), *, is_final: bool = False) -> None:
        self._closeness = _FINAL_CLOSENESS if is_final else 1
        self._means: dict[str, float] = {}
        self._errors: dict[str, float] = {}
        self._meetings = Counter[tuple[str, str]]()
        self.played = Counter[str]()
        for match in matches:
            self.add(match)

    def add(self, match: MatchResult) -> None:
        """Learn from the next match."""
        names = {each.entrant for each in seats_of(match)}
        self.played.update(names)
        self._meetings.update(permutations(names, 2))
        # All duels of a match are rated as things stood before it, so seats have no order.
        for name, shift, shrink in [each for duel in duels(match) for each in self._changes(duel)]:
            self._means[name] = self._mean(name) + shift
            self._errors[name] = self._error(name) * shrink

    def strength(self, name: str) -> Strength:
        """Return an entrant's rating."""
        return Strength.of(self._mean(name), self._error(name))

    def next_lineups(
        self, due: Iterable[str], entrants: Sequence[str], seats: int, count: int
    ) -> list[tuple[str, ...]]:
        """Seat up to `count` of the entrants that are `due`, the least known first.

        Opponents are drawn by how informative the match would be. Always taking the nearest
        would tie a rating to a few others, and make it seem more certain than it is.
        The last of the `entrants` takes any seats that are left over.
        """
        lineups: list[tuple[str, ...]] = []
        seated: set[str] = set()
        source = random.Random(self.played.total())
        for name in sorted(due, key=lambda name: (self.played[name], -self._error(name), name)):
            if name in seated or len(lineups) == count or len(entrants) < 2:
                continue
            waits = {
                other: (other in seated, source.expovariate(1) / self._worth(name, other) ** 2)
                for other in entrants
                if other != name
            }
            group = [name, *sorted(waits, key=waits.__getitem__)[: seats - 1]]
            group += [entrants[-1]] * (seats - len(group))
            source.shuffle(group)
            lineups.append(tuple(group))
            seated.update(group)
        return lineups

    def _worth(self, name: str, other: str) -> float:
        """Return how much a match would tell of both. A rival that plays much counts less."""
        ours, theirs = self._error(name) ** 2, self._error(other) ** 2
        spread = 1 + ours + theirs
        chance = 1 / (1 + math.exp((self._mean(other) - self._mean(name)) / math.sqrt(spread)))
        gain = (chance * (1 - chance)) ** self._closeness * (ours**2 + theirs**2) / spread
        return gain / (1 + self._meetings[name, other]) / (1 + self.played[other])

    def _changes(self, duel: Duel) -> Iterable[tuple[str, float, float]]:
        """OpenSkill moves tied sides alike, so a draw is taken as half a win and half a loss."""
        for ranks, share in (([0.0, 1.0], duel.points), ([1.0, 0.0], 1 - duel.points)):
            if not share:
                continue
            sides = duel.first, duel.second
            before = [
                [_MODEL.rating(self._mean(n), self._error(n)) for n in side] for side in sides
            ]
            for side, rated in zip(sides, _MODEL.rate(before, ranks), strict=True):
                for name, new in zip(side, rated, strict=True):
                    shift, shrink = new.mu - self._mean(name), new.sigma / self._error(name)
                    yield name, shift * share * duel.weight, shrink ** (share * duel.weight)

    def _mean(self, name: str) -> float:
        return self._means.get(name, 0.0)

    def _error(self, name: str) -> float:
        return self._errors.get(name, _PRIOR_LOGITS)


def ladder_schedule(schedule: Schedule) -> Schedule:
    """Return a schedule with as many seeds for each task as logs can be numbered for."""
    episodes = MAX_EPISODES // (len(schedule.tasks) * len(schedule.seats))
    return msgspec.structs.replace(schedule, episodes=episodes)


def ladder_rounds(schedule: Schedule, *, is_final: bool) -> list[int]:
    """Return the round of each lineup in turn. Tasks alternate, and no seed comes twice.

    Each task's first seed is left out, since submissions qualify on it.
    """
    repeats, tasks = range(1 + is_final, schedule.episodes, 2), range(len(schedule.tasks))
    return [task * schedule.episodes + repeat for repeat in repeats for task in tasks]


def round_of(match: MatchResult) -> int:
    """Return the round that a ladder's match was played on."""
    found = LOG_NAME.fullmatch(match.log)
    return int(found[3]) // len(match.seats) if found else -1
