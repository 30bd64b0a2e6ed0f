"""The audit of a tournament or a ladder."""

from collections.abc import Mapping
from itertools import pairwise

from msgspec.structs import replace

from tiltyard.core.errors import InputError
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.schedule import Schedule, tasks_hash
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.audit import TOLERANCE, differences
from tiltyard.results.entries import PlanCheck
from tiltyard.results.ladders import Skills, ladder_rounds, ladder_schedule, round_of
from tiltyard.results.lineups import Lineup, entrant_key
from tiltyard.results.records import Plan
from tiltyard.results.runs import FIRST_FORMAT_NOTE, claimed_schedule, name_tasks, world_facts
from tiltyard.results.store import LOG_NAME, PLAN_FILE, TOURNAMENT_FILE, Store
from tiltyard.results.tournaments import (
    TASKS_FILE,
    Tournament,
    draw,
    earlier_lineups,
    new_tournament,
    sum_tournament,
    tournament_jobs,
    tournament_summaries,
)

_TERMS = ("entrants", "excluded", "table", "ladder", "matches_per_entrant")


def audit_tournament(
    store: Store, batch: Batch, check: PlanCheck, progress: Progress | None
) -> Tournament:
    """Rebuild a tournament's record from its logs, and list the problems in the stored one."""
    claimed, plan = store.read(TOURNAMENT_FILE, Tournament), store.read(PLAN_FILE, Plan)
    faults, tick = list(check(plan)), Meter(progress, len(claimed.matches))
    facts = world_facts(plan, batch, len(claimed.matches))
    names = {entrant_key(name, entrant): name for name, entrant in claimed.entrants.items()}
    entrants = {key: claimed.entrants[name] for key, name in names.items()}
    if plan.format == 1:  # It names its entrants only in its matches.
        for match in claimed.matches:
            if (found := LOG_NAME.fullmatch(match.log)) and found[1]:
                names |= {found[1]: match.entrant, found[2]: match.opponent}
    if len(set(names.values())) != len(names) or min(len(names), len(facts.seats)) < 2:
        raise InputError(f"{store.path}: its records are not those of a tournament")
    schedule, skipped = claimed_schedule(plan, facts.seats), 0
    if claimed.ladder:
        schedule = ladder_schedule(schedule)
        lineups, skipped = _ladder_lineups(claimed, schedule, names)
    else:
        # Format 1 does not say how it was drawn, so only what it played is due.
        drawn = replace(claimed, matches_per_entrant=0) if plan.format == 1 else claimed
        played = earlier_lineups(store, len(facts.seats))
        lineups = draw(drawn, list(names), schedule, facts.teams, played)
    name_tasks(schedule, ((each.log, each.task) for each in claimed.matches))
    if len(lineups) * len(facts.seats) > 2 * len(claimed.matches) + 1000:
        raise InputError(f"{store.path}: it lists far fewer matches than its draw has")
    tally = store.audit(plan, tournament_jobs(plan, schedule, lineups, entrants), batch, tick)
    terms = {name: getattr(claimed, name) for name in _TERMS}
    result = sum_tournament(new_tournament(plan, **terms), tally, lineups, names, facts.teams)
    problems = [f"{log}: {fault}" for log, fault in sorted(tally.faults.items())]
    notes = [FIRST_FORMAT_NOTE] * (plan.format == 1)
    notes += [f"{skipped:,} seeds have no match, perhaps because the judge failed"] * bool(skipped)
    if others := len(store.log_names() - tally.episodes.keys() - tally.faults.keys()):
        if claimed.ladder == "final":
            problems.append(f"{TOURNAMENT_FILE} leaves out {others:,} matches that were played")
        elif claimed.ladder:
            notes.append(f"{others:,} matches were played after {TOURNAMENT_FILE} was written")
        else:
            notes.append(
                f"{others:,} logs are of entrants that are no longer listed, or have changed"
            )
    if claimed.ladder == "final" and not problems:
        least, counts = claimed.matches_per_entrant or 1, Skills(result.matches).played
        stayed = sorted(claimed.entrants.keys() - claimed.excluded.keys())
        short = (name for name in stayed if counts[name] < least)
        problems += (
            f"{name} has {counts[name]} matches, but should have {least}" for name in short
        )
    hashes = [tally.task_hashes.get(task.id) for task in schedule.tasks]
    if None in hashes and plan.format > 1:  # A partial draw need not play every task.
        listed = store.read(TASKS_FILE, list[str])
        hashes = [found or each for found, each in zip(hashes, listed, strict=False)]
    if None in hashes:
        notes.append("not every task was played, so those that were could not be checked")
    elif not problems:
        problems += differences("tasks.sha256", plan.tasks.sha256, tasks_hash(filter(None, hashes)))
    has_drifted = not tally.is_verified and result.matches != claimed.matches
    if not problems and not has_drifted:  # Drift is not a fault, but it changes the scores.
        due = replace(result, verified=claimed.verified)
        problems += differences("", claimed, due, TOLERANCE)
        summaries = tournament_summaries(due, hidden=plan.rules.hidden)
        problems += () if problems else store.summary_faults(summaries)
    return result.with_problems(problems + faults, notes)


def _ladder_lineups(
    claimed: Tournament, schedule: Schedule, names: Mapping[str, str]
) -> tuple[list[Lineup], int]:
    """Return the lineups that a ladder lists, and how many seeds it has skipped between them."""
    keys, seats = {name: key for key, name in names.items()}, len(schedule.seats)
    firsts, lineups = claimed.matches[::seats], []
    for match in firsts:
        group = tuple(keys.get(each.entrant, "") for each in match.seats)
        if claimed.table != "mixed" or len(group) != seats or not all(group):
            raise InputError(f"{TOURNAMENT_FILE}: its matches are not those of a ladder's entrants")
        lineups.append(Lineup(group, round_of(match)))
    rounds = ladder_rounds(schedule, is_final=claimed.ladder == "final")
    by_round = {round_: place for place, round_ in enumerate(rounds)}
    places = [by_round.get(each.round, -1) for each in lineups]
    if not places or any(one >= other for one, other in pairwise([-1, *places])):
        raise InputError(f"{TOURNAMENT_FILE}: its matches are not in the order of their seeds")
    return lineups, places[-1] - places[0] + 1 - len(places)
