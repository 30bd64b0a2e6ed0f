"""A folder of logs and records. It knows which jobs are done, and audits itself by replay."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import msgspec

from tiltyard.core.errors import InputError, JudgeError, TiltyardError, WorldError
from tiltyard.core.files import MEGABYTE, StrPath, blaming, read_text
from tiltyard.core.schedule import Schedule, safe_name, task_hash
from tiltyard.core.writing import OccupiedError, locked, write_whole
from tiltyard.judge.episode.job import EpisodeJob, Played
from tiltyard.judge.episode.log import MAX_INLINE_TASK_BYTES, TASKS_FOLDER, LogError, read_log
from tiltyard.judge.episode.replay import Replayed
from tiltyard.judge.policy.usage import Usage
from tiltyard.judge.workers.jobs import Job, play, score
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.audit import TOLERANCE, Tally, differences, table_differences
from tiltyard.results.records import FORMAT, Plan, Timing, to_json

T = TypeVar("T")
Tick = Callable[[], None]
"""Called after each episode."""

PLAN_FILE, ERROR_FILE, TIMING_FILE = "plan.json", "error.json", "timing.json"
RESULT_FILE, REWARD_FILE, REPORT_FILE = "result.json", "reward.json", "report.html"
PUBLIC_FILE, PUBLIC_PAGE_FILE, TOURNAMENT_FILE = "public.json", "public.html", "tournament.json"
_JOURNAL_FILE = ".unfinished"
_SUMMARIES = [REWARD_FILE, RESULT_FILE, REPORT_FILE, PUBLIC_FILE, PUBLIC_PAGE_FILE, TIMING_FILE]
_SUMMARIES += [TOURNAMENT_FILE, "tournament.html", "tournament.csv"]

_LOG_STEM = r"(?:episodes/|matches/([0-9a-f]{12})-([0-9a-f]{12})-)([0-9]{6})-[\w-]*"
LOG_NAME = re.compile(rf"{_LOG_STEM}\.tlog", re.ASCII)
"""Its groups are the two parts of a match's `Lineup.stem`, and the episode's number."""
_OWN_NAME = re.compile(
    rf"{_LOG_STEM}\.(tlog|(.*\.)?txt)|matches/(bouts|tasks)\.json|{TASKS_FOLDER}/[0-9a-f]{{64}}"
)

# A record may have this much, and for each log as much as two long tracebacks.
MAX_RECORD_BYTES, _RECORD_BYTES_PER_LOG = 64 * MEGABYTE, 20_000
# So many faults in a row mean that the machine is broken, and not an episode.
MAX_FAULTS_IN_A_ROW = 10


class _Versioned(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)] = 1


class Store:
    """The `output` folder of a run or a tournament. One command at a time writes to it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, output_dir: StrPath) -> Self:
        """Return the store to which a command with that `--output-dir` writes."""
        return cls(Path(output_dir).expanduser() / "output")

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """Return the store in a folder, given that, its `output` or a record in it."""
        is_record = path.name in (RESULT_FILE, TOURNAMENT_FILE)
        stores = map(cls, (path / "output", path.parent if is_record else path))
        return next((each for each in stores if each.has(ERROR_FILE) or each.is_used), None)

    def has(self, name: str) -> bool:
        """Return whether a file is there."""
        return (self.path / name).is_file()

    @property
    def is_used(self) -> bool:
        """Whether anything has been played here."""
        records = (PLAN_FILE, RESULT_FILE, TOURNAMENT_FILE, _JOURNAL_FILE)
        logs = (self.path.glob(f"{folder}/*.tlog") for folder in ("episodes", "matches"))
        return any(map(self.has, records)) or any(map(any, logs))

    @property
    def is_unfinished(self) -> bool:
        """Whether a command began here, and did not end."""
        return self.has(_JOURNAL_FILE)

    def log_names(self) -> set[str]:
        """Return the logs that are present."""
        names = (f"{path.parent.name}/{path.name}" for path in self.path.glob("*/*.tlog"))
        return set(filter(LOG_NAME.fullmatch, names))

    def read(self, name: str, shape: type[T]) -> T:
        """Read a JSON file, or raise `InputError`."""
        text = self._read_text(name)
        with blaming(self.path / name):
            try:
                is_object = text.lstrip().startswith("{")
                if (
                    is_object
                    and (found := msgspec.json.decode(text, type=_Versioned).format) > FORMAT
                ):
                    raise InputError(f"it has the newer format {found}. Upgrade Tiltyard")
                return msgspec.json.decode(text, type=shape)
            except msgspec.MsgspecError as error:
                raise InputError(f"not as Tiltyard wrote it: {error}") from None

    def write(self, name: str, data: bytes) -> None:
        """Write a file, given its path within the folder."""
        try:
            write_whole(self.path / name, data)
        except FileNotFoundError:
            (self.path / name).parent.mkdir()
            write_whole(self.path / name, data)

    def stored_plan(self) -> Plan | None:
        """Return the plan of the logs in this folder, if it can be read."""
        with suppress(InputError):
            return self.read(PLAN_FILE, Plan)
        return None

    def withdraw_reward(self) -> None:
        """Remove `reward.json`, so that no script can take it for that of a run that fails."""
        if self.has(REWARD_FILE) and self.has(PLAN_FILE):
            with locked(self.path):
                (self.path / REWARD_FILE).unlink(missing_ok=True)

    def can_resume(self, plan: Plan, *, overwrite: bool) -> bool:
        """Return whether the logs here are this plan's. Others need `overwrite`, or raise."""
        if not self.has(PLAN_FILE) and not self.is_unfinished:
            for name in filter(self.has, _SUMMARIES):
                raise OccupiedError(
                    f"{self.path / name} was not written by Tiltyard. Choose another --output-dir"
                )
        stored = self.stored_plan()
        new, old = (msgspec.json.decode(to_json(each or {})) for each in (plan, stored))
        different = [key for key in new if new[key] != old.get(key)] if stored else []
        # Nothing tells whether a caller's object is the same as before.
        if stored and not different and not (plan.submission and plan.submission.kind == "object"):
            return True
        if not overwrite and next(self._own_files(), None):
            raise OccupiedError(
                f"{self.path} holds an earlier run"
                + f", which differs in: {', '.join(different)}" * bool(different)
                + ". Pass --overwrite, or another --output-dir"
            )
        return False

    def begin(self, plan: Plan, schedule: Schedule, *, resume: bool) -> None:
        """Remove the summaries and, unless resuming, all else that Tiltyard wrote here."""
        if resume:
            with suppress(InputError):
                self._note_times(self.read(TIMING_FILE, Timing).episodes)
        # The plan goes first and comes back last, so that it never vouches for old logs.
        stale = [] if resume else list(self._own_files())
        for path in (*stale, *(self.path / name for name in (*_SUMMARIES, ERROR_FILE))):
            path.unlink(missing_ok=True)
        (self.path / _JOURNAL_FILE).touch()
        for task in schedule.tasks:
            if task.data and len(task.data) > MAX_INLINE_TASK_BYTES:
                self.write(f"{TASKS_FOLDER}/{task_hash(task.data)}", task.data)
        self.write(PLAN_FILE, to_json(plan))

    def count_finished(
        self, tally: Tally, jobs: Iterable[EpisodeJob], batch: Batch, tick: Tick
    ) -> None:
        """Count the jobs whose logs are here, belong to them, and replay exactly."""
        present = self.log_names()
        stored = (job for job in (jobs if present else ()) if job.log in present)
        for job, found in self._replay(stored, batch):
            if isinstance(found, TiltyardError) or found.is_from_elsewhere:
                continue
            if not tally.fault(job, found, tally.plan.choices):
                tally.add(job, found)
                tick()

    def play(self, tally: Tally, jobs: Iterable[EpisodeJob], batch: Batch, tick: Tick) -> None:
        """Play the jobs that are not counted yet, and keep their logs."""
        in_a_row = 0
        for job, answer in batch.run(
            (job, play(job)) for job in jobs if job.log not in tally.episodes
        ):
            if isinstance(answer, InputError):
                raise answer
            if isinstance(answer, TiltyardError):
                tally.faults[job.log] = str(answer)
                if (in_a_row := in_a_row + 1) >= MAX_FAULTS_IN_A_ROW:
                    raise JudgeError(f"{in_a_row} episodes in a row failed in the judge: {answer}")
            elif answer[1]:
                self._save(job, answer[0])
                tally.add(job, answer[1])
                in_a_row = 0
            tick()

    def audit(self, plan: Plan, jobs: Iterable[EpisodeJob], batch: Batch, tick: Tick) -> Tally:
        """Replay the log of each job, and count those that are the job's."""
        tally, track = Tally(plan), batch.context.track
        offered = track.choices if track and plan.choices is None else plan.choices
        for job, found in self._replay(jobs, batch):
            if isinstance(found, LogError | WorldError):
                tally.faults[job.log] = str(found)
            elif isinstance(found, InputError):
                raise found
            elif isinstance(found, TiltyardError):
                raise JudgeError(f"{self.path / job.log} could not be replayed: {found}")
            elif fault := tally.fault(job, found, offered):
                tally.faults[job.log] = fault
            else:
                tally.add(job, found)
            tick()
        return tally

    def summary_faults(self, summaries: Mapping[str, Any]) -> Iterator[str]:
        """Find where the files that are present are not the given records, or the given CSV."""
        for name, due in summaries.items():
            try:
                if self.has(name) and isinstance(due, bytes):
                    faults = list(table_differences(self._read_text(name), due))
                else:
                    stored = self.read(name, type(due)) if self.has(name) else due
                    faults = list(differences("", stored, due, TOLERANCE))
                yield from (f"{name}: {fault}" for fault in faults)
            except InputError as error:
                yield str(error)

    def times(self) -> dict[str, Usage]:
        """Return the measured times of the logs. A line that was cut short is left out."""
        times: dict[str, Usage] = {}
        for line in (self.path / _JOURNAL_FILE).read_bytes().splitlines():
            with suppress(msgspec.MsgspecError):
                times |= msgspec.json.decode(line, type=dict[str, Usage])
        return dict(sorted(times.items()))

    def end(self, summaries: Mapping[str, Any]) -> None:
        """Write records or bytes in their order, and mark the command as finished."""
        for name, content in summaries.items():
            self.write(name, content if isinstance(content, bytes) else to_json(content))
        (self.path / _JOURNAL_FILE).unlink(missing_ok=True)

    def _replay(
        self, jobs: Iterable[EpisodeJob], batch: Batch
    ) -> Iterator[tuple[EpisodeJob, Replayed | TiltyardError]]:
        unreadable = []

        def replays() -> Iterator[tuple[EpisodeJob, Job[Replayed]]]:
            for job in jobs:
                try:
                    yield job, score(read_log(self.path, job.log))
                except LogError as error:
                    unreadable.append((job, LogError(str(error))))

        yield from batch.run(replays())
        yield from unreadable

    def _save(self, job: EpisodeJob, played: Played) -> None:
        """Keep an episode. Its log comes last, and marks it as finished."""
        for seat, text in played.printed.items():
            suffix = ".txt" if seat == job.key.seat else f".{safe_name(seat)}.txt"
            if text:
                self.write(job.log.removesuffix(".tlog") + suffix, text)
        self._note_times({job.log: played.usage})
        self.write(job.log, played.log)

    def _note_times(self, times: dict[str, Usage]) -> None:
        with (self.path / _JOURNAL_FILE).open("ab") as journal:
            journal.write(b"\n" + msgspec.json.encode(times))

    def _read_text(self, name: str) -> str:
        with blaming(self.path / name):
            if not self.has(name):
                raise InputError("the file is missing")
            limit = MAX_RECORD_BYTES
            if (self.path / name).stat().st_size > limit:
                limit += _RECORD_BYTES_PER_LOG * len(self.log_names())
            return read_text(self.path / name, limit)

    def _own_files(self) -> Iterator[Path]:
        yield from (
            self.path / name for name in (PLAN_FILE, _JOURNAL_FILE, *_SUMMARIES) if self.has(name)
        )
        for path in self.path.glob("*/*"):
            if _OWN_NAME.fullmatch(f"{path.parent.name}/{path.name}"):
                yield path
