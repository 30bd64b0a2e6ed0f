"""The `output` folder of a run."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MEGABYTE, StrPath, blaming, read_text
from tiltyard.judge.log import MAX_INLINE_TASK_BYTES, TASKS_FOLDER
from tiltyard.judge.schedule import EncodedTask, task_hash
from tiltyard.results.records import FORMAT, Result, RewardSummary, reward_summary, to_json

T = TypeVar("T")

RESULT_FILE, REWARD_FILE, TIMING_FILE = "result.json", "reward.json", "timing.json"
MAX_RESULT_BYTES = 2048 * MEGABYTE

_LOG_NAME = re.compile(r"episodes/[0-9]{6}-[\w-]*\.tlog", re.ASCII)
_OWN_FILE = re.compile(rf"episodes/[0-9]{{6}}-.*\.(tlog|txt)|{TASKS_FOLDER}/[0-9a-f]{{64}}")


class Timing(msgspec.Struct, frozen=True):
    """What a clock measured. It stands apart so that a result is the same on every run."""

    run_seconds: float
    thinking_seconds: list[float]


class _Versioned(msgspec.Struct):
    format: int


class RunFolder:
    """Reads and writes the files of one run."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def find(cls, run: StrPath) -> Self:
        """Return the run in a folder, given that, its `output` or its `result.json`."""
        path = Path(run).expanduser()
        if not path.exists():
            raise InputError(f"{path}: no such run")
        for folder in (path / "output", path.parent if path.name == RESULT_FILE else path):
            if (folder / RESULT_FILE).is_file():
                return cls(folder)
        raise InputError(
            f"{path}: holds no output/{RESULT_FILE}. Give the --output-dir of a finished run"
        )

    def refuse_occupied(self) -> None:
        """Raise `InputError` if another run has written here."""
        if next(self._own_files(), None):
            raise InputError(
                f"{self.path} holds an earlier run. Pass --overwrite, or another --output-dir"
            )

    def begin(self, tasks: Iterable[EncodedTask]) -> None:
        """Remove what an earlier run wrote and nothing else, and store the large tasks."""
        try:
            (self.path / "episodes").mkdir(parents=True, exist_ok=True)
            for path in list(self._own_files()):
                path.unlink()
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path}: {error.strerror}. Choose another --output-dir"
            ) from None
        for task in tasks:
            if len(task.data) > MAX_INLINE_TASK_BYTES:
                (self.path / TASKS_FOLDER).mkdir(exist_ok=True)
                (self.path / TASKS_FOLDER / task_hash(task.data)).write_bytes(task.data)

    def finish(self, result: Result, timing: Timing) -> None:
        """Write the summaries. Each appears whole, and `result.json` last."""
        summary = reward_summary(result.episodes)
        for name, record in ((TIMING_FILE, timing), (REWARD_FILE, summary), (RESULT_FILE, result)):
            partial = self.path / f".{name}.partial"
            partial.write_bytes(to_json(record))
            partial.replace(self.path / name)

    def read_result(self) -> Result:
        """Read `result.json`, or raise `InputError`."""
        if (found := self._read(RESULT_FILE, _Versioned).format) != FORMAT:
            raise InputError(
                f"{self.path / RESULT_FILE} has format {found}, not {FORMAT}. Upgrade Tiltyard"
            )
        result = self._read(RESULT_FILE, Result)
        with blaming(self.path / RESULT_FILE):
            if not (result.episodes and result.rules and result.tasks and result.seed is not None):
                raise InputError("not the result of a whole run")
            for episode in result.episodes:
                if not _LOG_NAME.fullmatch(episode.log):
                    raise InputError(f"{show(episode.log)} is not the name of a log in this run")
            result.rules.make_world()
        return result

    def read_reward_summary(self) -> RewardSummary:
        """Read `reward.json`, or raise `InputError`."""
        return self._read(REWARD_FILE, RewardSummary)

    def log_names(self) -> set[str]:
        """Return the logs that are present."""
        return set(filter(_LOG_NAME.fullmatch, map(self._relative, self.path.glob("episodes/*"))))

    def _read(self, name: str, shape: type[T]) -> T:
        with blaming(self.path / name):
            if not (self.path / name).is_file():
                raise InputError("the file is missing")
            try:
                return msgspec.json.decode(
                    read_text(self.path / name, MAX_RESULT_BYTES), type=shape
                )
            except msgspec.MsgspecError as error:
                raise InputError(f"not as Tiltyard wrote it: {error}") from None

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    def _own_files(self) -> Iterator[Path]:
        summaries = (self.path / name for name in (RESULT_FILE, REWARD_FILE, TIMING_FILE))
        yield from filter(Path.is_file, summaries)
        yield from (
            path for path in self.path.glob("*/*") if _OWN_FILE.fullmatch(self._relative(path))
        )
