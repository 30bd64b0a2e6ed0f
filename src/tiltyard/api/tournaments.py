"""Entrants play each other."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tiltyard.api.evaluation import Evaluation, find_track, seed_to_play
from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, JudgeError, WorldError
from tiltyard.core.progress import Meter
from tiltyard.core.schedule import task_hash
from tiltyard.core.writing import locked
from tiltyard.judge.entrants.entrant import Entrant, baseline_entrant
from tiltyard.judge.workers.pool import Batch
from tiltyard.pages import reports
from tiltyard.results import tournaments
from tiltyard.results.audit import Tally
from tiltyard.results.pairings import entrant_key
from tiltyard.results.records import to_json
from tiltyard.results.store import PUBLIC_PAGE_FILE, TOURNAMENT_FILE, Store
from tiltyard.results.tournaments import Tournament


def judge_tournament(
    batch: Batch,
    request: Request,
    packages: Mapping[str, Path],
    baselines: Sequence[str],
    matches_each: int | None,
) -> Tournament:
    """Play the matches that a tournament lacks, and write it. `packages` are by name."""
    track, store = find_track(request, []), Store.of(request.output_dir)
    seed = seed_to_play(track, request, [store], batch)
    evaluation = Evaluation(batch, request, track, seed, list(packages.values()), [store.path])
    if len((schedule := evaluation.schedule).seats) == 1:
        raise InputError(f"{track.name} has one seat. Rank runs on it with `tiltyard leaderboard`")
    entrants = {
        f"{name.lower()} (baseline)": baseline_entrant(track, name, {}) for name in baselines
    }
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
        store.begin(plan, schedule, resume=resume)
        names = {entrant_key(name, entrant): name for name, entrant in entrants.items()}
        earlier = tournaments.earlier_pairings(store, len(schedule.seats))
        pairings = tournaments.draw(list(names), schedule, matches_each, earlier)
        store.write(tournaments.DRAW_FILE, to_json(pairings))
        store.write(
            tournaments.TASKS_FILE, to_json([task_hash(task.data) for task in schedule.tasks])
        )
        by_key = {key: entrants[name] for key, name in names.items()}
        jobs = partial(tournaments.tournament_jobs, plan, schedule, pairings, by_key)
        store.count_finished(tally, jobs(), batch, lambda: None)
        new = len(pairings) * len(schedule.seats) - len(tally.episodes)
        store.play(tally, jobs(), batch, Meter(request.progress, new))
        tally.require_whole()
        outcome = tournaments.sum_tournament(tally, names, entrants, excluded, matches_each)
        if not evaluation.is_replayed_elsewhere():
            outcome = replace(outcome, verified=False)
        page = reports.tournament_page(outcome)
        public = {PUBLIC_PAGE_FILE: page} if plan.rules.hidden else {}
        summaries = tournaments.tournament_summaries(outcome, hidden=plan.rules.hidden)
        store.end({"tournament.html": page, **public, **summaries, TOURNAMENT_FILE: outcome})
    return outcome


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
