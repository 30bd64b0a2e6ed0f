"""Compares and ranks finished runs."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from tiltyard.api.expectation import Expectation
from tiltyard.api.judge import judging
from tiltyard.api.request import Request
from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath, relative_path
from tiltyard.core.progress import Progress
from tiltyard.core.writing import locked, write_whole
from tiltyard.judge.entrants.names import RESERVED_NAMES, distinct_names
from tiltyard.pages import reports
from tiltyard.results.comparison import Comparison, compare_runs
from tiltyard.results.entries import Entry, audit_runs, read_roster, runs_in
from tiltyard.results.leaderboard import BOARD_FILE, Leaderboard, board_summaries, rank_runs
from tiltyard.results.runs import find_run, read_result
from tiltyard.results.store import PUBLIC_PAGE_FILE, REPORT_FILE, Store

Runs = StrPath | Iterable[StrPath]


def compare(first: Runs, second: Runs, *, metric: str | None = None) -> Comparison:
    """Compare two runs, or two sets of runs, episode by episode.

    The stored results are used without a replay, so `verify` any run that you do not trust.

    Args:
        first: A run's output folder. For several training seeds, a list or a folder of runs.
        second: The run or runs to compare with.
        metric: The name of a metric whose weighted mean is compared instead of the score.

    Returns:
        How much higher `first` scores than `second`, with a confidence interval.

    Raises:
        InputError: A run cannot be read, or the runs differ in their rules, limits, tasks or seeds.
    """
    ours, theirs = (
        {str(run): read_result(find_run(run)) for run in _expand(side, even_broken=False)}
        for side in (first, second)
    )
    return compare_runs(ours, theirs, metric)


def leaderboard(
    runs: Runs,
    *,
    output_dir: StrPath,
    track: StrPath | None = None,
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    allow_inexact: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Leaderboard:
    """Verify runs, rank them, and write `leaderboard.html`, `.csv` and `.json`.

    A run gets no rank, and is listed with the cause, if it is broken, fails verification or was
    played with different settings. The files name no task, so they are safe to publish.

    Args:
        runs: The output folders of runs, or folders that hold them.
        output_dir: The folder to write to.
        track: Rank only the runs of this track. By default, the settings of most runs decide.
        opponent: The `opponent` that `evaluate` was given, if any.
        tasks: The `tasks` that `evaluate` was given, if any.
        split: The `split` that `evaluate` was given, if any.
        limit: The `limit` that `evaluate` was given, if any.
        episodes: The `episodes` that `evaluate` was given, if any.
        seed: The `seed` that `evaluate` was given, if any.
        allow_inexact: Also rank runs from another engine version or platform that replay
            differently, by the score of the replay.
        workers: The number of worker processes, as in `evaluate`.
        ray: The Ray cluster for the workers: `HOST:PORT`, `auto` or `local`.
        progress: Called with the number of verified runs and their total.

    Returns:
        The standings of all runs, ranked or not.

    Raises:
        InputError: A path does not exist, or the track is invalid.
        JudgeError: Tiltyard or its machine failed.
    """
    request, named = Request.of(locals()).for_audit(), named_runs(runs)
    with judging(request) as batch:
        expectation = Expectation(batch, request)
        due = [(Entry(entrant=name), path) for name, path in named.items()]
        entries = audit_runs(due, batch, expectation.plan_faults, progress)
    folders = {name: relative_path(path, request.output_dir) for name, path in named.items()}
    board = rank_runs(entries, folders, allow_inexact=allow_inexact)
    summaries, links = board_summaries(board), {}
    for name, result in ((each.entrant, each.result) for each in entries if each.result):
        page = PUBLIC_PAGE_FILE if result.rules.hidden else REPORT_FILE
        if (store := Store.at(named[name])) and store.has(page):
            links[name] = quote(relative_path(store.path / page, request.output_dir))
    summaries["leaderboard.html"] = reports.leaderboard_page(summaries[BOARD_FILE], links)
    with locked(request.output_dir):
        for name, each in summaries.items():
            write_whole(
                request.output_dir / name, each if isinstance(each, bytes) else each.to_json()
            )
    return board.with_problems([], expectation.notes)


def named_runs(runs: Runs) -> dict[str, Path]:
    """Return the runs, including broken ones, under distinct names."""
    paths = _expand(runs, even_broken=True)
    stores = [store.path if (store := Store.at(path)) else path for path in paths]
    return distinct_names(path.parent if path.name == "output" else path for path in stores)


def _expand(runs: Runs, *, even_broken: bool) -> list[Path]:
    """Return the given runs, with each folder of runs replaced by the runs inside it."""
    found = []
    for run in [runs] if isinstance(runs, str | os.PathLike) else runs:
        if not (path := Path(run).expanduser()).exists():
            raise InputError(f"{path}: no such run")
        inner = [name for name in runs_in(path) if even_broken or Store.of(path / name).is_used]
        if inner and Store.of(path).is_used:
            raise InputError(
                f"{path} is a run, and holds more. Give {path}/output or {path / inner[0]}"
            )
        with suppress(InputError):
            inner = sorted({*inner, *(read_roster(path) if even_broken else ())})
        is_ours = (path.is_file() and path.name in RESERVED_NAMES) or (path / BOARD_FILE).is_file()
        found += [path / name for name in inner] or [path] * bool(Store.at(path) or not is_ours)
    if not found:
        raise InputError("give at least one run")
    return found
