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


def problem_files(folder: Path, *, recursive: bool = True) -> list[str]:
    """Return the sorted, relative names of a folder's problems. There is at least one."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    with FileTree(folder) as tree:
        names = [name for name in tree if format_of(Path(name)) in FORMATS]
    if not (names := [name for name in names if recursive or "/" not in name]):
        raise InputError(f"{folder}: holds no problem files, such as .lp, .mps or .mps.gz")
    return names


@dataclass(frozen=True, eq=False)
class FileGenerator(Generator):
    """Draws uniformly among the problem files that a folder has when the generator is made.

    Attributes:
        sampling_mode: A file that is drawn is put back (`replace`), is not (`remove`), or is once
            all have been drawn (`remove_and_repeat`).
    """

    class SamplingMode(Enum):
        """What becomes of a file that is drawn."""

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
        """Put all files back, and start the sequence that belongs to a seed."""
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
