"""Other uses of a replay: totals under another reward, and datasets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.track import Track, load_track
from tiltyard.core.writing import writing
from tiltyard.judge.episode.log import LogError, LogFile, read_log
from tiltyard.results import datasets
from tiltyard.results.records import Result
from tiltyard.results.rescoring import RescoredEpisode, Rescoring, rescore_log, summarise
from tiltyard.results.runs import find_run, read_result
from tiltyard.results.store import Store
from tiltyard.results.tables import episodes_csv
from tiltyard.reward import RewardLike, bind

T = TypeVar("T")


def rescore(
    run: StrPath,
    *,
    reward: RewardLike,
    track: StrPath | None = None,
    progress: Progress | None = None,
) -> Rescoring:
    """Compute what a run's episodes would earn under another reward, by replaying their logs.

    The run and its score are not changed.

    Args:
        run: The output folder of a run.
        reward: A reward function, or a reward expression as a string. The string may name the
            rewards of the run's world.
        track: The run's track file. It is needed only if the track names a Gymnasium or PettingZoo
            environment.
        progress: Called with the number of finished episodes and their total.

    Returns:
        Each episode's total reward and its terms, and their means.

    Raises:
        InputError: The run or the expression is invalid, or the reward fails in an episode.
    """
    store = find_run(Path(run).expanduser())
    result, loaded = read_result(store), load_if_given(track)
    function = bind(reward, result.rules.world).function

    def totals(log: LogFile) -> RescoredEpisode:
        try:
            return rescore_log(log, loaded, function)
        except InputError:
            raise
        except (ArithmeticError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"{store.path / log.name}: {type(error).__name__}: {error}") from error

    return summarise(repr(function), list(_each_log(store, result, totals, progress)))


def export(
    run: StrPath,
    *,
    minari: str | None = None,
    npz: StrPath | None = None,
    csv: StrPath | None = None,
    track: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write a run's episodes as a dataset or a table.

    Give at least one of `minari`, `npz` and `csv`. Observations are rebuilt by replay.

    Args:
        run: The output folder of a run.
        minari: The id of a new dataset in Minari's local folder.
        npz: A file for the same data as NumPy arrays.
        csv: A file for a table with one row for each episode.
        track: The run's track file. It is needed only if the track names a Gymnasium or PettingZoo
            environment.
        overwrite: Replace a file or dataset that already exists.
        progress: Called with the number of finished episodes and their total, for each dataset.

    Returns:
        The paths that were written.

    Raises:
        InputError: The run cannot be read, no output is given, or an output already exists.
    """
    if minari is npz is csv is None:
        raise InputError("give --minari ID, --npz FILE or --csv FILE")
    store = find_run(Path(run).expanduser())
    result, loaded = read_result(store), load_if_given(track)
    rebuild = partial(datasets.rebuild, track=loaded)
    trajectories = partial(_each_log, store, result, rebuild, progress)
    written = []
    if csv is not None:
        written.append(Path(csv).expanduser())
        with writing(written[-1], overwrite=overwrite) as path:
            path.write_bytes(episodes_csv(result))
    if npz is not None:
        written.append(Path(npz).expanduser())
        with writing(written[-1], overwrite=overwrite) as path:
            datasets.write_npz(path, trajectories())
    if minari is not None:
        written.append(
            datasets.write_minari(minari, trajectories(), result, loaded, overwrite=overwrite)
        )
    return written


def load_if_given(track: StrPath | None) -> Track | None:
    """Load a track, if one is named."""
    return None if track is None else load_track(track)


def _each_log(
    store: Store, result: Result, use: Callable[[LogFile], T], progress: Progress | None
) -> Iterator[T]:
    meter = Meter(progress, len(result.episodes))
    for episode in result.episodes:
        with naming(store.path / episode.log):
            found = use(read_log(store.path, episode.log))
        meter()
        yield found


@contextmanager
def naming(log: Path) -> Iterator[None]:
    """Report a damaged log as bad input, with its name."""
    try:
        yield
    except LogError as error:
        raise InputError(f"{log}: {error}") from None
