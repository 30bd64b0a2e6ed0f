"""The ways to confine a command, and the choice among them."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from tiltyard.core.errors import InputError, JudgeError, unknown
from tiltyard.core.files import MEGABYTE
from tiltyard.sandbox.paths import runtime_paths

Backend = Literal["bubblewrap", "landlock", "none"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)

SCRATCH_BYTES = 256 * MEGABYTE
_LANDLOCK_READABLE = ("/dev/urandom", "/dev/zero", "/proc/cpuinfo", "/proc/meminfo")
_SELF_TEST_SECONDS = 30
_PROBE = "import os, sys; open(os.environ['HOME'] + '/a', 'w'); print('ran'); open(sys.argv[1])"


@dataclass(frozen=True)
class Confinement:
    """What a process may read, and where it starts. It may write only to its scratch folder."""

    readable: Sequence[Path]
    workdir: Path


class Launch(NamedTuple):
    """The arguments and environment for `subprocess`."""

    arguments: list[str]
    environment: dict[str, str]


def launch(backend: Backend, command: list[str], confinement: Confinement, scratch: Path) -> Launch:
    """Return how to run a command under a backend. `scratch` is an empty folder."""
    if backend == "bubblewrap":
        # An empty environment, as the confined process can read that of bubblewrap itself.
        return Launch([*_bubblewrap(confinement), *command], {})
    if backend == "landlock":
        request = {
            "command": command,
            "judge": os.getpid(),
            "fs_readable": [*map(str, confinement.readable), *_LANDLOCK_READABLE],
            "fs_writable": [str(scratch), "/dev/null"],
            "cwd": str(confinement.workdir),
        }
        launcher = Path(__file__).with_name("landlock.py")
        sandlock = importlib.util.find_spec("sandlock")
        library = Path(sandlock.origin).parents[1] if sandlock and sandlock.origin else ""
        arguments = [sys.executable, "-I", str(launcher), str(library), json.dumps(request)]
        return Launch(arguments, _environment(str(scratch)))
    return Launch(command, dict(os.environ, PYTHONHASHSEED="0", PYTHONUTF8="1"))


def _environment(scratch: str) -> dict[str, str]:
    return {
        "HOME": scratch,
        "TMPDIR": scratch,
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "PYTHONHASHSEED": "0",  # Otherwise the order of a set would differ between workers.
    }


def _bubblewrap(confinement: Confinement) -> list[str]:
    scratch, size = "/scratch", str(SCRATCH_BYTES)
    arguments = [shutil.which("bwrap") or "bwrap"]
    arguments += ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    arguments += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    for folder in (scratch, "/tmp", "/dev/shm"):
        arguments += ["--size", size, "--tmpfs", folder]
    for path in confinement.readable:
        arguments += ["--ro-bind", str(path), str(path)]
    for name, value in _environment(scratch).items():
        arguments += ["--setenv", name, value]
    arguments += ["--remount-ro", "/dev", "--remount-ro", "/"]
    return [*arguments, "--chdir", str(confinement.workdir), "--"]


def checked_sandbox_name(name: str) -> str:
    """Return the name of a backend or `auto`, or raise `InputError`."""
    if not isinstance(name, str) or name.lower() not in ("auto", *BACKENDS):
        raise InputError(unknown("sandbox", name, ("auto", *BACKENDS)))
    return name.lower()


def choose_backend(name: str) -> Backend:
    """Return the backend of that name or, for `auto`, the first that passes a self-test.

    Raises:
        JudgeError: No backend asked for works. The message says why, and how to mend it.
    """
    faults = ""
    for backend in BACKENDS:
        if name == backend or (name == "auto" and backend != "none"):
            if not (fault := self_test(backend)):
                return backend
            faults += f"\n  {backend}: {fault}"
    raise JudgeError(
        f"no sandbox works here.{faults}\n"
        "To run a submission that you trust without one, pass --sandbox none"
    )


@cache
def self_test(backend: Backend) -> str | None:
    """Return why a backend fails to run Python or to hide a file, or None if it works."""
    if backend == "none":
        return None
    if sys.platform != "linux":
        return "needs Linux"
    if backend == "bubblewrap" and not shutil.which("bwrap"):
        return "bwrap is not installed. Install the package bubblewrap"
    if backend == "landlock" and not importlib.util.find_spec("sandlock"):
        return "sandlock is not installed. Run: pip install sandlock"
    with tempfile.TemporaryDirectory() as scratch, tempfile.NamedTemporaryFile() as secret:
        command = [sys.executable, "-I", "-c", _PROBE, secret.name]
        confinement = Confinement(runtime_paths(), Path(sys.executable).parent)
        arguments, environment = launch(backend, command, confinement, Path(scratch))
        try:
            probe = subprocess.run(
                arguments,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=_SELF_TEST_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"does not start ({type(error).__name__})"
    if "ran" in probe.stdout:
        return None if probe.returncode else "does not hide files"
    last_line = probe.stderr.strip().rpartition("\n")[2]
    needs = "version 0.8 and user namespaces" if backend == "bubblewrap" else "Linux 6.12"
    return f"does not start ({last_line}). It needs {needs}"
