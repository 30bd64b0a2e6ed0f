"""The `output` folder of a run."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import StrPath, blaming
from tiltyard.judge.film import Film
from tiltyard.judge.referee import Clocked
from tiltyard.judge.schedule import EncodedTask
from tiltyard.results import reports
from tiltyard.results.pairings import TOURNAMENT_FILE
from tiltyard.results.records import FORMAT, Plan, PublicResult, Result, reward_summary, to_json
from tiltyard.results.store import PLAN_FILE, Store, locked

RESULT_FILE, REWARD_FILE, TIMING_FILE = "result.json", "reward.json", "timing.json"
REPORT_FILE, PUBLIC_RESULT_FILE, PUBLIC_REPORT_FILE = "report.html", "public.json", "public.html"
ENTRANTS_FILE = "entrants.csv"
_SHOWN_CHARACTERS = 8000


class Timing(msgspec.Struct, frozen=True):
    """What a clock measured. It stands apart so that a result is the same on every run.

    Attributes:
        run_seconds: Of the last command, if the run was resumed.
        episodes: By the path of each one's log.
    """

    run_seconds: float
    episodes: dict[str, Clocked]


class _Versioned(msgspec.Struct):
    format: int


class RunFolder(Store):
    """Reads and writes the files of one run."""

    summaries = (
        REWARD_FILE,
        RESULT_FILE,
        REPORT_FILE,
        PUBLIC_RESULT_FILE,
        PUBLIC_REPORT_FILE,
        TIMING_FILE,
    )
    own_names = re.compile(r"episodes/[0-9]{6}-.*\.(tlog|txt)")
    log_name = re.compile(r"episodes/[0-9]{6}-[\w-]*\.tlog", re.ASCII)

    @classmethod
    def find(cls, run: StrPath, *, even_unfinished: bool = False) -> Self:
        """Return the run in a folder, given that, its `output` or its `result.json`."""
        path = Path(run).expanduser()
        if not path.exists():
            raise InputError(f"{path}: no such run")
        for folder in (path / "output", path.parent if path.name == RESULT_FILE else path):
            if (folder / RESULT_FILE).is_file() or (even_unfinished and cls(folder).is_unfinished):
                return cls(folder)
            if cls(folder).is_unfinished:
                raise InputError(f"{path}: the run is unfinished. Give its command again")
            if (folder / TOURNAMENT_FILE).is_file():
                raise InputError(f"{path} is a tournament. Give a run, or the log of one match")
        raise InputError(
            f"{path}: holds no output/{RESULT_FILE}. Give the --output-dir of a finished run"
        )

    @classmethod
    def expand(cls, runs: StrPath | Iterable[StrPath]) -> list[Path]:
        """Return the runs that are named, where a folder of runs stands for them all."""
        found = []
        for run in [runs] if isinstance(runs, str | os.PathLike) else runs:
            path = Path(run).expanduser()
            inner = sorted(each.parents[1] for each in path.glob(f"*/output/{PLAN_FILE}"))
            if inner and (path / "output" / PLAN_FILE).exists():
                raise InputError(
                    f"{path} is a run, and holds more. Give {path}/output or {inner[0]}"
                )
            found += inner or [path] * (path.name != ENTRANTS_FILE)
        if not found:
            raise InputError("give at least one run")
        return found

    def withdraw_reward(self) -> None:
        """Remove `reward.json`, so that no script can take it for that of a run that fails."""
        if (self.path / REWARD_FILE).exists() and (self.path / PLAN_FILE).exists():
            with locked(self.path):
                (self.path / REWARD_FILE).unlink(missing_ok=True)

    def begin(self, plan: Plan, tasks: Iterable[EncodedTask], *, resume: bool) -> None:
        if resume:
            with suppress(InputError):
                self.note_times(self.read(TIMING_FILE, Timing).episodes)
        super().begin(plan, tasks, resume=resume)

    def finish(self, result: Result, timing: Timing, films: Mapping[str, Film]) -> None:
        """Write the summaries. Only a whole run gets those that a script might publish."""
        assert result.rules
        self.write(REPORT_FILE, reports.run_page(result, films, timing.episodes, self._printed))
        self.write(TIMING_FILE, to_json(timing))
        self.write(RESULT_FILE, result.to_json())
        if result.problems:
            return
        if result.rules.hidden:
            public = PublicResult.of(result)
            self.write(PUBLIC_REPORT_FILE, reports.public_page(public))
            self.write(PUBLIC_RESULT_FILE, public.to_json())
        self.write(REWARD_FILE, to_json(reward_summary(result.episodes)))
        self.end()

    def _printed(self, log: str) -> str:
        path = (self.path / log).with_suffix(".txt")
        text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        return text[:_SHOWN_CHARACTERS] + f"\n[{path.name} has more]" * (
            len(text) > _SHOWN_CHARACTERS
        )

    def read_current_result(self) -> Result:
        """Read the result of a whole run that no later command has set out to replace."""
        if self.is_unfinished:
            raise InputError("the run is unfinished. Give its command again")
        result = self.read_result()
        if not (self.path / REWARD_FILE).exists():
            raise InputError(f"it has no {REWARD_FILE}: the run that was to replace it has failed")
        return result

    def read_result(self) -> Result:
        """Read `result.json`, or raise `InputError`."""
        if (found := self.read(RESULT_FILE, _Versioned).format) != FORMAT:
            raise InputError(
                f"{self.path / RESULT_FILE} has format {found}, not {FORMAT}. Upgrade Tiltyard"
            )
        result = self.read(RESULT_FILE, Result)
        with blaming(self.path / RESULT_FILE):
            whole = (
                result.episodes,
                result.rules,
                result.tasks,
                result.submission,
                result.versions,
            )
            if not all(whole) or result.seed is None:
                raise InputError("not the result of a whole run")
            for episode in result.episodes:
                if not self.log_name.fullmatch(episode.log):
                    raise InputError(f"{show(episode.log)} is not the name of a log in this run")
                if not 0 <= episode.weight < 1e100 or abs(episode.score) > 1e100:
                    raise InputError(f"{episode.log} has a weight or score out of range")
            assert result.rules
            if not result.rules.names_code:
                result.rules.make_world()
        return result
