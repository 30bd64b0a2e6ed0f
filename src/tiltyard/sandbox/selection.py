"""Checks the grants, and finds a backend that works on this machine."""

import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path

import msgspec

from tiltyard.core.errors import InputError, JudgeError, show, unknown
from tiltyard.core.files import MEGABYTE, StrPath
from tiltyard.sandbox.backends import find_apptainer, gpu_devices
from tiltyard.sandbox.interpreter import describe_python, python_program
from tiltyard.sandbox.process import ConfinedProcess
from tiltyard.sandbox.settings import BACKENDS, Backend, Budget, Confinement, Grants, Sandbox

_SELF_TEST_SECONDS = 120
_SELF_TEST_BUDGET = Budget(4096 * MEGABYTE, 64, 64 * MEGABYTE)
_PROBE = """import os, sys
open(os.environ["HOME"] + "/probe", "w")
try: open(sys.argv[1]); print("exposed")
except OSError: print("hidden")"""
_NEEDS = {
    "bubblewrap": "version 0.8 and user namespaces",
    "landlock": "Linux 6.12",
    "apptainer": "user namespaces, and an image with python3 whose runscript runs its arguments. "
    "Without /dev/fuse, give the folder that `apptainer build --sandbox` makes of a .sif",
}

_passed: set[tuple[Backend, str | None, str | None]] = set()


def choose_sandbox(name: str, image: StrPath | None, grants: Grants, *, needed: bool) -> Sandbox:
    """Return the sandbox of that name or, for `auto`, the first that passes a self-test.

    Args:
        name: A backend, or `auto`.
        image: An Apptainer image.
        grants: As the user gave them.
        needed: Whether any untrusted code is to run. If not, the arguments are only checked.

    Raises:
        InputError: An argument is wrong.
        JudgeError: No backend asked for works. The message says why, and how to fix it.
    """
    backends, grants = _candidates(name, image, grants), _checked(grants)
    if not needed:
        return Sandbox("none")
    variables = {name: os.environ[name] for name in grants.variables}
    path = None if image is None else str(Path(image).expanduser().absolute())
    faults = ""
    for backend in backends:
        sandbox = Sandbox(backend, grants, variables, path)
        if not (fault := self_test(sandbox)):
            return sandbox
        faults += f"\n  {backend}: {fault}"
    raise JudgeError(
        f"no sandbox works here.{faults}\n"
        "To run a submission that you trust without one, pass --sandbox none"
        + " and no image"
        * bool(image)
    )


def _candidates(name: str, image: StrPath | None, grants: Grants) -> list[Backend]:
    if not isinstance(name, str) or name.lower() not in ("auto", *BACKENDS):
        raise InputError(unknown("sandbox", name, ("auto", *BACKENDS)))
    name = name.lower()
    if image is None:
        if name == "apptainer":
            raise InputError("--sandbox apptainer needs --singularity-image")
        return [each for each in BACKENDS if each == name] or ["bubblewrap", "landlock"]
    if not Path(image).expanduser().exists():
        raise InputError(f"{image}: no such image. Give a .sif file, or an image's folder")
    if name not in ("auto", "apptainer"):
        raise InputError(f"an image runs under Apptainer. Leave out --sandbox {name}")
    if grants.python:
        raise InputError("an image brings its own Python. Leave out --python")
    return ["apptainer"]


def _checked(grants: Grants) -> Grants:
    """Return the grants as a result records them."""
    for values in (grants.read, grants.variables):
        if isinstance(values, str | os.PathLike):
            raise InputError(f"a grant is {show(values)}, but must be a list")
    read = [Path(path).expanduser().absolute() for path in grants.read]
    for path in read:
        if not path.exists():
            raise InputError(f"cannot grant {path}: no such file or folder")
    for name in grants.variables:
        if name not in os.environ:
            shown = show(name.partition("=")[0])
            raise InputError(f"cannot grant the variable {shown}. Set it, and give its name alone")
    if grants.gpus and not gpu_devices():
        raise InputError("cannot grant GPUs: this machine has none under /dev")
    python = grants.python and str(Path(grants.python).expanduser())
    # Links are not resolved, because Python finds its virtual environment by the link's path.
    python = python and str(Path(shutil.which(python) or python).absolute())
    describe_python(python)
    return msgspec.structs.replace(
        grants, python=python, read=list(map(str, read)), variables=list(grants.variables)
    )


def self_test(sandbox: Sandbox) -> str | None:
    """Return why a sandbox fails to run Python or to hide a file, or None if it works."""
    key = (backend := sandbox.backend), sandbox.image, sandbox.grants.python
    if backend == "none" or key in _passed:
        return None
    if fault := missing_program(backend):
        return fault
    with tempfile.NamedTemporaryFile() as secret:
        process = ConfinedProcess(
            Sandbox(backend, Grants(python=sandbox.grants.python), image=sandbox.image),
            [python_program(sandbox), "-I", "-c", _PROBE, secret.name],
            Confinement([], Path("/"), _SELF_TEST_BUDGET),
            talks=False,
        )
        printed = process.finish(_SELF_TEST_SECONDS, MEGABYTE)[1].decode(errors="replace")
    last_line = printed.strip().rpartition("\n")[2]
    if last_line == "exposed":
        return "does not hide files"
    if last_line != "hidden":
        return f"does not start ({last_line}). It needs {_NEEDS[backend]}"
    _passed.add(key)
    return None


def missing_program(backend: Backend) -> str | None:
    """Return what to install for a backend, if anything."""
    if sys.platform != "linux":
        return "needs Linux"
    if backend == "bubblewrap" and not shutil.which("bwrap"):
        return "bwrap is not installed. Install the package bubblewrap"
    if backend == "landlock" and not importlib.util.find_spec("sandlock"):
        return "sandlock is not installed. Run: pip install sandlock"
    if backend == "apptainer" and not find_apptainer():
        return "apptainer is not on PATH. Install it, for example from conda-forge"
    return None
