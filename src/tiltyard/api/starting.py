"""First steps: seeing what works here, seeing the tracks, and writing a submission."""

from pathlib import Path

from tiltyard.core.errors import require_count
from tiltyard.core.files import StrPath
from tiltyard.core.track import builtin_tracks, load_track
from tiltyard.judge.entrants.starter import write_submission
from tiltyard.results.diagnosis import Diagnosis, diagnose


def doctor(
    *, singularity_image: StrPath | None = None, workers: int = 1, track: StrPath | None = None
) -> Diagnosis:
    """Check which worlds and sandboxes work on this machine.

    Args:
        singularity_image: An image with which to test Apptainer. Without one, it is not tested.
        workers: The result has a warning if the machine has too few cores for this many workers.
        track: A track whose `cpus` limit gives the number of cores for each worker.

    Returns:
        The versions in use, and what is wrong with each world or sandbox that does not work.

    Raises:
        InputError: The track is invalid, or `workers` is less than 1.
    """
    cpus = 1 if track is None else load_track(track).limits.cpus
    return diagnose(singularity_image, require_count("workers", workers), cpus)


def tracks() -> dict[str, str]:
    """Return the description of each built-in track, by name."""
    return {name: load_track(each).description for name, each in builtin_tracks().items()}


def init(folder: StrPath, *, track: StrPath) -> list[Path]:
    """Create a starter submission that runs on a track.

    Args:
        folder: The folder to write to. It is created if it does not exist.
        track: The name of a built-in track, or the path of a track file.

    Returns:
        The paths of the new files.

    Raises:
        InputError: The track is invalid, or one of the files already exists.
    """
    return write_submission(Path(folder).expanduser(), load_track(track))
