"""Judges one entrant's run, or a run for each of several."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import msgspec

from tiltyard.api.evaluation import Evaluation, find_track, seed_to_play
from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, JudgeError, TiltyardError, WorldError
from tiltyard.core.files import legible
from tiltyard.core.progress import Meter
from tiltyard.core.track import Track
from tiltyard.core.writing import OccupiedError, locked
from tiltyard.judge.entrants.entrant import Entrant, baseline_entrant, object_entrant
from tiltyard.judge.entrants.names import distinct_names
from tiltyard.judge.episode.log import read_log
from tiltyard.judge.episode.playback import Playback
from tiltyard.judge.workers.jobs import render
from tiltyard.judge.workers.pool import Batch
from tiltyard.pages import reports
from tiltyard.pages.playback import for_report
from tiltyard.results import entries as sets
from tiltyard.results import store as files
from tiltyard.results.audit import Tally
from tiltyard.results.entries import Entry
from tiltyard.results.records import Result, Timing, to_json
from tiltyard.results.runs import run_jobs, run_summaries, sum_run, task_texts
from tiltyard.results.store import Store


def run_request(keywords: Mapping[str, Any]) -> Request:
    """Check the keywords of one run. If its folder holds a set of entrants, it joins them."""
    if [keywords[name] is None for name in ("package", "baseline", "policy")].count(False) != 1:
        raise InputError("give exactly one of --package and --baseline (or, in Python, policy=)")
    if isinstance(keywords["package"], list | tuple):
        raise InputError("package is a list. Judge several with tiltyard.evaluate_entrants")
    request = Request.of(keywords)
    if request.policy is not None and (request.workers not in (None, 0, 1) or request.ray):
        raise InputError(
            "a policy object runs in this process. For more workers, make it a package"
        )
    if request.options and request.package:
        raise InputError("a package sets its options in submission.toml, so leave out options=")
    return replace(request, output_dir=run_folder(request.output_dir, request.package))


def run_folder(output_dir: Path, package: Path | None) -> Path:
    """Return where a single run goes: a subfolder, if `output_dir` holds a set of entrants."""
    if package and sets.is_set_of_entrants(output_dir) and not Store.of(output_dir).is_used:
        return output_dir / next(iter(_name(output_dir, [package])))
    return output_dir


def judge_run(batch: Batch, request: Request) -> Result:
    """Play the episodes that a run is still missing, and write its files."""
    store, packages = Store.of(request.output_dir), [request.package] if request.package else []
    if request.overwrite:
        store.withdraw_reward()
    track, folder = find_track(request, packages), request.output_dir.absolute()
    trusted = _trusted_entrant(track, request)
    others = _stores_in(folder.parent) if sets.is_set_of_entrants(folder.parent) else []
    seed = seed_to_play(track, request, [store, *others], batch)
    evaluation = Evaluation(batch, request, track, seed, packages, [store.path])
    evaluation.prepare(len(evaluation.schedule))
    evaluation.find_opponent(plays=True)
    evaluation.meter = Meter(request.progress, len(evaluation.schedule))
    entry, error = _enter(evaluation, trusted or packages[0], folder, afresh=request.overwrite)
    plans = (each.stored_plan() for each in others if each.path != store.path.absolute())
    if any(plan and plan.rules == track.rules for plan in plans):
        sets.write_table(folder.parent, [entry], batch)
    if error:
        raise error
    assert entry.result
    return entry.result


def judge_entrants(batch: Batch, request: Request, packages: Sequence[Path]) -> list[Entry]:
    """Judge packages one after another, and add them to their folder's table."""
    root = request.output_dir
    named, track = _name(root, packages), find_track(request, packages)
    outputs = [root / name for name in (sets.TABLE_FILE, sets.ROSTER_FILE)]
    outputs += [Store.of(root / name).path for name in (*named, *sets.runs_in(root))]
    seed = seed_to_play(track, request, _stores_in(root), batch)
    evaluation = Evaluation(batch, request, track, seed, packages, outputs)
    evaluation.prepare(size := len(evaluation.schedule))
    with locked(root):
        evaluation.find_opponent(plays=True)
        sets.announce(root, named)
        evaluation.meter, entries = Meter(request.progress, size * len(named)), []
        for name, package in named.items():
            entries.append(_enter(evaluation, package, root / name, afresh=False)[0])
            if evaluation.meter.done < size * len(entries):
                evaluation.meter.skip_to(size * len(entries))
        sets.write_table(root, entries, batch)
    return entries


def _trusted_entrant(track: Track, request: Request) -> Entrant | None:
    if request.policy is not None:
        return object_entrant(track, request.policy, request.options or {})
    if request.baseline is not None:
        return baseline_entrant(track, str(request.baseline), request.options or {})
    return None


def _enter(
    evaluation: Evaluation, who: Path | Entrant, folder: Path, *, afresh: bool
) -> tuple[Entry, TiltyardError | None]:
    """Judge an entrant into its folder. Errors are returned, so that they stop no other entrant."""
    store, entrant = Store.of(folder), None
    entry = Entry(
        entrant=legible(folder.name), package=legible(who) if isinstance(who, Path) else ""
    )
    try:
        if evaluation.request.overwrite:
            store.withdraw_reward()
        entrant = evaluation.admit(who) if isinstance(who, Path) else who
        entry = msgspec.structs.replace(entry, sha256=entrant.sha256)
        with locked(store.path):
            return entry.judged(_play(evaluation, store, entrant, who, afresh=afresh)), None
    except OccupiedError as error:
        return entry.failed("outdated", error), error
    except (WorldError, JudgeError) as error:
        return entry.failed("judge_failed", error), error
    except InputError as error:
        with suppress(InputError), locked(store.path):
            store.write(files.ERROR_FILE, entry.failed("broken", error).to_json())
        return entry.failed("broken", error), error
    finally:
        if entrant:
            evaluation.dismiss(entrant)


def _play(
    evaluation: Evaluation, store: Store, entrant: Entrant, source: object, *, afresh: bool
) -> Result:
    """Play and write a run. With `afresh`, a finished run with the same plan is played again."""
    began, batch, schedule = perf_counter(), evaluation.batch, evaluation.schedule
    tally = Tally(plan := evaluation.plan(entrant))
    resume = store.can_resume(plan, overwrite=evaluation.request.overwrite)
    evaluation.start(entrant, schedule.seats[:1], source)
    # An old run is removed only now that the new policy has started.
    store.begin(plan, schedule, resume=resume and (store.is_unfinished or not afresh))
    store.count_finished(tally, run_jobs(plan, schedule), batch, evaluation.meter)
    store.play(tally, run_jobs(plan, schedule), batch, evaluation.meter)
    # A built-in world knows its worst score, but an organiser may have set the forfeit too high.
    if tally.raised and plan.rules.names_code:
        batch.warn(
            f"{tally.raised:,} finished episodes scored below the track's forfeit = "
            f"{plan.rules.forfeit:g}, and were raised to it. Lower it to tell them apart"
        )
    result = sum_run(tally).with_problems(
        [f"{log}: {why}" for log, why in sorted(tally.faults.items())]
    )
    if not evaluation.is_replayed_elsewhere():
        result = msgspec.structs.replace(result, verified=False)
    if result.episodes:
        timing = Timing(perf_counter() - began, store.times())
        playbacks = _playbacks(batch, store, result) if evaluation.request.playback else {}
        shown = {episode.task for episode in result.episodes[: reports.MAX_ROWS]}
        tasks = ((task.id, task.data or b"") for task in schedule.tasks if task.id in shown)
        texts = task_texts(plan.rules, tasks, batch)
        report = reports.report_page(result, playbacks, timing.episodes, texts, store.path)
        store.write(files.REPORT_FILE, report)
        store.write(files.TIMING_FILE, to_json(timing))
        store.write(files.RESULT_FILE, result.to_json())
    tally.require_whole()
    summaries = run_summaries(result)
    if public := summaries.get(files.PUBLIC_FILE):
        store.write(files.PUBLIC_PAGE_FILE, reports.public_page(public))
    store.end(summaries)
    return result


def _playbacks(batch: Batch, store: Store, result: Result) -> dict[str, Playback]:
    """Draw the report's episodes, keyed by log. One that cannot be drawn is left out."""
    steps = {episode.log: episode.steps for episode in reports.featured(result).values()}
    excerpts = {log: for_report(each) for log, each in steps.items()}
    answers = batch.run((log, render(read_log(store.path, log), excerpts[log])) for log in steps)
    return {
        log: answer for log, answer in answers if isinstance(answer, Playback) and not answer.fault
    }


def _stores_in(root: Path) -> list[Store]:
    return [Store.of(root / name) for name in sets.runs_in(root)]


def _name(root: Path, packages: Sequence[Path]) -> dict[str, Path]:
    """Name the submissions. One that was judged into this folder before keeps its name."""
    named, known = distinct_names(packages), {}
    with suppress(InputError):
        known = {
            each.package: name for name, each in sets.read_roster(root).items() if each.package
        }
    # If everyone sends `NAME/agent`, a late one also needs its parent folder in its name.
    alike = [Path(each) for each, name in known.items() if name not in distinct_names([each])]
    taken = {path.resolve() for path in packages}
    with_alike = distinct_names(
        [*packages, *(each for each in alike if each.resolve() not in taken)]
    )
    kept = {
        known.get(legible(path), name): path
        for name, path in with_alike.items()
        if path in packages
    }
    return kept if len({name.casefold() for name in kept}) == len(named) else named
