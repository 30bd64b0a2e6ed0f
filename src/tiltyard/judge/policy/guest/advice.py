"""Says what the sandbox has refused a policy, and how to do without it."""

import errno
import os
import socket
import traceback
from pathlib import Path

_NETWORK = (
    "The sandbox has no network. Download what the policy needs beforehand, and put it in the "
    "package. An organiser can allow the network with --allow-network."
)
_WRITING = "The package is read-only in the sandbox. Write to $HOME, or to a temporary file."
_READING = (
    "The sandbox shows no file outside the package. Copy it in, and open it by a relative path. "
    "An organiser can grant a folder with --allow-read."
)
_SHARED_MEMORY = (
    "This sandbox has no /dev/shm for native libraries. Pass arrays to other processes in place "
    "of tensors, or use threads."
)


def advice(error: BaseException | None, package: str) -> str | None:
    """Return what to do about an exception, if the sandbox is its likely cause."""
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        if found := _advice(error, Path(package)):
            return found
        error = error.__cause__ or error.__context__
    return None


def _advice(error: BaseException, package: Path) -> str | None:
    if "shared memory object" in str(error):
        return _SHARED_MEMORY
    if not isinstance(error, OSError):
        return None
    if isinstance(error.filename, str | os.PathLike):
        path = package / error.filename
        if path.is_relative_to(os.environ.get("HOME", package)) and not path.is_relative_to(
            package
        ):
            return None
        is_inside = Path(os.path.normpath(path)).is_relative_to(package)
        if error.errno == errno.EROFS or (error.errno == errno.EACCES and is_inside):
            return _WRITING
        if error.errno == errno.EACCES:  # Landlock does not tell reading from writing.
            return f"{_READING} To write, use $HOME."
        return _READING if error.errno == errno.ENOENT and not is_inside else None
    last = traceback.extract_tb(error.__traceback__)[-1:]
    in_socket = any("socket" in f"{each.filename} {each.line}" for each in last)
    is_refused = isinstance(error, socket.gaierror | ConnectionRefusedError)
    is_refused |= error.errno == errno.ENETUNREACH or (
        in_socket and isinstance(error, PermissionError)
    )
    return _NETWORK if is_refused else None
