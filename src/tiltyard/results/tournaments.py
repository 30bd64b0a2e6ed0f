"""A tournament: which jobs it asks for, how their outcomes are summed, and its audit."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from msgspec import field
from msgspec.structs import replace

from tiltyard.core.errors import InputError
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.schedule import Schedule, tasks_hash
from tiltyard.core.track import MAX_EPISODES
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.episode.job import EpisodeJob, episode_jobs
from tiltyard.judge.episode.log import Versions
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.audit import TOLERANCE, Tally, differences
from tiltyard.results.entries import PlanCheck
from tiltyard.results.pairings import Pairing, draw_pairings, entrant_key, round_robin
from tiltyard.results.ratings import MatchResult, Rating, rate
from tiltyard.results.records import Audited, Plan
from tiltyard.results.runs import FIRST_FORMAT_NOTE, claimed_schedule, world_facts
from tiltyard.results.store import LOG_NAME, PLAN_FILE, PUBLIC_FILE, TOURNAMENT_FILE, Store
from tiltyard.results.tables import bounds, to_csv

DRAW_FILE, TASKS_FILE, TABLE_FILE = "matches/bouts.json", "matches/tasks.json", "tournament.csv"
_CLAIMED = ["isolation", "versions", "entrants", "excluded", "matches.failure"]


class Tournament(Audited, frozen=True, kw_only=True):
    """The outcome of a tournament.

    Attributes:
        versions: With `entrants`, which has each one's hash by its name. Format 1 has neither.
        matches_per_entrant: None in a round robin.
        ratings: From best to worst. There are none if `verify` finds a log that does not count.
        win_matrix: In that order, the share of their matches that the row won against the column.
            A draw counts half, and None means that they never met.
        excluded: Why each entrant that could not start did not.
    """

    track: str
    track_hash: str
    isolation: str
    versions: Versions | None = None
    entrants: dict[str, Entrant] = field(default_factory=dict)
    matches_per_entrant: int | None = None
    ratings: list[Rating]
    win_matrix: list[list[float | None]]
    excluded: dict[str, str]
    matches: list[MatchResult]

    def __repr__(self) -> str:
        return f"<Tournament: {len(self.matches)} matches among {len(self.ratings)} entrants>"


def draw(
    keys: Sequence[str], schedule: Schedule, matches_each: int | None, earlier: Iterable[Pairing]
) -> list[Pairing]:
    """Return a round robin, or else the earlier pairings with as many more as are needed."""
    seats, rounds = len(schedule.seats), len(schedule.tasks) * schedule.episodes
    if matches_each is not None:
        valid = (each for each in earlier if each.first < each.second and 0 <= each.round < rounds)
        return draw_pairings(keys, rounds, math.ceil(matches_each / seats), valid)
    if (count := math.comb(len(keys), 2) * rounds * seats) > MAX_EPISODES:
        raise InputError(f"a round robin has {count:,} matches. Pass --matches-per-entrant")
    return round_robin(keys, rounds)


def earlier_pairings(store: Store, seats: int) -> set[Pairing]:
    """Return all that was drawn or played here, so that no match that was played can be dropped."""
    pairings = set(_pairings_of(store.log_names(), seats))
    with suppress(InputError):
        pairings.update(store.read(DRAW_FILE, list[Pairing]))
    return pairings


def _pairings_of(logs: Iterable[str], seats: int) -> Iterator[Pairing]:
    for found in map(LOG_NAME.fullmatch, logs):
        if found and found[1]:
            yield Pairing(found[1], found[2], int(found[3]) // seats)


def tournament_jobs(
    plan: Plan, schedule: Schedule, pairings: Sequence[Pairing], entrants: Mapping[str, Entrant]
) -> Iterator[EpisodeJob]:
    """Yield the jobs of sorted pairings. `entrants` are by key."""
    seal, seats = plan.seal if plan.format > 1 else None, len(schedule.seats)
    for (first, second), rounds in groupby(pairings, lambda pairing: pairing[:2]):
        numbers = [each.round * seats + seat for each in rounds for seat in range(seats)]
        pair, prefix = (entrants.get(first), entrants.get(second)), f"matches/{first}-{second}-"
        yield from episode_jobs(plan, seal, schedule, numbers, pair, prefix)


def sum_tournament(
    tally: Tally,
    names: Mapping[str, str],
    entrants: dict[str, Entrant],
    excluded: dict[str, str],
    matches_each: int | None,
) -> Tournament:
    """Rate the counted matches. `names` are by key."""
    matches, plan = [], tally.plan
    for log, episode in sorted(tally.episodes.items()):
        first, second, _ = next(_pairings_of([log], 1))
        matches.append(MatchResult.of(names[first], names[second], episode))
    ratings, win_matrix = ([], []) if tally.faults else rate(list(names.values()), matches)
    return Tournament(
        format=plan.format,
        verified=tally.is_verified,
        claimed=_CLAIMED + ["matches_per_entrant"] * bool(matches_each),
        track=plan.rules.track,
        track_hash=plan.track_hash,
        isolation=plan.isolation,
        versions=tally.versions if plan.format > 1 else None,
        ratings=ratings,
        win_matrix=win_matrix,
        matches=matches,
        entrants=entrants,
        excluded=excluded,
        matches_per_entrant=matches_each,
    )


def tournament_summaries(tournament: Tournament, *, hidden: bool) -> dict[str, Any]:
    """Return the table and, on a hidden track, the record without tasks or policies' words."""
    names = [f"against {each.entrant}" for each in tournament.ratings]
    rows: list[dict[str, object]] = [
        {
            "rank": each.rank,
            "entrant": each.entrant,
            "rating": each.rating,
            **bounds(each.interval),
            **{name: getattr(each, name) for name in ("wins", "draws", "losses", "failures")},
            "sha256": (entrant := tournament.entrants.get(each.entrant)) and entrant.sha256,
            **dict(zip(names, shares, strict=True)),
        }
        for each, shares in zip(tournament.ratings, tournament.win_matrix, strict=True)
    ]
    rows += [{"entrant": name, "error": why} for name, why in tournament.excluded.items()]
    excluded = dict.fromkeys(tournament.excluded, "it could not start")
    public = {PUBLIC_FILE: replace(tournament, matches=[], excluded=excluded)} if hidden else {}
    return {TABLE_FILE: to_csv(rows), **public}


def audit_tournament(
    store: Store, batch: Batch, check: PlanCheck, progress: Progress | None
) -> Tournament:
    """Return the tournament that the logs give, with all that is wrong in the stored one."""
    claimed, plan = store.read(TOURNAMENT_FILE, Tournament), store.read(PLAN_FILE, Plan)
    faults, tick = list(check(plan)), Meter(progress, len(claimed.matches))
    seats = world_facts(plan, batch, len(claimed.matches)).seats
    schedule = claimed_schedule(plan, seats, ((each.log, each.task) for each in claimed.matches))
    names = {entrant_key(name, entrant): name for name, entrant in claimed.entrants.items()}
    entrants = {key: claimed.entrants[name] for key, name in names.items()}
    played, matches_each = earlier_pairings(store, len(seats)), claimed.matches_per_entrant
    if plan.format == 1:  # It names its entrants only in its matches, and not how it was drawn.
        for match in claimed.matches:
            for first, second, _ in _pairings_of([match.log], 1):
                names |= {first: match.entrant, second: match.opponent}
        matches_each = 0
    if len(set(names.values())) != len(names) or min(len(names), len(seats)) < 2:
        raise InputError(f"{store.path}: its records are not those of a tournament")
    pairings = draw(list(names), schedule, matches_each, played)
    if len(pairings) * len(seats) > 2 * len(claimed.matches) + 1000:
        raise InputError(f"{store.path}: it lists far fewer matches than its draw has")
    tally = store.audit(plan, tournament_jobs(plan, schedule, pairings, entrants), batch, tick)
    result = sum_tournament(
        tally, names, claimed.entrants, claimed.excluded, claimed.matches_per_entrant
    )
    problems = [f"{log}: {fault}" for log, fault in sorted(tally.faults.items())]
    notes = [FIRST_FORMAT_NOTE] * (plan.format == 1)
    if others := len(store.log_names() - tally.episodes.keys() - tally.faults.keys()):
        notes.append(f"{others:,} logs are of entrants that are no longer listed, or have changed")
    hashes = [tally.task_hashes.get(task.id) for task in schedule.tasks]
    if None in hashes and plan.format > 1:  # A partial draw need not play every task.
        listed = store.read(TASKS_FILE, list[str])
        hashes = [found or each for found, each in zip(hashes, listed, strict=False)]
    if None in hashes:
        notes.append("not every task was played, so those that were could not be checked")
    elif not problems:
        problems += differences("tasks.sha256", plan.tasks.sha256, tasks_hash(filter(None, hashes)))
    has_drifted = not tally.is_verified and result.matches != claimed.matches
    if not problems and not has_drifted:  # To drift is no fault, but then no stored figure holds.
        due = replace(result, verified=claimed.verified)
        problems += differences("", claimed, due, TOLERANCE)
        summaries = tournament_summaries(due, hidden=plan.rules.hidden)
        problems += () if problems else store.summary_faults(summaries)
    return result.with_problems(problems + faults, notes)
