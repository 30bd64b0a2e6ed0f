"""The files that a confined Python must be able to read."""

import json
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tiltyard.core.errors import InputError
from tiltyard.sandbox.settings import Sandbox

# Not the whole prefix, because a user's project may be in /usr/src or inside its own venv's folder.
_INSTALLED = ("bin", "lib", "lib64", "libexec", "share", "pyvenv.cfg")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/alternatives", "/sys/devices/system/cpu")
_SHARED_PACKAGES = ("numpy", "gymnasium", "msgspec", "tiltyard")
_QUESTION = "import json, sys; print(json.dumps([[sys.base_prefix, sys.prefix], sys.path]))"


class Python(NamedTuple):
    """An interpreter.

    Attributes:
        imports: Folders to import from, which it might not find by itself in a sandbox.
        readable: Those, its own files, and the system's programs and libraries.
    """

    executable: str
    imports: list[Path]
    readable: list[Path]


@cache
def describe_python(executable: str | None = None) -> Python:
    """Describe the given interpreter, or else this one."""
    if executable is None:
        specs = map(find_spec, _SHARED_PACKAGES)
        imports = [Path(spec.origin).parents[1] for spec in specs if spec and spec.origin]
        return _python(sys.executable, [sys.base_prefix, sys.prefix], imports, imports)
    try:
        command = [executable, "-I", "-c", _QUESTION]
        answer = subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=60)
        prefixes, search_path = json.loads(answer.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        raise InputError(
            f"{executable} does not run as Python. Give a program such as venv/bin/python"
        ) from None
    return _python(executable, prefixes, [], list(map(Path, search_path)))


def python_program(sandbox: Sandbox) -> str:
    """Return the program that runs Python inside a sandbox."""
    return "python3" if sandbox.image else describe_python(sandbox.grants.python).executable


def _python(executable: str, prefixes: list[str], imports: list[Path], more: list[Path]) -> Python:
    roots = ("/", "/usr", "/usr/local", *prefixes)
    paths = [Path(prefix, name) for prefix in roots for name in _INSTALLED]
    paths += [*map(Path, _SYSTEM_FILES), *more]
    readable = list(filter(Path.exists, dict.fromkeys(paths)))
    return Python(executable, list(dict.fromkeys(imports)), readable)
