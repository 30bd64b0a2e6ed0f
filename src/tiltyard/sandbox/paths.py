"""The files that a confined Python must be able to read."""

import sys
from pathlib import Path

# Not a whole prefix, since projects do live in /usr/src, or beside their virtual environment's bin.
_INSTALLED = ("bin", "lib", "lib64", "libexec", "share", "pyvenv.cfg")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/alternatives", "/sys/devices/system/cpu")


def runtime_paths() -> list[Path]:
    """Return the system's programs and libraries, and this Python with its packages."""
    prefixes = dict.fromkeys(("/", "/usr", "/usr/local", sys.base_prefix, sys.prefix))
    paths = [Path(prefix, name) for prefix in prefixes for name in _INSTALLED]
    return [path for path in (*paths, *map(Path, _SYSTEM_FILES)) if path.exists()]
