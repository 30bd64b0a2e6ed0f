"""Shares this machine's cores among the confined processes of all judges on it."""

import errno
import itertools
import math
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "PYTHON_CPU_COUNT",
)
"""The variables that tell common libraries how many threads to start."""


def core_count() -> int:
    """Return how many cores this process may keep busy, within any quota of its container."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # Without a quota, it reads "max".
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        count = min(count, math.ceil(quota / period))
    return count


def crowding(workers: int, cpus: int = 1) -> str | None:
    """Return a warning if this machine has fewer than `cpus` cores for each worker."""
    if workers * cpus <= (cores := core_count()):
        return None
    fix = f"Use --workers {cores // cpus}" if cpus <= cores else "Judge on a larger machine"
    return (
        f"{workers} workers with cpus = {cpus} need {workers * cpus} cores, but there are {cores}. "
        f"Policies that share a core think more slowly, and may time out. {fix}"
    )


@contextmanager
def leased_cores(count: int, preferred: Sequence[int] = ()) -> Iterator[list[int]]:
    """Reserve the least used cores. On systems that cannot pin processes, yield none.

    A lease is the name of an abstract socket, which the system frees when its process ends.
    """
    if sys.platform != "linux":
        yield []
        return
    allowed, held = os.sched_getaffinity(0), []
    # Judges in two containers do not see each other's leases, but the scheduler has set them apart.
    preferred = preferred or [psutil.Process().cpu_num()]
    order = sorted(allowed, key=lambda core: core not in preferred)
    with ExitStack() as leases:
        for sharers, core in ((each, core) for each in itertools.count() for core in order):
            if core not in held and (lease := _lease(f"\0tiltyard-core-{core}-{sharers}")):
                leases.enter_context(lease)
                held.append(core)
            if len(held) == min(count, len(allowed)):
                break
        yield sorted(held)


def _lease(name: str) -> socket.socket | None:
    lease = socket.socket(socket.AF_UNIX)
    try:
        lease.bind(name)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            lease.close()
            return None
    return lease  # If this system forbids such names, every core counts as free.
