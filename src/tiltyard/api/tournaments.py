"""Plays tournaments, in which entrants play against each other."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tiltyard.api.evaluation import Evaluation, find_track, seed_to_play
from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, JudgeError, WorldError
from tiltyard.core.progress import Meter
from tiltyard.core.schedule import Schedule, task_hash
from tiltyard.core.writing import locked
from tiltyard.judge.entrants.entrant import Entrant, baseline_entrant
from tiltyard.judge.workers.jobs import inspect
from tiltyard.judge.workers.pool import Batch
from tiltyard.pages import reports
from tiltyard.results import tournaments
from tiltyard.results.audit import Tally
from tiltyard.results.lineups import entrant_key
from tiltyard.results.records import Plan, to_json
from tiltyard.results.store import PUBLIC_PAGE_FILE, TOURNAMENT_FILE, Store
from tiltyard.results.tournaments import Table, Tournament


def judge_tournament(
    batch: Batch,
    request: Request,
    packages: Mapping[str, Path],
    baselines: Sequence[str],
    table: Table,
    matches_each: int | None,
) -> Tournament:
    """Play the matches that a tournament is still missing, and write its files."""
    track, store = find_track(request, []), Store.of(request.output_dir)
    seed = seed_to_play(track, request, [store], batch)
    evaluation = Evaluation(batch, request, track, seed, list(packages.values()), [store.path])
    if len((schedule := evaluation.schedule).seats) == 1:
        raise InputError(f"{track.name} has one seat. Rank runs on it with `tiltyard leaderboard`")
    teams = batch.do(inspect(track.rules, [])).teams
    if table == "pairs" and tournaments.is_cooperative(teams):
        batch.warn(f"{track.name} is cooperative. To score entrants together, pass --table mixed")
    entrants = {baseline_name(name): baseline_entrant(track, name, {}) for name in baselines}
    packages = {name + " (package)" * (name in entrants): path for name, path in packages.items()}
    _require_two(count := len(packages) + len(entrants), {})
    evaluation.prepare(len(schedule) * math.comb(count, 2))
    with locked(store.path):
        evaluation.find_opponent(plays=False)
        tally = Tally(plan := evaluation.plan(None))
        resume = store.can_resume(plan, overwrite=request.overwrite)
        admitted, excluded = _admit(evaluation, packages)
        entrants = dict(sorted((entrants | admitted).items()))
        _require_two(len(entrants), excluded)
        outcome = tournaments.new_tournament(
            plan,
            entrants=entrants,
            excluded=excluded,
            table=table,
            matches_per_entrant=matches_each,
        )
        names = {entrant_key(name, entrant): name for name, entrant in entrants.items()}
        earlier = tournaments.earlier_lineups(store, len(teams)) if resume else ()
        lineups = tournaments.draw(outcome, list(names), schedule, teams, earlier)
        begin_tournament(store, plan, schedule, resume=resume)
        store.write(tournaments.DRAW_FILE, to_json([[*each.keys, each.round] for each in lineups]))
        by_key = {key: entrants[name] for key, name in names.items()}
        jobs = partial(tournaments.tournament_jobs, plan, schedule, lineups, by_key)
        store.count_finished(tally, jobs(), batch, lambda: None)
        new = len(lineups) * len(teams) - len(tally.episodes)
        store.play(tally, jobs(), batch, Meter(request.progress, new))
        tally.require_whole()
        outcome = tournaments.sum_tournament(outcome, tally, lineups, names, teams)
        if not evaluation.is_replayed_elsewhere():
            outcome = replace(outcome, verified=False)
        end_tournament(store, outcome, hidden=plan.rules.hidden)
    return outcome


def baseline_name(name: str) -> str:
    """Return what a baseline is called among other entrants."""
    return f"{name.lower()} (baseline)"


def begin_tournament(store: Store, plan: Plan, schedule: Schedule, *, resume: bool) -> None:
    """Make a store ready for matches, which need not play every task."""
    store.begin(plan, schedule, resume=resume)
    store.write(tournaments.TASKS_FILE, to_json([task_hash(task.data) for task in schedule.tasks]))


def end_tournament(store: Store, outcome: Tournament, *, hidden: bool) -> None:
    """Write a tournament's record, its table and its pages."""
    page = reports.tournament_page(outcome)
    public = {PUBLIC_PAGE_FILE: page} if hidden else {}
    summaries = tournaments.tournament_summaries(outcome, hidden=hidden)
    store.end({"tournament.html": page, **public, **summaries, TOURNAMENT_FILE: outcome})


def _require_two(count: int, excluded: dict[str, str]) -> None:
    if count < 2:
        raise InputError("\n".join(["a tournament needs two entrants.", *excluded.values()]))


def _admit(
    evaluation: Evaluation, packages: Mapping[str, Path]
) -> tuple[dict[str, Entrant], dict[str, str]]:
    """Return the packages that start in every seat, and why the others do not."""
    admitted, excluded = {}, {}
    for name, package in sorted(packages.items()):
        try:
            entrant = evaluation.admit(package)
            evaluation.start(entrant, evaluation.schedule.seats, package)
            admitted[name] = entrant
        except WorldError:
            raise
        except InputError as error:
            excluded[name] = str(error)
        except JudgeError as error:
            excluded[name] = f"the judge failed on it, and the same command tries again: {error}"
    return admitted, excluded
