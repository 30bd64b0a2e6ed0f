"""Writes files atomically, so that a crash or another command never leaves half of one."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from tiltyard.core.errors import InputError


class OccupiedError(InputError):
    """A folder holds another run, or is in use."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file, which atomically replaces the path once it has been written."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically."""
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def writing(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary file, which then replaces the path that the user has named."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Pass --overwrite, or another file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as unfinished:
            yield unfinished
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def locked(folder: Path, name: str = ".lock", *, wait: bool = False) -> Iterator[None]:
    """Make a folder, and keep other commands out. The system frees a killed process's lock."""
    lock = filelock.FileLock(folder / name, blocking=wait)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise OccupiedError(
            f"another run is writing to {folder}. Wait for it, or choose another --output-dir"
        ) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Choose another --output-dir"
        ) from None
    try:
        yield
    finally:
        lock.release()
