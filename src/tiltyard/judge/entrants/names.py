"""Names entrants after their files, so that each can have a folder of its own."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tiltyard.core.archives import archive_stem
from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath, legible

# What Tiltyard writes beside the entrants' folders.
RESERVED_NAMES = {"output", "entrants.csv", "entrants.json"}
RESERVED_NAMES |= {"leaderboard.csv", "leaderboard.html", "leaderboard.json"}


def distinct_names(paths: Iterable[StrPath]) -> dict[str, Path]:
    """Name each file or folder after itself and, where that is not enough, after its parents."""
    given = [Path(path).expanduser() for path in paths]
    for path, count in Counter(path.resolve() for path in given).items():
        if count > 1:
            raise InputError(f"{path} is given twice. List it once")
    depths = dict.fromkeys(given, 0)
    while True:
        names = {path: _name(path, depth) for path, depth in depths.items()}
        # Some file systems ignore letter case.
        counts = Counter(name.casefold() for name in names.values())
        clashing = [path for path in given if counts[names[path].casefold()] > 1]
        if not clashing:
            return {name: path for path, name in names.items()}
        if all(depths[path] > len(path.resolve().parts) for path in clashing):
            numbered = enumerate(sorted(clashing, key=Path.resolve), 1)
            names |= {path: f"{_name(path, 0)}~{number}" for number, path in numbered}
            return {name: path for path, name in names.items()}
        depths |= {path: depths[path] + 1 for path in clashing}


def _name(path: Path, depth: int) -> str:
    """Return the name without `.zip`, then with it, and then after more and more parents."""
    real = path.resolve()
    own = real.name if real.is_dir() else archive_stem(real)
    name = "-".join(real.parts[1:][-depth:]) if depth else own
    name = legible(name).strip(". ") or "entrant"
    return f"{name}-entrant" if name.casefold() in RESERVED_NAMES else name
