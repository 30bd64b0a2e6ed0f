"""Lets `multiprocessing` work under Landlock, where a process cannot have its own /dev/shm.

Python imports this file at its start. It keeps semaphores and shared memory in the scratch folder.
"""

import contextlib
import ctypes
import mmap
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "TILTYARD_SHARED_MEMORY"
_SEMAPHORE_BYTES = 64


def _install(folder: str) -> None:
    native: Any = import_module("_multiprocessing")
    memory: Any = import_module("_posixshmem")
    rebuild, libc = vars(native.SemLock)["_rebuild"], ctypes.CDLL(None)

    def path(name: str) -> Path:
        return Path(folder, f".shm-{name.lstrip('/')}")

    def attach(cls: Any, name: str, flags: int, kind: int, most: int) -> Any:
        descriptor = os.open(path(name), os.O_RDWR | flags, 0o600)
        try:
            os.ftruncate(descriptor, _SEMAPHORE_BYTES)
            cell = ctypes.c_char.from_buffer(mmap.mmap(descriptor, _SEMAPHORE_BYTES))
        finally:
            os.close(descriptor)
        # Without a name, Python takes the address of a semaphore as it is.
        lock = rebuild(cls, ctypes.addressof(cell), kind, most, None)
        lock.cell = cell
        return lock

    class SemLock(native.SemLock):  # type: ignore[misc]
        name: str | None = None

        def __new__(cls, kind: int, value: int, most: int, name: str, unlink: bool) -> Any:
            lock = attach(cls, name, os.O_CREAT | os.O_EXCL, kind, most)
            libc.sem_init(ctypes.c_void_p(lock.handle), 1, value)
            lock.name = None if unlink else name
            if unlink:
                path(name).unlink()
            return lock

        @classmethod
        def _rebuild(cls, _: int, kind: int, most: int, name: str) -> Any:
            lock = attach(cls, name, 0, kind, most)
            lock.name = name
            return lock

    native.SemLock = SemLock
    native.sem_unlink = memory.shm_unlink = lambda name: path(name).unlink()
    memory.shm_open = lambda name, flags, mode=0o777: os.open(path(name), flags, mode)
    import_module("multiprocessing.heap").Arena._dir_candidates = []


if sys.platform == "linux" and FOLDER_VARIABLE in os.environ:
    with contextlib.suppress(ImportError):
        _install(os.environ[FOLDER_VARIABLE])
