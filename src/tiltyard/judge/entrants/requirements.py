"""Installs a submission's `requirements.txt`. Only wheels are used, so none of their code runs."""

import hashlib
import os
import re
import shutil
import subprocess
from contextlib import closing
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tiltyard.core.errors import InputError, JudgeError, show
from tiltyard.core.files import MEGABYTE, read_text
from tiltyard.core.scratch import ScratchFolder

REQUIREMENTS_FILE = "requirements.txt"
MAX_REQUIREMENTS = 1000
INSTALL_SECONDS = 1800

_COMMENT = re.compile(r"(^|\s)#.*")
# Only pip's log shows whether the index was down or just lacks the package.
_UNREACHED = re.compile(rb"Could not fetch URL \S+ (?!40[34] )(.*)")
_PLATFORM = "import platform, sys, pip; print(sys.version, platform.platform())"


def read_requirements(path: Path) -> list[str]:
    """Return a file's requirements in one spelling and order. Anything else in it is refused."""
    wanted = set()
    for number, line in enumerate(read_text(path, MEGABYTE).splitlines(), 1):
        if not (line := _COMMENT.sub("", line).strip()):
            continue
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            requirement = None
        if not requirement or requirement.url:
            raise InputError(
                f"line {number} is {show(line)}. Give only names with versions, as in torch==2.6"
            )
        # The canonical name has no dots, so pip cannot mistake it for a file.
        requirement.name = canonicalize_name(requirement.name)
        if requirement.name != "tiltyard":  # The judge brings its own.
            wanted.add(str(requirement))
    if len(wanted) > MAX_REQUIREMENTS:
        raise InputError(f"names more than {MAX_REQUIREMENTS} packages")
    return sorted(wanted)


def install(requirements: list[str], python: str) -> Path:
    """Return a folder with the packages for that Python, from the user's cache if it has them."""
    platform = subprocess.run([python, "-I", "-c", _PLATFORM], capture_output=True, check=False)
    if platform.returncode:
        raise JudgeError(f"{python} has no pip. Run: {python} -m ensurepip")
    key = hashlib.sha256(platform.stdout + "\n".join(requirements).encode()).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tiltyard")
    folder = cache / "requirements" / key[:32]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            _pip_install(requirements, python, partial)
            partial.rename(folder)
    return folder


def installed_in(folder: Path) -> list[str]:
    """Return what a folder holds, as `name==version`."""
    found = metadata.distributions(path=[str(folder)])
    return sorted(f"{canonicalize_name(each.name)}=={each.version}" for each in found)


def _pip_install(requirements: list[str], python: str, folder: Path) -> None:
    command = [python, "-I", "-m", "pip", "install", "--quiet", "--no-input"]
    command += ["--disable-pip-version-check", "--only-binary=:all:", "--target", str(folder)]
    with closing(ScratchFolder()) as empty:
        try:
            done = subprocess.run(
                [*command, "--log", "pip.log", "--", *requirements],
                cwd=empty.path,
                env=os.environ | {"TMPDIR": str(empty.path)},
                capture_output=True,
                timeout=INSTALL_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"installing takes more than {INSTALL_SECONDS} seconds") from None
        log = empty.path / "pip.log"
        unreached = _UNREACHED.search(log.read_bytes()) if log.exists() else None
    if done.returncode and unreached:
        raise JudgeError(f"pip cannot reach its index: {unreached[1].decode(errors='replace')}")
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        cause = "\n".join([line for line in lines if line.startswith("ERROR")] or lines)
        raise InputError(f"cannot be installed from wheels alone:\n{cause[-2000:]}")
