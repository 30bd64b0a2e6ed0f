"""First steps: seeing what works here, seeing the tracks, and writing a submission."""

from pathlib import Path

from tiltyard.core.files import StrPath
from tiltyard.core.track import builtin_tracks, load_track
from tiltyard.judge.entrants.starter import write_submission
from tiltyard.results.diagnosis import Diagnosis, diagnose


def doctor(*, singularity_image: StrPath | None = None) -> Diagnosis:
    """Return the versions in use, and which worlds and sandboxes work. Apptainer needs an image."""
    return diagnose(singularity_image)


def tracks() -> dict[str, str]:
    """Return the description of each built-in track, by name."""
    return {name: load_track(path).description for name, path in builtin_tracks().items()}


def init(folder: StrPath, *, track: StrPath) -> list[Path]:
    """Write a submission that runs on a track, and return its files. Nothing is replaced."""
    return write_submission(Path(folder).expanduser(), load_track(track))
