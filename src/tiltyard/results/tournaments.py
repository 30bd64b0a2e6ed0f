"""A tournament: which jobs it asks for, and how their outcomes are summed."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, Literal

from msgspec import field
from msgspec.structs import replace

from tiltyard.core.errors import InputError
from tiltyard.core.schedule import Schedule
from tiltyard.core.track import MAX_EPISODES
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.episode.job import EpisodeJob, episode_jobs
from tiltyard.judge.episode.log import Versions
from tiltyard.results import ratings
from tiltyard.results.audit import Tally
from tiltyard.results.ladders import Skills
from tiltyard.results.lineups import Format, Lineup, draw_lineups, round_robin
from tiltyard.results.matches import MatchResult, SeatResult
from tiltyard.results.ratings import Matrix, Rating
from tiltyard.results.records import Audited, Plan
from tiltyard.results.store import LOG_NAME, PUBLIC_FILE, Store
from tiltyard.results.tables import bounds, to_csv

DRAW_FILE, TASKS_FILE, TABLE_FILE = "matches/bouts.json", "matches/tasks.json", "tournament.csv"
_CLAIMED = ["isolation", "versions", "entrants", "excluded", "matches.failure"]

Table = Literal["pairs", "mixed"]
Teams = Mapping[str, int]
"""The number of each seat's team."""


class Tournament(Audited, frozen=True, kw_only=True):
    """The outcome of a tournament or a ladder.

    Attributes:
        track: The name of the track.
        track_hash: The seal: one hash of the rules, limits, tasks and seed.
        isolation: The sandbox in which submissions ran, or `none`.
        versions: The versions of Tiltyard, the world and its engines. It is None in format 1.
        entrants: Each entrant's hash and choices, by its name. It is empty in format 1.
        table: With `pairs`, one entrant plays one seat and another plays all the rest. With
            `mixed`, each seat has its own entrant.
        ladder: None for a tournament. A `live` ladder is rated match by match with OpenSkill, and
            a ladder's `final` is fitted like a tournament.
        matches_per_entrant: The number of matches that was asked for, or None for a round robin.
        ratings: The entrants from best to worst. It is empty if `verify` finds an invalid log.
        win_matrix: The share of their matches that the row won against the column, in the order of
            `ratings`. A draw counts half, and None means that the two never met.
        score_matrix: In a cooperative game, the row's mean score with the column as a partner.
        excluded: The reason for each entrant that could not start, or left a ladder's final.
        matches: Every match. A ladder lists them in the order in which they were played.
    """

    track: str
    track_hash: str
    isolation: str
    versions: Versions | None = None
    entrants: dict[str, Entrant] = field(default_factory=dict)
    table: Table = "pairs"
    ladder: Literal["live", "final"] | None = None
    matches_per_entrant: int | None = None
    ratings: list[Rating]
    win_matrix: Matrix
    score_matrix: Matrix | None = None
    excluded: dict[str, str]
    matches: list[MatchResult]

    def __repr__(self) -> str:
        return f"<Tournament: {len(self.matches)} matches among {len(self.ratings)} entrants>"


def new_tournament(plan: Plan, **terms: Any) -> Tournament:
    """Return the record of a tournament that has no matches yet."""
    empty: dict[str, Any] = {"ratings": [], "win_matrix": [], "matches": [], "excluded": {}}
    drawn = ["the choice of matches"] if terms.get("ladder") else ["matches_per_entrant"]
    return Tournament(
        format=plan.format,
        claimed=_CLAIMED + drawn * bool(terms.get("ladder") or terms.get("matches_per_entrant")),
        versions=plan.versions if plan.format > 1 else None,
        track=plan.rules.track,
        track_hash=plan.track_hash,
        isolation=plan.isolation,
        **empty | terms,
    )


def is_cooperative(teams: Teams) -> bool:
    """Return whether all seats are one team."""
    return len(set(teams.values())) == 1


def draw(
    tournament: Tournament,
    keys: Sequence[str],
    schedule: Schedule,
    teams: Teams,
    earlier: Iterable[Lineup],
) -> list[Lineup]:
    """Return a round robin, or else the earlier lineups with as many more as are needed."""
    seats, rounds = len(schedule.seats), len(schedule.tasks) * schedule.episodes
    has_partners = 1 < len(set(teams.values())) < seats
    form = Format(seats, rounds, has_partners) if tournament.table == "mixed" else Format(2, rounds)
    if (least := tournament.matches_per_entrant) is not None:
        return draw_lineups(keys, form, math.ceil(min(least, MAX_EPISODES) / seats), earlier)
    if (count := form.round_robin_size(len(keys)) * seats) > MAX_EPISODES:
        raise InputError(f"a round robin has {count:,} matches. Pass --matches-per-entrant")
    return round_robin(keys, form)


def earlier_lineups(store: Store, seats: int) -> set[Lineup]:
    """Return all that was drawn or played here, so that no match that was played can be dropped."""
    found = filter(None, map(LOG_NAME.fullmatch, store.log_names()))
    lineups = {Lineup((each[1], each[2]), int(each[3]) // seats) for each in found if each[1]}
    with suppress(InputError):
        for *keys, round_ in filter(None, store.read(DRAW_FILE, list[list[str | int]])):
            lineups.add(Lineup(tuple(map(str, keys)), round_ if isinstance(round_, int) else -1))
    return lineups


def tournament_jobs(
    plan: Plan, schedule: Schedule, lineups: Sequence[Lineup], entrants: Mapping[str, Entrant]
) -> Iterator[EpisodeJob]:
    """Yield the jobs of some lineups. `entrants` are by key."""
    seal, seats = plan.seal if plan.format > 1 else None, len(schedule.seats)
    for keys, rounds in groupby(lineups, lambda lineup: lineup.keys):
        numbers = [each.round * seats + seat for each in rounds for seat in range(seats)]
        seated, prefix = list(map(entrants.get, keys)), f"matches/{Lineup(keys, 0).stem}-"
        yield from episode_jobs(plan, seal, schedule, numbers, seated, prefix)


def counted_matches(
    tally: Tally, lineups: Sequence[Lineup], names: Mapping[str, str], teams: Teams, table: Table
) -> list[MatchResult]:
    """Return the matches that count, in the order of their lineups. `names` are by key."""
    places = {(each.stem, each.round): place for place, each in enumerate(lineups)}
    found = {}
    for log, episode in tally.episodes.items():
        parts = LOG_NAME.fullmatch(log)
        assert parts
        round_, first = divmod(int(parts[3]), len(teams))
        place = places[f"{parts[1]}-{parts[2]}", round_]
        seated = [names[key] for key in lineups[place].keys]
        seats = [
            SeatResult(seat=seat, entrant=seated[at - first], team=teams[seat], **each._asdict())
            for at, (seat, each) in enumerate(tally.seats[log].items() if table == "mixed" else ())
        ]
        found[place, first] = replace(MatchResult.of(seated[0], seated[1], episode), seats=seats)
    return [match for _, match in sorted(found.items())]


def rated(
    tournament: Tournament, plan: Plan, names: Sequence[str], matches: list[MatchResult]
) -> Tournament:
    """Return a tournament with these matches, and the ratings that they give."""
    scores, seats = None, matches[0].seats if matches else []
    if tournament.ladder == "live":
        skills = Skills(matches)
        strengths = {name: skills.strength(name) for name in names}
    elif is_cooperative({each.seat: each.team for each in seats}):
        strengths, scores = ratings.cooperation(names, matches, plan.rules.score_range)
    else:
        strengths = ratings.fit(names, matches, fits_prior=bool(tournament.ladder))
    ranked = ratings.rank(strengths, matches)
    # A live ladder keeps every entrant that it ever had, so a matrix would be vast and empty.
    rows = [] if tournament.ladder == "live" else ranked
    return replace(
        tournament,
        ratings=ranked,
        win_matrix=ratings.matrix(rows, {} if scores else ratings.win_shares(matches)),
        score_matrix=ratings.matrix(rows, scores) if scores else None,
        matches=matches,
    )


def sum_tournament(
    tournament: Tournament,
    tally: Tally,
    lineups: Sequence[Lineup],
    names: Mapping[str, str],
    teams: Teams,
) -> Tournament:
    """Rate the counted matches, unless there are others that do not count."""
    matches = counted_matches(tally, lineups, names, teams, tournament.table)
    tournament = replace(tournament, verified=tally.is_verified, matches=matches)
    if tournament.versions and not tournament.ladder:
        tournament = replace(tournament, versions=tally.versions)
    return tournament if tally.faults else rated(tournament, tally.plan, [*names.values()], matches)


def tournament_summaries(tournament: Tournament, *, hidden: bool) -> dict[str, Any]:
    """Return the table and, on a hidden track, the record without tasks or policies' words."""
    word = "with" if tournament.score_matrix else "against"
    names = [f"{word} {each.entrant}" for each in tournament.ratings]
    cells = tournament.score_matrix or tournament.win_matrix or [[]] * len(names)
    rows: list[dict[str, object]] = [
        {
            "rank": each.rank,
            "entrant": each.entrant,
            "rating": each.rating,
            **bounds(each.interval),
            **{name: getattr(each, name) for name in ("wins", "draws", "losses", "failures")},
            "sha256": (entrant := tournament.entrants.get(each.entrant)) and entrant.sha256,
            **dict(zip(names, shares, strict=False)),
        }
        for each, shares in zip(tournament.ratings, cells, strict=True)
    ]
    rows += [{"entrant": name, "error": why} for name, why in tournament.excluded.items()]
    cause = "it was withdrawn" if tournament.ladder else "it could not start"
    excluded = dict.fromkeys(tournament.excluded, cause)
    public = {PUBLIC_FILE: replace(tournament, matches=[], excluded=excluded)} if hidden else {}
    return {TABLE_FILE: to_csv(rows), **public}
