"""Sets finished runs beside each other."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from tiltyard.api.progress import Progress, reporting
from tiltyard.api.verification import audit_run
from tiltyard.api.workshop import Staffing, open_workshop
from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.judge.entrants import distinct_names
from tiltyard.judge.track import load_track
from tiltyard.results import reports
from tiltyard.results.audit import rule_faults
from tiltyard.results.comparison import Comparison, compare_runs, require_comparable
from tiltyard.results.folder import RunFolder
from tiltyard.results.leaderboard import Leaderboard, rank_runs
from tiltyard.results.records import Result
from tiltyard.results.store import locked, write_whole
from tiltyard.results.tables import leaderboard_csv
from tiltyard.sandbox import Sandbox

Runs = StrPath | Iterable[StrPath]


def compare(first: Runs, second: Runs, *, metric: str | None = None) -> Comparison:
    """Pair runs episode by episode, and return how much better the first side does.

    A side is a run or, for several training seeds, a list or a folder of runs. Their results are
    taken as they stand: `verify` those that you do not trust. With a `metric`, its weighted mean
    is compared in place of the score.

    Raises:
        InputError: The runs differ in their rules, limits, tasks or seeds. It says in which.
    """
    ours, theirs = (
        {str(run): RunFolder.find(run).read_result() for run in RunFolder.expand(side)}
        for side in (first, second)
    )
    return compare_runs(ours, theirs, metric)


def leaderboard(
    runs: Runs,
    *,
    output_dir: StrPath,
    track: StrPath | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Leaderboard:
    """Verify and rank runs, and write `leaderboard.html`, `.csv` and `.json`, which name no task.

    Args:
        runs: Runs, or folders of runs. One that fails verification is listed without a rank.
        output_dir: Where to write.
        track: Also check each run against its rules and limits.
        workers: The number of logs to replay at once, as in `evaluate`.
        ray: The address of a Ray cluster to replay on, or `local`.
        progress: Called with the number of runs done, and their total.

    Raises:
        InputError: A path is no run, or the runs are not comparable.
    """
    find = partial(RunFolder.find, even_unfinished=True)
    found = (find(run).path for run in RunFolder.expand(runs))
    named = distinct_names(path.parent if path.name == "output" else path for path in found)
    folders = {name: find(path) for name, path in named.items()}
    loaded = None if track is None else load_track(track)
    claims, unverified = {}, {}
    for name, folder in folders.items():
        try:
            claims[name] = folder.read_current_result()
        except InputError as error:
            unverified[name] = str(error)
        if loaded and name in claims and (fault := next(rule_faults(claims[name], loaded), None)):
            unverified[name] = fault
            del claims[name]
    verified: dict[str, Result] = {}
    if claims:
        require_comparable(claims)
        first = next(iter(claims.values()))
        assert first.rules
        staffing, jobs = Staffing(workers, ray), len(first.episodes)
        with open_workshop(staffing, jobs, first.rules, loaded, Sandbox("none")) as workshop:
            for name, claim in reporting(claims.items(), len(claims), progress):
                verified[name] = audit_run(folders[name], claim, loaded, workshop, None)
                if verified[name].problems:
                    unverified[name] = verified.pop(name).problems[0]
    board, root = rank_runs(verified, unverified), Path(output_dir).expanduser()
    with locked(root):
        write_whole(root / "leaderboard.html", reports.leaderboard_page(board))
        write_whole(root / "leaderboard.csv", leaderboard_csv(board))
        write_whole(root / "leaderboard.json", board.public().to_json())
    return board
