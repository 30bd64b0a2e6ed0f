"""The record of a match, and who has beaten whom in it."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import msgspec

from tiltyard.judge.episode.replay import EpisodeResult


class SeatResult(msgspec.Struct, frozen=True, kw_only=True):
    """How one seat did at a mixed table, where each seat has its own entrant.

    Attributes:
        seat: The name of the seat, which is a player's position in the game.
        entrant: The name of the entrant that played it.
        team: A number that is the same for seats that win or lose together.
        score: The seat's score in the episode.
        failure: The status and message, if its policy failed.
    """

    seat: str
    entrant: str
    team: int
    score: float
    failure: str | None = None


class Duel(NamedTuple):
    """Two sides of a match.

    Attributes:
        points: 1 if the first did better, 0 if it did worse, and else 0.5.
        weight: Less than 1 where a match has several duels, since those are not independent.
    """

    first: tuple[str, ...]
    second: tuple[str, ...]
    points: float
    weight: float


class MatchResult(msgspec.Struct, frozen=True, kw_only=True):
    """One match of a tournament or a ladder, which is a single episode.

    Attributes:
        entrant: The entrant that played `seat`.
        opponent: The entrant that played all other seats or, at a mixed table, the next seat.
        seat: The name of the seat of `entrant`.
        task: The id of the task.
        score: The score of `entrant`.
        opponent_score: The score of the opposing side.
        failure: The status and message, if the policy of `entrant` failed.
        opponent_failure: The status and message, if an opposing policy failed.
        log: The path of the log within the tournament's `output` folder.
        seats: At a mixed table, the result of each seat. Otherwise it is empty.
    """

    entrant: str
    opponent: str
    seat: str
    task: str
    score: float
    opponent_score: float
    failure: str | None = None
    opponent_failure: str | None = None
    log: str
    seats: list[SeatResult] = []

    @classmethod
    def of(cls, entrant: str, opponent: str, episode: EpisodeResult) -> "MatchResult":
        """Internal. Describe an episode in which `entrant` was the one judged."""
        assert episode.opponent_score is not None
        return cls(
            entrant=entrant,
            opponent=opponent,
            seat=episode.seat,
            task=episode.task,
            score=episode.score,
            opponent_score=episode.opponent_score,
            failure=None if episode.status == "ok" else f"{episode.status}: {episode.message}",
            opponent_failure=episode.opponent_failure,
            log=episode.log,
        )

    @property
    def points(self) -> float:
        """1 if `entrant` won, 0 if it lost, and 0.5 for a draw. Failing loses to finishing."""
        return _points(
            (not self.failure, self.score), (not self.opponent_failure, self.opponent_score)
        )


def seats_of(match: MatchResult) -> list[SeatResult]:
    """Return a match's seats. Those of one opponent count as a single seat."""
    return match.seats or [
        SeatResult(
            seat=match.seat, entrant=match.entrant, team=0, score=match.score, failure=match.failure
        ),
        SeatResult(
            seat=f"against {match.seat}",
            entrant=match.opponent,
            team=1,
            score=match.opponent_score,
            failure=match.opponent_failure,
        ),
    ]


def duels(match: MatchResult) -> Iterator[Duel]:
    """Compare every two sides of a match.

    A side is a team, placed by its mean score. A seat that fails is a side alone, below all that
    finish, and its partners are left out.
    """
    seats, teams = seats_of(match), defaultdict(list)
    for seat in seats:
        teams[seat.team].append(seat)
    sides = [team for team in teams.values() if not any(each.failure for each in team)]
    sides += ([each] for each in seats if each.failure)
    names = [tuple(sorted(each.entrant for each in side)) for side in sides]
    places = [
        (not side[0].failure, statistics.fmean(each.score for each in side)) for side in sides
    ]
    # This share gives the duels of equal sides the information that their ranking really has.
    weight = 3 / (len(sides) + 1)
    for one, other in combinations(range(len(sides)), 2):
        if names[one] != names[other]:
            yield Duel(names[one], names[other], _points(places[one], places[other]), weight)


def failures_by_entrant(matches: Sequence[MatchResult]) -> defaultdict[str, list[str]]:
    """Return the cause of each of an entrant's failures."""
    causes = defaultdict(list)
    for seat in (seat for match in matches for seat in seats_of(match)):
        if seat.failure:
            causes[seat.entrant].append(seat.failure)
    return causes


def outcome_for(entrant: str, match: MatchResult) -> str:
    """Return in words how an entrant did: `won`, `lost`, `drawn`, or its place among several."""
    points = [
        each.points if entrant in each.first else 1 - each.points
        for each in duels(match)
        if (entrant in each.first) != (entrant in each.second)
    ]
    if len(set(points)) == 1:
        return {1.0: "won", 0.0: "lost"}.get(points[0], "drawn")
    return f"place {1 + points.count(0)}" if points else "not rated"


def _points(ours: tuple[bool, float], theirs: tuple[bool, float]) -> float:
    return 0.5 if ours == theirs else float(ours > theirs)
