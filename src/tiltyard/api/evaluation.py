"""From a track and submissions to results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tiltyard.api.progress import Progress
from tiltyard.api.runs import play_run
from tiltyard.api.session import Session, find_track, open_session, schedule_for
from tiltyard.api.workshop import Staffing
from tiltyard.core.errors import InputError, TiltyardError, require_list
from tiltyard.core.files import StrPath, legible
from tiltyard.core.world import Choices, Policy
from tiltyard.judge import entrants
from tiltyard.judge.referee import PolicyFactory, Side
from tiltyard.judge.schedule import Selection
from tiltyard.results.folder import ENTRANTS_FILE, RunFolder
from tiltyard.results.records import Result
from tiltyard.results.store import OccupiedError, locked, write_whole
from tiltyard.results.tables import Entry, entries_csv
from tiltyard.sandbox import Grants, choose_sandbox


def evaluate(
    *,
    output_dir: StrPath,
    track: StrPath | None = None,
    package: StrPath | None = None,
    baseline: str | None = None,
    policy: Policy | PolicyFactory | None = None,
    options: Choices | None = None,
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    sandbox: str = "auto",
    singularity_image: StrPath | None = None,
    grants: Grants | None = None,
    overwrite: bool = False,
    playback: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Play a track, score each episode by replaying its log, and write the run.

    A policy's failed episodes are results, not errors. An interrupted run is resumed.

    Args:
        output_dir: The run goes into its subfolder `output`.
        track: The name of a built-in track, or a TOML file. A package with `evaluate_policy.py`
            needs none.
        package: A folder or zip with `policy.py`. It runs in the sandbox.
        baseline: In place of a package, a built-in agent.
        policy: In place of a package, an object with `act`, or its class. It is trusted, and runs
            in this process without limits.
        options: The choices of a `baseline` or `policy`, as `submission.toml` has a package's.
        opponent: In a world with several seats, the baseline or package that plays the others.
        tasks: A file or folder to use in place of the track's tasks.
        split: Use only the tasks of `train`, `val` or `test`.
        limit: Use only the first so many tasks.
        episodes: The number for each task, in place of the track's.
        seed: The master seed, in place of the track's.
        workers: The number of episodes to play at once: by default one or, on Ray, one for each
            CPU. With 0 they are played in this process. It does not change the result.
        ray: The address of a Ray cluster to play on, or `local`.
        sandbox: `auto`, `bubblewrap`, `landlock`, `apptainer` or `none`.
        singularity_image: The image in which packages run.
        grants: What packages get beyond their own files.
        overwrite: Replace another run, or this one if it has finished.
        playback: Film three episodes for the report, which takes some seconds.
        progress: Called with the number of episodes done, and their total.

    Raises:
        InputError: An argument or file is wrong, or the policy cannot start.
        JudgeError: Tiltyard or its machine failed.
    """
    _check_arguments(package, baseline, policy, options, Staffing(workers, ray))
    folder = RunFolder.of(output_dir)
    if overwrite:
        folder.withdraw_reward()
    packages = [] if package is None else [Path(package).expanduser()]
    loaded = find_track(track, packages)
    side, factory = None, None
    if policy is not None:
        side, factory = entrants.object_side(loaded, policy, options or {})
    elif baseline is not None:
        side = entrants.baseline_side(loaded, str(baseline), options or {})
    rival = entrants.find_opponent(loaded, opponent)
    packages += [rival] if isinstance(rival, Path) else []
    confined = choose_sandbox(sandbox, singularity_image, grants or Grants(), needed=bool(packages))
    selection = Selection(tasks, split, limit, episodes, seed)
    schedule = schedule_for(loaded, selection, [folder])
    staffing = Staffing(workers, ray, factory)
    with open_session(
        loaded, schedule, confined, staffing, outputs=[folder.path], packages=packages
    ) as session:
        side = side or session.admit(packages[0], packages)
        setup = session.pair(side, _opponent(session, rival, packages))
        with locked(folder.path):
            afresh = overwrite and not folder.is_unfinished
            return play_run(
                session,
                setup,
                folder,
                progress,
                overwrite=overwrite,
                afresh=afresh,
                playback=playback,
            )


def evaluate_entrants(
    packages: Sequence[StrPath],
    *,
    output_dir: StrPath,
    track: StrPath | None = None,
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    sandbox: str = "auto",
    singularity_image: StrPath | None = None,
    grants: Grants | None = None,
    overwrite: bool = False,
    playback: bool = True,
    progress: Progress | None = None,
) -> list[Entry]:
    """Judge several packages on the same seeds. A broken one costs no other its run.

    Each run goes into `output_dir/NAME/output`, and `output_dir/entrants.csv` gets a row for each.
    The other arguments are those of `evaluate`, but `overwrite` replaces only runs that differ.
    """
    named = entrants.distinct_names(require_list("packages", packages))
    root = Path(output_dir).expanduser()
    folders = {name: RunFolder.of(root / name) for name in named}
    paths = list(named.values())
    loaded = find_track(track, paths)
    rival = entrants.find_opponent(loaded, opponent)
    paths += [rival] if isinstance(rival, Path) else []
    confined = choose_sandbox(sandbox, singularity_image, grants or Grants(), needed=True)
    # An entrant who is added later gets the secret seed of those before.
    earlier = [RunFolder(path) for path in sorted(root.glob("*/output"))]
    selection = Selection(tasks, split, limit, episodes, seed)
    schedule = schedule_for(loaded, selection, earlier)
    outputs = [root / ENTRANTS_FILE, *(folder.path for folder in folders.values())]
    with ExitStack() as stack:
        session = stack.enter_context(
            open_session(
                loaded, schedule, confined, Staffing(workers, ray), outputs=outputs, packages=paths
            )
        )
        stack.enter_context(locked(root))
        rival = _opponent(session, rival, paths)
        if rival:
            session.start(session.pair(rival, rival))

        def judge(name: str, report: Progress | None) -> Result:
            if overwrite:
                folders[name].withdraw_reward()
            side = session.admit(named[name], paths)
            try:
                with locked(folders[name].path):
                    setup = session.pair(side, rival)
                    return play_run(
                        session,
                        setup,
                        folders[name],
                        report,
                        overwrite=overwrite,
                        afresh=False,
                        playback=playback,
                    )
            finally:
                session.dismiss(side)

        entries = list(_entries(named, judge, progress))
        write_whole(root / ENTRANTS_FILE, entries_csv(entries))
    return entries


def _entries(
    named: dict[str, Path],
    judge: Callable[[str, Progress | None], Result],
    progress: Progress | None,
) -> Iterator[Entry]:
    for number, (name, package) in enumerate(named.items()):

        def report(done: int, total: int, before: int = number) -> None:
            if progress:
                progress(before * total + done, len(named) * total)

        entry = partial(Entry, entrant=name, package=legible(package))
        try:
            yield entry(status="judged", result=judge(name, report))
        except OccupiedError as error:
            yield entry(status="outdated", error=legible(str(error)))
        except InputError as error:
            yield entry(status="broken", error=legible(str(error)))
        except TiltyardError as error:
            yield entry(status="judge_failed", error=legible(str(error)))


def _check_arguments(
    package: object, baseline: object, policy: object, options: object, staffing: Staffing
) -> None:
    if [package, baseline, policy].count(None) != 2:
        raise InputError("give exactly one of --package and --baseline (or, in Python, policy=)")
    if isinstance(package, list | tuple):
        raise InputError("package is a list. Judge several with tiltyard.evaluate_entrants")
    if policy is not None and (staffing.workers not in (None, 0, 1) or staffing.ray):
        raise InputError(
            "a policy object runs in this process. For more workers, make it a package"
        )
    if options and package is not None:
        raise InputError("a package sets its options in submission.toml")


def _opponent(session: Session, rival: Side | Path | None, packages: list[Path]) -> Side | None:
    return session.admit(rival, packages) if isinstance(rival, Path) else rival
