"""A folder of logs that one command at a time writes to, and that survives being interrupted."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar, Self, TypeVar

import filelock
import msgspec

from tiltyard.core.errors import InputError
from tiltyard.core.files import MEGABYTE, StrPath, blaming, read_text
from tiltyard.judge.log import MAX_INLINE_TASK_BYTES, TASKS_FOLDER
from tiltyard.judge.referee import Clocked, Played
from tiltyard.judge.schedule import EncodedTask, safe_name, task_hash
from tiltyard.results.records import Plan, to_json

T = TypeVar("T")

MAX_JSON_BYTES = 2048 * MEGABYTE
PLAN_FILE = "plan.json"
_JOURNAL_FILE, _LOCK_FILE = ".unfinished", ".lock"


class OccupiedError(InputError):
    """A folder holds another run, or is in use."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a file to write, which then takes the path's place. So that never exists in part."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that it never exists in part."""
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other commands out. The system frees a killed process's lock."""
    lock = filelock.FileLock(folder / _LOCK_FILE, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise OccupiedError(
            f"another run is writing to {folder}. Wait for it, or choose another --output-dir"
        ) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Choose another --output-dir"
        ) from None
    try:
        yield
    finally:
        lock.release()


class Store:
    """The logs of a run or a tournament, with the plan under which they were played.

    Attributes:
        summaries: The files that are written when all logs are there.
        own_names: Matches the paths of the other files that Tiltyard writes here.
        log_name: Matches those of its logs.
    """

    summaries: ClassVar[tuple[str, ...]]
    own_names: ClassVar[re.Pattern[str]]
    log_name: ClassVar[re.Pattern[str]]

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, output_dir: StrPath) -> Self:
        """Return the folder to which a command with that `--output-dir` writes."""
        return cls(Path(output_dir).expanduser() / "output")

    def log_names(self) -> set[str]:
        """Return the logs that are present."""
        names = (f"{path.parent.name}/{path.name}" for path in self.path.glob("*/*.tlog"))
        return set(filter(self.log_name.fullmatch, names))

    @property
    def is_unfinished(self) -> bool:
        """Whether a command began here, and did not end."""
        return (self.path / _JOURNAL_FILE).exists()

    def stored_plan(self) -> Plan | None:
        """Return the plan of the logs that lie here, if it can be read."""
        try:
            return self.read(PLAN_FILE, Plan)
        except InputError:
            return None

    def can_resume(self, plan: Plan, *, overwrite: bool) -> bool:
        """Return whether the logs here are this plan's. Others need `overwrite`, or raise."""
        if not (self.path / PLAN_FILE).exists() and not self.is_unfinished:
            for path in filter(Path.exists, (self.path / name for name in self.summaries)):
                raise OccupiedError(f"{path} is not Tiltyard's. Choose another --output-dir")
        stored, submission = self.stored_plan(), plan.submission
        new, old = (msgspec.json.decode(to_json(each or {})) for each in (plan, stored))
        different = [key for key in new if new[key] != old.get(key)] if stored else []
        # Nothing tells whether a caller's object is the same as before.
        if stored and not different and not (submission and submission.kind == "object"):
            return True
        if not overwrite and next(self._own_files(), None):
            raise OccupiedError(
                f"{self.path} holds an earlier run"
                + f", which differs in: {', '.join(different)}" * bool(different)
                + ". Pass --overwrite, or another --output-dir"
            )
        return False

    def begin(self, plan: Plan, tasks: Iterable[EncodedTask], *, resume: bool) -> None:
        """Remove the summaries and, unless resuming, all else that Tiltyard wrote here."""
        for name in self.summaries:
            (self.path / name).unlink(missing_ok=True)
        if not resume:
            # The plan goes first and comes back last, so that it never vouches for old logs.
            for path in list(self._own_files()):
                path.unlink()
        (self.path / _JOURNAL_FILE).touch()
        for task in tasks:
            if len(task.data) > MAX_INLINE_TASK_BYTES:
                self.write(f"{TASKS_FOLDER}/{task_hash(task.data)}", task.data)
        self.write(PLAN_FILE, to_json(plan))

    def save(self, name: str, played: Played) -> None:
        """Keep an episode. Its log comes last, and marks it as finished."""
        for seat, text in played.printed.items():
            suffix = ".txt" if seat == played.replayed.result.seat else f".{safe_name(seat)}.txt"
            if text:
                self.write(name.removesuffix(".tlog") + suffix, text)
        self.note_times({name: played.clocked})
        self.write(name, played.log)

    def note_times(self, times: dict[str, Clocked]) -> None:
        """Keep the measured times of some logs, by their names."""
        with (self.path / _JOURNAL_FILE).open("ab") as journal:
            journal.write(b"\n" + msgspec.json.encode(times))

    def times(self) -> dict[str, Clocked]:
        """Return the times that have been noted. A line that was cut short is left out."""
        times: dict[str, Clocked] = {}
        for line in (self.path / _JOURNAL_FILE).read_bytes().splitlines():
            with suppress(msgspec.MsgspecError):
                times |= msgspec.json.decode(line, type=dict[str, Clocked])
        return dict(sorted(times.items()))

    def end(self) -> None:
        """Mark the command as finished."""
        (self.path / _JOURNAL_FILE).unlink()

    def write(self, name: str, data: bytes) -> None:
        """Write a file, given its path within the folder."""
        (self.path / name).parent.mkdir(exist_ok=True)
        write_whole(self.path / name, data)

    def read(self, name: str, shape: type[T]) -> T:
        """Read a JSON file, or raise `InputError`."""
        with blaming(self.path / name):
            if not (self.path / name).is_file():
                raise InputError("the file is missing")
            try:
                return msgspec.json.decode(read_text(self.path / name, MAX_JSON_BYTES), type=shape)
            except msgspec.MsgspecError as error:
                raise InputError(f"not as Tiltyard wrote it: {error}") from None

    def _own_files(self) -> Iterator[Path]:
        named = (self.path / name for name in (PLAN_FILE, _JOURNAL_FILE, *self.summaries))
        yield from filter(Path.is_file, named)
        for path in self.path.glob("*/*"):
            name = f"{path.parent.name}/{path.name}"
            if self.own_names.fullmatch(name) or re.fullmatch(
                f"{TASKS_FOLDER}/[0-9a-f]{{64}}", name
            ):
                yield path
