"""From stored logs back to scores, with no participant's code."""

import warnings
from pathlib import Path

import msgspec

from tiltyard.api.progress import Progress, reporting
from tiltyard.core.errors import InputError, require_count
from tiltyard.core.files import StrPath
from tiltyard.judge.log import LogError
from tiltyard.judge.pool import Pool
from tiltyard.judge.replay import Replayed, replay
from tiltyard.judge.schedule import Schedule, Selection, make_schedule
from tiltyard.judge.track import Track, load_track
from tiltyard.judge.worker import Replay
from tiltyard.results.audit import audit_run, log_track_faults, run_track_faults
from tiltyard.results.folder import RunFolder
from tiltyard.results.records import Result
from tiltyard.results.rescoring import Rescoring, summarise
from tiltyard.reward import Reward, RewardLike, bind


def verify(
    run: StrPath,
    *,
    track: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int = 1,
    progress: Progress | None = None,
) -> Result:
    """Replay a run or one log, and return the result that the replay gives.

    Whatever is damaged, missing or at odds with `result.json` is listed in its `problems`.

    Args:
        run: The `output_dir` of a run, or a `.tlog` file.
        track: Also check that these are the track's rules, tasks and seeds.
        tasks: With `split`, `limit`, `episodes` and `seed`: where the run was meant to depart from
            the track, as in `evaluate`.
        split: See `tasks`.
        limit: See `tasks`.
        episodes: See `tasks`.
        seed: See `tasks`.
        workers: The number of logs to replay at once.
        progress: Called with the number of episodes done, and their total.

    Raises:
        InputError: There is no readable run at that path, or the track is broken.
    """
    selection = Selection(tasks, split, limit, episodes, seed)
    if track is None and selection != Selection():
        raise InputError("--tasks, --split, --limit, --episodes and --seed need --track")
    loaded = None if track is None else load_track(track)
    path = Path(run).expanduser()
    if path.is_file() and path.suffix.lower() != ".json":
        return _verify_log(path, loaded, selection)
    folder = RunFolder.find(path)
    claimed = folder.read_result()
    jobs = [Replay(str(folder.path), episode.log) for episode in claimed.episodes]
    schedule = _due(loaded, selection, claimed.seed) if loaded else None
    with Pool(min(require_count("workers", workers), len(jobs))) as pool:
        result = audit_run(folder, claimed, list(reporting(pool.map(jobs), len(jobs), progress)))
    if loaded and schedule and (faults := list(run_track_faults(claimed, loaded, schedule))):
        return msgspec.structs.replace(result, verified=False, problems=result.problems + faults)
    return result


def _due(track: Track, selection: Selection, run_seed: int | None) -> Schedule:
    if track.rules.hidden and track.seed is None and selection.seed is None:
        # Such a track draws a new seed for each run, so only the run knows it.
        if run_seed is None:
            raise InputError(f"the hidden track {track.name} holds no seed. Pass the run's --seed")
        warnings.warn(f"{track.path} holds no seed, so the run's own is not checked", stacklevel=1)
        selection = msgspec.structs.replace(selection, seed=run_seed)
    return make_schedule(track, selection)


def _verify_log(path: Path, track: Track | None, selection: Selection) -> Result:
    try:
        replayed = replay(path.parent, path.name)
    except LogError as error:
        return Result(
            score=0.0, metrics={}, verified=False, problems=[f"{path}: {error}"], episodes=[]
        )
    faults = log_track_faults(replayed, track, _due(track, selection, None)) if track else ()
    problems = [f"{path}: {fault}" for fault in faults]
    return Result(
        score=replayed.result.score,
        metrics=replayed.result.metrics,
        verified=not problems and not replayed.result.inexact,
        problems=problems,
        rules=replayed.header.rules,
        versions=replayed.header.versions,
        episodes=[replayed.result],
    )


def rescore(run: StrPath, *, reward: RewardLike, progress: Progress | None = None) -> Rescoring:
    """Replay a run's logs under another reward. The run and its score stay as they are.

    Args:
        run: The `output_dir` of a run.
        reward: An expression, or its text, which may name the rewards of the run's world.
        progress: Called with the number of episodes done, and their total.

    Raises:
        InputError: The run or the text is broken, or the reward fails in some episode.
    """
    folder = RunFolder.find(run)
    result = folder.read_result()
    assert result.rules
    function = bind(reward, result.rules.world).function
    replays = (_replay_under(folder, episode.log, function) for episode in result.episodes)
    return summarise(repr(function), list(reporting(replays, len(result.episodes), progress)))


def _replay_under(folder: RunFolder, log: str, reward: Reward) -> Replayed:
    try:
        return replay(folder.path, log, reward)
    except LogError as error:
        raise InputError(f"{folder.path / log}: {error}") from None
    except (ArithmeticError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{folder.path / log}: {type(error).__name__}: {error}") from error
