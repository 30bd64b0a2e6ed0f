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
    """Return the versions in use, and which worlds and sandboxes work. Apptainer needs an image.

    It warns if this machine has too few cores for so many workers, on a track if one is given.
    """
    cpus = 1 if track is None else load_track(track).limits.cpus
    return diagnose(singularity_image, require_count("workers", workers), cpus)


def tracks() -> dict[str, str]:
    """Return the description of each built-in track, by name."""
    return {name: load_track(each).description for name, each in builtin_tracks().items()}


def init(folder: StrPath, *, track: StrPath) -> list[Path]:
    """Write a submission that runs on a track, and return its files. Nothing is replaced."""
    return write_submission(Path(folder).expanduser(), load_track(track))
