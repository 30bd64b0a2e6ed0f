"""Compares what the entrants of one track did, to find those that may share a policy."""

import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tiltyard.api.judge import judging
from tiltyard.api.rankings import Runs, named_runs
from tiltyard.api.replays import naming
from tiltyard.api.request import Request
from tiltyard.api.runs import judge_run
from tiltyard.api.tournaments import baseline_name
from tiltyard.core.errors import InputError, TiltyardError
from tiltyard.core.files import StrPath
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.schedule import Overrides
from tiltyard.core.track import Track, builtin_tracks, load_track
from tiltyard.core.writing import locked, write_whole
from tiltyard.judge.entrants.starter import starter_files
from tiltyard.judge.episode.log import read_log
from tiltyard.judge.workers import jobs
from tiltyard.judge.workers.pool import Batch
from tiltyard.pages import playback, reports
from tiltyard.pages.rendering import render
from tiltyard.results import Copies, Result
from tiltyard.results.copies import Likeness, Play
from tiltyard.results.records import Plan, take
from tiltyard.results.runs import find_run, read_result
from tiltyard.results.store import Store

COPIES_PAGE, STARTER = "copies.html", "starter kit"
_MAX_EVIDENCE_PAGES = 30


class _Run(NamedTuple):
    store: Store
    result: Result


def copies(
    runs: Runs,
    *,
    output_dir: StrPath,
    track: StrPath | None = None,
    tasks: StrPath | None = None,
    opponent: StrPath | None = None,
    workers: int | None = None,
    sandbox: str = "auto",
    progress: Progress | None = None,
) -> Copies:
    """Find runs that act alike on the same episodes, and write `copies.html` and `copies.json`.

    The starter submission and the baselines play those episodes too, and the actions that they
    share are not counted as evidence. The pages show tasks, so do not give them to participants.

    Args:
        runs: The output folders of runs, or folders that hold them. Only the runs that share the
            most common track hash are compared.
        output_dir: The folder to write to.
        track: The runs' track file. A built-in track needs none.
        tasks: The `tasks` that `evaluate` was given, if any.
        opponent: The `opponent` that `evaluate` was given, if any.
        workers: The number of worker processes, as in `evaluate`.
        sandbox: The sandbox in which the starter submission plays.
        progress: Called with the number of episodes compared and their total.

    Returns:
        How alike the pairs of runs are, and which runs were left out.

    Raises:
        InputError: Fewer than two runs have the same episodes, or the track is not theirs.
        JudgeError: Tiltyard or its machine failed.
    """
    request = Request.of(locals())
    return find_copies(named_runs(runs), request)


def find_copies(folders: Mapping[str, Path], request: Request) -> Copies:
    """Do what `copies` does, for runs that already have names."""
    runs, skipped = _comparable(folders)
    sample = next(iter(runs.values())).result
    if request.track is None and sample.rules.track not in builtin_tracks():
        raise InputError(
            f"{sample.rules.track} is not a built-in track, so pass --track with its file"
        )
    track = load_track(request.track or sample.rules.track)
    with tempfile.TemporaryDirectory() as scratch, judging(request) as batch:
        references = _references(batch, request, track, sample, Path(scratch))
        likeness, meter = (
            Likeness([*runs], [*references]),
            Meter(request.progress, len(sample.episodes)),
        )
        for episode in sample.episodes:
            stores = [each.store for each in (*runs.values(), *references.values())]
            likeness.add(episode.log, _plays(batch, stores, episode.log))
            meter()
        found = Copies(
            track=track.name,
            episodes=len(sample.episodes),
            pairs=likeness.pairs(
                {name: run.result.submission.sha256 for name, run in runs.items()}
            ),
            references=likeness.references(),
            skipped=skipped,
        )
        _write(batch, found, runs, request.output_dir)
    return found


def _comparable(folders: Mapping[str, Path]) -> tuple[dict[str, _Run], dict[str, str]]:
    """Return the runs that have the most common seal, and why each other run is left out."""
    runs, skipped = {}, {}
    for name, folder in sorted(folders.items()):
        try:
            runs[name] = _Run(store := find_run(folder), read_result(store))
        except InputError as error:
            skipped[name] = str(error)
    seals = Counter(each.result.track_hash for each in runs.values())
    usual = max(seals, key=seals.__getitem__, default=None)
    for name in [name for name in runs if runs[name].result.track_hash != usual]:
        skipped[name], _ = "it has other rules, tasks or seeds than most runs", runs.pop(name)
    if len(runs) < 2:
        raise InputError(
            "\n".join(["give at least two runs of the same episodes.", *skipped.values()])
        )
    return runs, skipped


def _references(
    batch: Batch, request: Request, track: Track, sample: Result, folder: Path
) -> dict[str, _Run]:
    """Let the starter kit and the baselines play the same episodes as a run."""
    (kit := folder / "kit").mkdir()
    for name, text in starter_files(None, track).items():
        (kit / name).write_text(text, encoding="utf-8")
    tasks, rival = sample.tasks, sample.opponent
    same = replace(
        request,
        overrides=Overrides(request.overrides.tasks, tasks.split, tasks.count, tasks.episodes),
        opponent=request.opponent or (rival.name if rival and not rival.sha256 else None),
        track=request.track or track.name,
        seed=sample.seed,
        playback=False,
        progress=None,
    )
    players = {STARTER: replace(same, package=kit)}
    players |= {baseline_name(name): replace(same, baseline=name) for name in track.world.baselines}
    found = {}
    for number, (name, each) in enumerate(players.items()):
        try:
            result = judge_run(batch, replace(each, output_dir=folder / str(number)))
        except InputError:
            if name == STARTER:
                raise
            continue  # Not every baseline plays every track of its world.
        if sample.track_hash not in (result.track_hash, take(Plan, result).first_seal):
            raise InputError(
                f"the runs were not played on {track.name} as it is now. Pass the --track, "
                "--tasks and --opponent that they were given"
            )
        if "ok" in result.statuses:
            found[name] = _Run(Store.of(folder / str(number)), result)
    return found


def _plays(batch: Batch, stores: list[Store], log: str) -> list[Play]:
    due = []
    for at, store in enumerate(stores):
        with naming(store.path / log):
            due.append((at, jobs.checksum_actions(read_log(store.path, log))))
    plays = {}
    for at, answer in batch.run(due):
        with naming(stores[at].path / log):
            if isinstance(answer, TiltyardError):
                raise answer
        plays[at] = Play(np.frombuffer(answer[0], np.uint32), answer[1])
    return [plays[at] for at in range(len(stores))]


def _write(batch: Batch, found: Copies, runs: Mapping[str, _Run], folder: Path) -> None:
    """Write the report, and for the first pairs a page that plays their evidence side by side."""
    hinted = [each for each in found.pairs if each.hint][:_MAX_EVIDENCE_PAGES]
    links = {(each.first, each.second): f"copies-{at}.html" for at, each in enumerate(hinted, 1)}
    with locked(folder):
        for earlier in folder.glob("copies-[0-9]*.html"):
            earlier.unlink()
        for pair in hinted:
            sides, reels = [], []
            for name in (pair.first, pair.second):
                store, result = runs[name]
                episode = next(each for each in result.episodes if each.log == pair.evidence)
                log, excerpt = read_log(store.path, episode.log), playback.for_report(episode.steps)
                drawn = playback.fitted(batch.do(jobs.render(log, excerpt)), playback.REPORT_BYTES)
                sides.append(reports.side_of(name, episode))
                reels.append(reports.reel(result, episode, playback=drawn) | {"name": name})
            values = {"eyebrow": "Two runs in step", "trail": [("Copies", COPIES_PAGE)]}
            page = reports.episode_page(sides, reels, "", **values)
            write_whole(folder / links[pair.first, pair.second], page)
        write_whole(folder / COPIES_PAGE, render("copies.html", copies=found, links=links))
        write_whole(folder / "copies.json", found.to_json())
