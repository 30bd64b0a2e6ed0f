"""Temporary folders that do not pile up, even if their process is killed."""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import filelock

_PREFIX, _LOCK, _FILES = "tiltyard-", "lock", "files"


class ScratchFolder:
    """A temporary folder that can be removed whatever untrusted code has left in it.

    A lock beside it shows that it is in use. The system frees the lock of a killed process.
    """

    def __init__(self) -> None:
        self._root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._lock = filelock.FileLock(self._root / _LOCK, thread_local=False)
        self._lock.acquire()
        self.path = self._root / _FILES
        self.path.mkdir()  # Only now, so that `remove_abandoned` never finds it unlocked.

    def close(self) -> None:
        """Remove the folder."""
        _remove(self.path)
        self._lock.release()
        _remove(self._root)


def remove_abandoned() -> None:
    """Remove this user's scratch folders whose processes have ended."""
    for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or someone else's.
            if not root.is_symlink() and (root / _FILES).is_dir() and (root / _LOCK).is_file():
                with filelock.FileLock(root / _LOCK, blocking=False):
                    _remove(root / _FILES)
                _remove(root)


def _remove(folder: Path) -> None:
    with suppress(RecursionError):  # Python descends by recursion.
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and shutil.which("rm"):  # It is very deep, or has lost its permissions.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
