"""Measures what a family of processes uses. Without /proc, its children cannot be found."""

import contextlib
import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import psutil

_BLOCK_BYTES = 512
_LEAST_ENTRY_BYTES = 4096


def family_of(pid: int) -> dict[int, list[int]]:
    """Return a process and its descendants, parents first, each with its threads.

    psutil would read every process of the machine to find them.
    """
    members, family = [pid], dict[int, list[int]]()
    for member in members:
        threads = family[member] = list[int]()
        with contextlib.suppress(OSError):
            threads += map(int, os.listdir(f"/proc/{member}/task"))  # noqa: PTH208 (it is faster)
        for thread in threads:
            members += map(int, _read(f"/proc/{member}/task/{thread}/children").split())
    return family


def is_running(thread: int) -> bool:
    """Return whether a thread is on a core, or waits for one."""
    return _read(f"/proc/{thread}/stat").rpartition(b") ")[2].startswith(b"R")


def memory_bytes(processes: Collection[int], exact_above: int) -> int:
    """Return what processes hold together. Up to some size, a shared page counts for each."""
    nameless = {file: size for pid in processes for file, size in _nameless_files(pid).items()}
    held = sum(nameless.values())
    quick = held + sum(_mapped_bytes(pid, exact=False) for pid in processes)
    if quick <= exact_above:
        return quick
    return held + sum(_mapped_bytes(pid, exact=True) for pid in processes)


def folder_bytes(folder: Path, limit: int) -> int:
    """Return what a folder holds. Past the limit, or if it hides any, that is the limit + 1."""
    pending, total = [str(folder)], 0
    while pending and total <= limit:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    with contextlib.suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        total += max(status.st_size, _LEAST_ENTRY_BYTES)
                        if stat.S_ISDIR(status.st_mode):
                            pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return limit + 1
    return min(total, limit + 1)


def private_mount_bytes(processes: Iterable[int], mount: str) -> int:
    """Return what a file system holds that only the processes see."""
    outside = Path(mount).stat().st_dev if Path(mount).exists() else None
    for pid in processes:
        with contextlib.suppress(OSError):
            if (inside := Path(f"/proc/{pid}/root{mount}")).stat().st_dev != outside:
                return shutil.disk_usage(inside).used
    return 0


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (it is faster)
            return file.read()
    except OSError:
        return b""


def _nameless_files(pid: int) -> dict[tuple[int, int], int]:
    """Return the sizes of open memfds and deleted files, which no other measure would see."""
    sizes = {}
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                status = descriptor.stat()
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    sizes[status.st_dev, status.st_ino] = status.st_blocks * _BLOCK_BYTES
    return sizes


def _mapped_bytes(pid: int, *, exact: bool) -> int:
    """Return a process's resident pages or, if `exact`, its share of them."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        with contextlib.suppress(psutil.AccessDenied):
            if exact and sys.platform == "linux":
                return int(process.memory_full_info().pss)
        return int(process.memory_info().rss)
    return 0
