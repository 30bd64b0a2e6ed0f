"""Problems from a folder."""

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from tiltyard.core.archives import FileTree
from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.worlds.milp.instance.base import Generator, member
from tiltyard.worlds.milp.randomness import RandomGenerator
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.scip.files import FORMATS, format_of

_OTHER_PACKINGS = ("7z", "lz", "lz4", "lzma", "rar", "z", "zip", "zst")


def problem_files(folder: Path, *, recursive: bool = True) -> list[str]:
    """Return the sorted, relative names of a folder's problems. There is at least one."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    with FileTree(folder) as tree:
        found = [name for name in tree if recursive or "/" not in name]
    names = [name for name in found if format_of(Path(name)) in FORMATS]
    for name in found:
        inner, _, suffix = name.rpartition(".")
        is_packed = suffix.lower() in _OTHER_PACKINGS and format_of(Path(inner)) in FORMATS
        if is_packed and inner not in names:
            raise InputError(f"{folder / name}: decompress it, or use gzip, bzip2 or xz")
    if not names:
        raise InputError(f"{folder}: holds no problem files, such as .lp, .mps or .mps.gz")
    return names


@dataclass(frozen=True, eq=False)
class FileGenerator(Generator):
    """Draws problem files uniformly from a folder, which is listed once, at construction.

    Attributes:
        directory: The folder.
        recursive: Whether to include its subfolders.
        sampling_mode: `"replace"` samples with replacement. `"remove"` draws each file once and
            then stops. `"remove_and_repeat"` draws each file once and then starts again.
        rng: The random generator, which is copied.
    """

    class SamplingMode(Enum):
        """Whether a file can be drawn again."""

        replace = 0
        remove = 1
        remove_and_repeat = 2

    directory: StrPath = "instances"
    recursive: bool = True
    sampling_mode: SamplingMode | str = "remove_and_repeat"
    rng: RandomGenerator | None = field(default=None, repr=False)
    _files: list[Path] = field(default_factory=list, init=False, repr=False)
    _remaining: list[Path] = field(default_factory=list, init=False, repr=False)

    def _check(self) -> None:
        vars(self)["sampling_mode"] = member(self.SamplingMode, "sampling_mode", self.sampling_mode)
        folder = Path(self.directory).expanduser().absolute()
        self._files[:] = [folder / name for name in problem_files(folder, recursive=self.recursive)]
        self._remaining[:] = self._files

    def seed(self, seed: int) -> None:
        """Make all files available again, and restart the sequence from a seed."""
        super().seed(seed)
        self._remaining[:] = self._files

    def __next__(self) -> Model:
        remaining = self._remaining
        if not remaining:
            if self.sampling_mode is self.SamplingMode.remove:
                raise StopIteration
            remaining[:] = self._files
        assert self.rng
        path = remaining[drawn := self.rng.below(len(remaining))]
        if self.sampling_mode is not self.SamplingMode.replace:
            remaining[drawn] = remaining[-1]
            remaining.pop()
        return Model.from_file(path)
