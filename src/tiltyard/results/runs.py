"""A run: which jobs it asks for, how their outcomes are summed, and its audit."""

import math
import statistics as plain
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import blaming
from tiltyard.core.schedule import EncodedTask, Schedule, tasks_hash
from tiltyard.core.track import MAX_SCORE, Rules
from tiltyard.core.world import weighted_mean
from tiltyard.judge.episode.job import EpisodeJob, episode_jobs
from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.judge.workers.jobs import WorldFacts, describe, inspect
from tiltyard.judge.workers.pool import Batch
from tiltyard.results import statistics
from tiltyard.results.audit import TOLERANCE, Tally, differences
from tiltyard.results.intervals import Design, Estimate
from tiltyard.results.records import Plan, PublicResult, Result, RewardSummary, take
from tiltyard.results.store import (
    ERROR_FILE,
    LOG_NAME,
    PUBLIC_FILE,
    RESULT_FILE,
    REWARD_FILE,
    TOURNAMENT_FILE,
    Store,
    Tick,
)

_TASKS_PER_JOB = 50
CLAIMED = ["isolation", "image", "grants", "submission", "versions", "episodes.message"]
FIRST_FORMAT_NOTE = (
    "Tiltyard 0.1 wrote these logs. They do not name their limits or who played, so those are "
    "only claimed"
)


def run_jobs(plan: Plan, schedule: Schedule) -> Iterator[EpisodeJob]:
    """Yield the jobs of a run."""
    seal, entrants = plan.seal if plan.format > 1 else None, (plan.submission, plan.opponent)
    return episode_jobs(plan, seal, schedule, range(len(schedule)), entrants, "episodes/")


def sum_run(tally: Tally, episodes: Sequence[EpisodeResult] | None = None) -> Result:
    """Return the result of the counted episodes, or of others in their place."""
    plan, submission = tally.plan, tally.plan.submission
    assert submission
    if submission.kind == "script":  # Its choices are known only from its logs.
        choices = {k: sorted(v, key=str) if v[1:] else v[0] for k, v in tally.choices.items()}
        submission = replace(submission, choices=choices)
    if episodes is None:
        episodes = [episode for _, episode in sorted(tally.episodes.items())]
    return take(
        Result,
        plan,
        **_figures(plan, episodes),
        verified=tally.is_verified,
        claimed=CLAIMED,
        submission=submission,
        track_hash=plan.track_hash,
        versions=tally.versions,
        episodes=list(episodes),
    )


def score_estimate(rules: Rules, episodes: Sequence[EpisodeResult]) -> Estimate:
    """Return the score of some episodes, with its uncertainty."""
    scores = [episode.score for episode in episodes]
    return Design.of(episodes).estimate(scores, rules.aggregator(), rules.score_range)


def _figures(plan: Plan, episodes: Sequence[EpisodeResult]) -> dict[str, Any]:
    if not episodes:
        return {
            "score": math.nan,
            "interval": None,
            "median": math.nan,
            "iqm": math.nan,
            "metrics": {},
        }
    estimate = score_estimate(plan.rules, episodes)
    scores, weights = [each.score for each in episodes], Design.weights_of(episodes)
    columns: dict[str, tuple[list[float], list[float]]] = {}
    for episode in episodes:
        for name, value in episode.metrics.items():
            column = columns.setdefault(name, ([], []))
            column[0].append(value)
            column[1].append(episode.weight)
    pooled = plan.rules.pooled_metrics(
        [each.metrics for each in episodes], [each.weight for each in episodes]
    )
    return {
        "score": estimate.value,
        "interval": estimate.interval(),
        "why_no_interval": estimate.reason,
        "median": statistics.median(scores, weights),
        "iqm": statistics.interquartile_mean(scores, weights),
        "metrics": {name: weighted_mean(*column) for name, column in columns.items()} | pooled,
    }


def run_summaries(result: Result) -> dict[str, Any]:
    """Return the records of a whole run that a script might publish, by file."""
    scores = [episode.score for episode in result.episodes]
    reward = RewardSummary(plain.fmean(scores), plain.median(scores), plain.pstdev(scores))
    public = {PUBLIC_FILE: PublicResult.of(result)} if result.rules.hidden else {}
    return {**public, REWARD_FILE: reward}


def find_run(path: Path) -> Store:
    """Return the finished run in a folder, or raise `InputError`."""
    if not path.exists():
        raise InputError(f"{path}: no such run")
    if (store := Store.at(path)) and store.has(RESULT_FILE):
        return store
    if store and store.is_unfinished:
        raise InputError(f"{path}: the run is unfinished. Repeat its command to resume it")
    if store and store.has(TOURNAMENT_FILE):
        raise InputError(f"{path} is a tournament. Give a run, or the log of one match")
    if store and store.has(ERROR_FILE):
        raise InputError(f"{path}: its submission could not start. {ERROR_FILE} says why")
    raise InputError(
        f"{path}: holds no output/{RESULT_FILE}. Give the --output-dir of a finished run"
    )


def read_result(store: Store) -> Result:
    """Read `result.json` without verifying it, or raise `InputError`."""
    result = store.read(RESULT_FILE, Result)
    with blaming(store.path / RESULT_FILE):
        try:
            take(Plan, result)
        except ValueError as error:
            raise InputError(str(error)) from None
        if not result.episodes:
            raise InputError("not the result of a whole run")
        for episode in result.episodes:
            if not LOG_NAME.fullmatch(episode.log):
                raise InputError(f"{show(episode.log)} is not the name of a log in this run")
            if not 0 <= episode.weight < MAX_SCORE or abs(episode.score) > MAX_SCORE:
                raise InputError(f"{episode.log} has a weight or score out of range")
        if not result.rules.names_code:
            result.rules.make_world()
    return result


def world_facts(plan: Plan, batch: Batch, jobs: int) -> WorldFacts:
    """Describe the world of a stored plan, and get workers ready to replay its logs."""
    track = batch.context.track
    if not (track and track.rules.names_code):
        plan.rules.make_world()  # A stored file never chooses code to run.
    facts = batch.do(inspect(plan.rules, []))
    batch.pool.reserve(batch, plan.rules, jobs)
    return facts


def task_texts(rules: Rules, tasks: Iterable[tuple[str, bytes]], batch: Batch) -> dict[str, str]:
    """Return encoded tasks in words, by id. Those that cannot be described are left out."""
    remaining = iter(tasks)
    chunks = iter(lambda: dict(islice(remaining, _TASKS_PER_JOB)), {})
    texts: dict[str, str] = {}
    for ids, found in batch.run(
        (list(each), describe(rules, list(each.values()))) for each in chunks
    ):
        texts |= zip(ids, found, strict=True) if isinstance(found, list) else ()
    return texts


def claimed_schedule(plan: Plan, seats: tuple[str, ...]) -> Schedule:
    """Return a plan's schedule, whose tasks have no ids yet."""
    return Schedule([EncodedTask("")] * plan.tasks.count, plan.tasks.episodes, seats)


def name_tasks(schedule: Schedule, named: Iterable[tuple[str, str]]) -> None:
    """Fill in a claimed schedule, given the log and the task's id of some of its episodes."""
    for log, task in named:
        if (found := LOG_NAME.fullmatch(log)) and int(found[3]) < len(schedule):
            schedule.tasks[schedule.task_index(int(found[3]))] = EncodedTask(task)


def audit_run(store: Store, claimed: Result, batch: Batch, tick: Tick) -> Result:
    """Rebuild a run's result from its logs, and list the problems in the stored one.

    An episode whose log does not count gets the forfeit. If the logs are not a whole run's, or
    none counts, there is no score.
    """
    plan = take(Plan, claimed)
    if claimed.submission.kind == "script":
        plan = replace(plan, submission=replace(claimed.submission, choices={}))
    facts = world_facts(plan, batch, len(claimed.episodes))
    schedule = claimed_schedule(plan, facts.seats)
    name_tasks(schedule, ((each.log, each.task) for each in claimed.episodes))
    claims = {episode.log: episode for episode in claimed.episodes}
    tasks = dict.fromkeys(episode.task for episode in claimed.episodes)
    notes = [FIRST_FORMAT_NOTE] * (plan.format == 1)
    strays = sorted(store.log_names() - claims.keys())
    problems = [f"{log}: {RESULT_FILE} leaves this episode out" for log in strays]
    if len(claims) != len(schedule) or len(claims) != len(claimed.episodes):
        problems = problems or [
            f"the run has {len(claimed.episodes)} episodes of {len(tasks)} tasks, "
            f"but should have {len(schedule)} of {plan.tasks.count}"
        ]
        return sum_run(Tally(plan)).with_problems(problems, notes)
    tally = store.audit(plan, run_jobs(plan, schedule), batch, tick)
    result, has_drifted = sum_run(tally, _with_forfeits(tally, claims, facts)), False
    for log in sorted(tally.episodes.keys() | tally.faults):
        claim, found = claims.get(log), tally.episodes.get(log)
        if found and found.inexact and found != claim:  # Not a fault, but the scores change.
            has_drifted = True
            continue
        faults = differences("", claim, found) if found else [tally.faults[log]]
        problems += (f"{log} (task {show(claim and claim.task)}): {fault}" for fault in faults)
    if not problems:
        hashes = tasks_hash(tally.task_hashes.get(task, "") for task in tasks)
        problems += differences("tasks.sha256", plan.tasks.sha256, hashes)
    if plan.format == 1 and not problems and not has_drifted:  # 0.1 computed it differently.
        kept = {"interval": claimed.interval, "why_no_interval": None}
        result = replace(result, **kept, claimed=[*CLAIMED, "interval"])
        notes.append("the interval is the stored one, which is too narrow where tasks are few")
    if not problems and not has_drifted:
        due = replace(result, verified=result.verified and claimed.verified)
        problems += differences("", claimed, due, TOLERANCE)
        problems += () if problems else store.summary_faults(run_summaries(due))
    return result.with_problems(problems, notes)


def _with_forfeits(
    tally: Tally, claims: dict[str, EpisodeResult], facts: WorldFacts
) -> list[EpisodeResult]:
    """Fill the gaps with no stored figure: the logs that count give the forfeit and a weight."""
    episodes = dict(tally.episodes)
    if episodes and tally.faults.keys() <= claims.keys():
        lost = {
            "score": tally.plan.rules.forfeit,
            "weight": max(episode.weight for episode in episodes.values()),
            "metrics": facts.forfeit_metrics,
            "opponent_score": None,
            "status": "invalid_log",
        }
        episodes |= {
            log: replace(claims[log], **lost, message=why) for log, why in tally.faults.items()
        }
        return [episode for _, episode in sorted(episodes.items())]
    return []
