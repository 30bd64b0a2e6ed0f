"""Measures what a family of processes uses. Without /proc, only its folders can be measured."""

import contextlib
import mmap
import os
import re
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

_BLOCK_BYTES = 512
_LEAST_ENTRY_BYTES = 4096


class Family(NamedTuple):
    """A process with its descendants, and the number of all their threads."""

    processes: list[int]
    threads: int


def family_of(pid: int) -> Family:
    """Return a process's family, parents first."""
    processes, threads = [pid], 0
    for member in processes:
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{member}/task").iterdir():
                threads += 1
                with contextlib.suppress(OSError):
                    processes += map(int, (thread / "children").read_bytes().split())
    return Family(processes, threads)


def memory_exceeds(processes: list[int], limit: int) -> bool:
    """Return whether the processes together hold more than so many bytes."""
    nameless = {file: size for pid in processes for file, size in _nameless_files(pid).items()}
    limit -= sum(nameless.values())
    # The quick measure counts a shared page once for each process, so it only screens.
    return all(sum(map(measure, processes)) > limit for measure in (_resident_bytes, _own_bytes))


def folder_exceeds(folder: Path, limit: int) -> bool:
    """Return whether a folder holds more than so many bytes, or hides what it holds."""
    pending = [str(folder)]
    while pending and limit >= 0:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    with contextlib.suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        limit -= max(status.st_size, _LEAST_ENTRY_BYTES)
                        if stat.S_ISDIR(status.st_mode):
                            pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True
    return limit < 0


def private_mount_exceeds(processes: list[int], mount: str, limit: int) -> bool:
    """Return whether a file system that only the processes see holds more than so many bytes."""
    for pid in processes:
        with contextlib.suppress(OSError):
            inside = Path(f"/proc/{pid}/root{mount}")
            if inside.stat().st_dev != Path(mount).stat().st_dev:
                return shutil.disk_usage(inside).used > limit
    return False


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


def _resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def _own_bytes(pid: int) -> int:
    """Return a process's share of the pages that it maps."""
    try:
        share = re.search(rb"^Pss: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_bytes(), re.M)
    except OSError:
        share = None
    return int(share[1]) * 1024 if share else _resident_bytes(pid)
