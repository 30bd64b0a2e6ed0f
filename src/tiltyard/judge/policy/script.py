"""Runs a submission's own `evaluate_policy.py`, for the log that it leaves."""

import shlex
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from time import perf_counter

from tiltyard.core.errors import InputError
from tiltyard.core.files import MEGABYTE
from tiltyard.core.scratch import ScratchFolder
from tiltyard.judge.policy.failures import PolicyError, limit_error
from tiltyard.judge.policy.stage import Stage
from tiltyard.judge.policy.usage import Usage
from tiltyard.sandbox import Mount, exit_text

SCRIPT_FILE = "evaluate_policy.py"
BUILD_SECONDS = 1800
BUILD_BYTES = 16384 * MEGABYTE

# Packages written for the robot challenge expect these paths.
_INPUT, _WORKSPACE, _SOURCE = "/input", "/ws", "src/pkg"
_BUILD = "if command -v colcon >/dev/null; then exec colcon build; fi"
_OVERLAY = "/ws/install/local_setup.sh"
_QUOTED_CHARACTERS = 4000
# colcon follows the cause with long tracebacks of its own.
_QUOTED_BUILD_BYTES = 16_000


def build_workspace(stage: Stage) -> None:
    """Lay out the workspace that an image expects, and build a ROS package in it once."""
    workspace = stage.folder / "workspace"
    shutil.copytree(stage.package, workspace / _SOURCE)
    if not (stage.package / "package.xml").is_file():
        return
    mounts = [Mount(stage.package, alias=_INPUT), Mount(workspace, BUILD_BYTES, _WORKSPACE)]
    command = ["/bin/sh", "-c", _BUILD]
    process = stage.start(command, talks=False, mounts=mounts, workdir=Path(_WORKSPACE))
    status, printed = process.finish(BUILD_SECONDS, _QUOTED_BUILD_BYTES)
    if status or process.exceeded:
        cause = f"hit its limit of {process.exceeded}" if process.exceeded else "failed"
        raise InputError(f"colcon build {cause}:\n{printed.decode(errors='replace').strip()}")


class ScriptRun:
    """One run of a script.

    Attributes:
        printed: The end of its output.
        usage: The time, memory and space that it used.
    """

    def __init__(self, stage: Stage, cores: Sequence[int]) -> None:
        self._stage, self._cores = stage, cores
        self.printed, self.usage = b"", Usage(0.0)

    @contextmanager
    def log_of(self, task_text: str) -> Iterator[Path]:
        """Run the script to its end, and give its log. Raises `PolicyError`."""
        with closing(ScratchFolder()) as folder:
            log = folder.path / "action_log.p"
            self._run([task_text, str(log)], folder.path)
            # A link could make the judge read a file that the script cannot.
            if not log.exists() or not stat.S_ISREG(log.lstat().st_mode):
                raise PolicyError("invalid_log", "the script stored no log at its second argument")
            if log.stat().st_size > (log_mb := self._stage.limits.log_mb) * MEGABYTE:
                raise PolicyError("log_too_large", f"wrote more than log_mb = {log_mb}")
            yield log

    def _run(self, arguments: list[str], log_folder: Path) -> None:
        stage, limits, began = self._stage, self._stage.limits, perf_counter()
        command = [stage.python, "-u", "-B", SCRIPT_FILE, *arguments]
        mounts, workdir = [Mount(log_folder, (limits.log_mb + 1) * MEGABYTE)], None
        if stage.sandbox.image:
            line = f"if [ -f {_OVERLAY} ]; then . {_OVERLAY}; fi; exec {shlex.join(command)}"
            command, workdir = ["/bin/sh", "-c", line], Path(_WORKSPACE, _SOURCE)
            mounts.append(Mount(stage.package, alias=_INPUT))
            mounts.append(Mount(stage.folder / "workspace", alias=_WORKSPACE))
        python_path = [*stage.requirements, *stage.imports]
        process = stage.start(
            command,
            talks=False,
            mounts=mounts,
            workdir=workdir,
            python_path=python_path,
            cores=self._cores,
        )
        seconds = limits.start_seconds + limits.episode_seconds
        status, self.printed = process.finish(seconds, limits.output_kb * 1024)
        self.usage = Usage.of(perf_counter() - began, None, process.take_peak())
        if error := limit_error(process, limits):
            raise error
        if process.exceeded:
            raise PolicyError(
                "timeout", f"took longer than start_seconds + episode_seconds = {seconds:g}"
            )
        if status:
            last = self.printed.decode(errors="replace")[-_QUOTED_CHARACTERS:]
            last = last.replace(f"{stage.package}/", "").rstrip()
            raise PolicyError("crashed", f"the script ended {exit_text(status)}\n{last}".strip())
