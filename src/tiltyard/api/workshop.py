"""The workers of one command, here or on Ray, with the folder from which they take their files."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tiltyard.core.errors import JudgeError, MissingExtraError, require_count
from tiltyard.core.world import ForeignWorld
from tiltyard.judge import cluster
from tiltyard.judge.log import current_versions
from tiltyard.judge.pool import OwnProcessPool, Pool, WorkerProcess
from tiltyard.judge.referee import PolicyFactory
from tiltyard.judge.replay import Voucher
from tiltyard.judge.track import Rules, Track
from tiltyard.sandbox import Sandbox


class Staffing(NamedTuple):
    """Who does the jobs.

    Attributes:
        workers: With 0, this process. With None, one other, or every CPU of a cluster.
    """

    workers: int | None = None
    ray: str | None = None
    policy: PolicyFactory | None = None


class Workshop(NamedTuple):
    """A pool, the folder that holds the stages, and the voucher that its jobs must carry."""

    pool: Pool
    depot: Path
    voucher: Voucher | None


@contextmanager
def open_workshop(
    staffing: Staffing, jobs: int, rules: Rules, track: Track | None, sandbox: Sandbox
) -> Iterator[Workshop]:
    """Start no more workers than there are jobs. A failure of the machine becomes `JudgeError`."""
    workers, ray, policy = staffing
    is_here = policy is not None or (workers == 0 and not ray)
    wanted = (jobs if ray else 1) if workers is None or is_here else workers
    size = min(jobs, require_count("workers", wanted))
    voucher = Voucher.of(track)
    try:
        with ExitStack() as stack:
            folder = tempfile.TemporaryDirectory(prefix="tiltyard-", ignore_cleanup_errors=True)
            depot = Path(stack.enter_context(folder)).resolve()
            if is_here:
                pool: Pool = OwnProcessPool(depot, policy)
            elif ray:
                needs = _needs(rules, track, sandbox, depot)
                voucher = Voucher(voucher.rules, needs.code) if voucher and needs.code else None
                stack.enter_context(cluster.connected(ray, workers))
                pool = cluster.ClusterPool(depot, needs, size)
            else:
                pool = Pool([WorkerProcess(depot) for _ in range(size)])
            yield Workshop(stack.enter_context(closing(pool)), depot, voucher)
    except OSError as error:
        raise JudgeError(
            f"cannot go on: {error}. Once that is mended, the same command resumes"
        ) from error


def _needs(rules: Rules, track: Track | None, sandbox: Sandbox, depot: Path) -> cluster.Needs:
    world, code = track.world if track else rules.make_world(), None
    if track and isinstance(world, ForeignWorld):
        code = cluster.carry_code(track.folder, list(world.sources), depot)
    rules = track.rules if track else rules
    offered = track.choices.items() if track else ()
    # Whichever engines can be chosen here, every node must have too.
    choices: list[dict[str, Any]] = [{}]
    for choice in ({key: value} for key, values in offered for value in values):
        with suppress(MissingExtraError):
            current_versions(rules.world, world, [choice])
            choices.append(choice)
    versions = current_versions(rules.world, world, choices)
    return cluster.Needs(rules, code, choices, versions, sandbox)
