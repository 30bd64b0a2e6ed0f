"""Workers on the nodes of a Ray cluster. They share no files with the judge."""

import io
import logging
import shutil
import socket
import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import msgspec

from tiltyard.core.errors import InputError, JudgeError, TiltyardError, show
from tiltyard.core.local_ray import import_ray, local_ray
from tiltyard.judge.guest.wire import Decoder, encode
from tiltyard.judge.log import Versions, current_versions
from tiltyard.judge.pool import Pool, WorkerLostError, WorkerProcess
from tiltyard.judge.stage import followed
from tiltyard.judge.track import Rules
from tiltyard.judge.worker import Answer, Job
from tiltyard.sandbox import Sandbox, self_test

_CONNECT_SECONDS, _START_SECONDS, _CLOSE_SECONDS = 10, 120, 15
_QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}

_decode_job, _decode_answer = Decoder(Job), Decoder(Answer)


class Needs(msgspec.Struct, frozen=True):
    """What a node must have, so that it plays and replays as the judge's own machine does.

    Attributes:
        code: The folder of the depot that stands for the track's, if the rules name code.
    """

    rules: Rules
    code: str | None
    choices: list[dict[str, Any]]
    versions: Versions
    sandbox: Sandbox


class _Depot:
    """A node's copy of the judge's depot."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="tiltyard-", ignore_cleanup_errors=True)

    def path(self) -> str:
        return str(Path(self._folder.name).resolve())

    def unpack(self, archive: bytes) -> None:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(self.path(), filter="tar")

    def fault(self, message: bytes) -> str | None:
        needs: Needs = Decoder(Needs)(message)
        grants = needs.sandbox.grants
        for path in filter(None, (needs.sandbox.image, grants.python, *grants.read)):
            if not Path(path).exists():
                return f"it lacks {path}"
        try:
            world = needs.rules.make_world(Path(self.path(), needs.code) if needs.code else None)
            found = _flat(current_versions(needs.rules.world, world, needs.choices))
            if fault := self_test(needs.sandbox):
                return f"{needs.sandbox.backend}: {fault}"
        except TiltyardError as error:
            return str(error)
        for name, due in _flat(needs.versions).items():
            if found.get(name) != due:
                return f"its {name} is {found.get(name)}, but the judge's is {due}"
        return None

    def close(self) -> None:
        self._folder.cleanup()


def _flat(versions: Versions) -> dict[str, object]:
    own = {"tiltyard": versions.tiltyard, "world": versions.world, "platform": versions.platform}
    return own | versions.engines


class _Relay:
    """Passes jobs to a worker's process. Only bytes cross, and Ray unpickles nothing else."""

    def __init__(self, depot: str) -> None:
        self._worker = WorkerProcess(Path(depot))

    def do(self, job: bytes) -> bytes:
        return encode(self._worker.do(_decode_job(job)))

    def is_ready(self) -> bool:
        return True


class _RemoteWorker:
    def __init__(self, node: str, relay: Any) -> None:
        self._node, self._relay = node, relay

    def do(self, job: Job) -> Answer:
        ray = import_ray()
        try:
            answer: Answer = _decode_answer(ray.get(self._relay.do.remote(encode(job))))
        except ray.exceptions.RayError:
            raise WorkerLostError(f"The last was on {self._node}") from None
        return answer

    def close(self) -> None:
        import_ray().kill(self._relay)


class ClusterPool(Pool):
    """Up to `size` workers, one for each CPU, on those nodes that have what is needed."""

    def __init__(self, depot: Path, needs: Needs, size: int) -> None:
        self._ray, self._depot = import_ray(), depot
        nodes = [each for each in self._ray.nodes() if each["Alive"] and _cpus(each)]
        self._depots = [self._actor(_Depot, node, cpus=0) for node in nodes]
        if needs.code:
            self.share(Path(needs.code).parts[0])
        super().__init__(self._start(self._accepted(nodes, needs), size))

    def share(self, name: str) -> None:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as files:
            for part in (self._depot / name).iterdir():
                files.add(followed(part), f"{name}/{part.name}")
        stored = self._ray.put(archive.getvalue())
        for unpacking in [depot.unpack.remote(stored) for depot in self._depots]:
            try:
                self._ray.get(unpacking)
            except self._ray.exceptions.RayTaskError as error:
                raise JudgeError(f"a node cannot store the submission: {error.cause}") from None
            except self._ray.exceptions.RayError:
                continue  # The node has gone, and its workers with it.

    def close(self) -> None:
        super().close()
        closing = [depot.close.remote() for depot in self._depots]
        self._ray.wait(closing, num_returns=len(closing), timeout=_CLOSE_SECONDS)

    def _actor(self, kind: type, node: dict[str, Any], *arguments: object, cpus: int) -> Any:
        place = {"ray.io/node-id": node["NodeID"]}
        return self._ray.remote(num_cpus=cpus, label_selector=place)(kind).remote(*arguments)

    def _accepted(self, nodes: list[Any], needs: Needs) -> list[tuple[Any, str]]:
        """Return the nodes that will do, with the paths of their depots."""
        accepted, refusals = [], []
        checks = [depot.fault.remote(encode(needs)) for depot in self._depots]
        for node, depot, check in zip(nodes, self._depots, checks, strict=True):
            try:
                if not (fault := self._ray.get(check, timeout=_START_SECONDS)):
                    accepted.append((node, self._ray.get(depot.path.remote())))
                    continue
            except self._ray.exceptions.RayError as error:
                fault = f"it does not run Tiltyard ({str(error).strip().splitlines()[-1]})"
            refusals.append(f"the node {_name(node)} is refused: {fault}")
        if not accepted:
            raise JudgeError("\n  ".join(["no node of the cluster with a CPU will do.", *refusals]))
        for refusal in refusals:
            warnings.warn(refusal, stacklevel=1)
        return accepted

    def _start(self, nodes: list[tuple[Any, str]], size: int) -> list[_RemoteWorker]:
        in_turn = chain.from_iterable(zip_longest(*([each] * _cpus(each[0]) for each in nodes)))
        workers = {}
        for node, depot in list(filter(None, in_turn))[:size]:
            relay = self._actor(_Relay, node, depot, cpus=1)
            workers[relay.is_ready.remote()] = _RemoteWorker(_name(node), relay)
        ready, waiting = self._ray.wait(
            [*workers], num_returns=len(workers), timeout=_START_SECONDS
        )
        for each in waiting:
            workers[each].close()
        if not ready:
            raise JudgeError("other jobs hold all CPUs of the cluster. Try again later")
        return [workers[each] for each in ready]


def _cpus(node: dict[str, Any]) -> int:
    return int(node["Resources"].get("CPU", 0))


def _name(node: dict[str, Any]) -> str:
    given = node["NodeName"]
    name = node["NodeManagerHostname"] if given == node["NodeManagerAddress"] else given
    return f"{name} ({node['NodeManagerAddress']}:{node['NodeManagerPort']})"


@contextmanager
def connected(address: str, cpus: int | None) -> Iterator[None]:
    """Join a cluster or, for `local`, start one. A Ray that the caller has started is kept."""
    ray = import_ray()
    with ExitStack() as session:
        if ray.is_initialized():
            pass
        elif address.lower() == "local":
            session.enter_context(local_ray(num_cpus=cpus, **_QUIET))
        else:
            try:
                _knock(address)
                ray.init(address=address, **_QUIET)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"no Ray cluster answers at {show(address)} ({error}). "
                    "Give HOST:PORT of its head, auto or local"
                ) from None
            session.callback(ray.shutdown)
        yield


def _knock(address: str) -> None:
    """Fail at once, where Ray would keep trying for minutes."""
    if address != "auto":
        host, _, port = address.rpartition("://")[2].rpartition(":")
        if not host or not port.isdecimal() or int(port) >= 2**16:
            raise ValueError("it is no HOST:PORT")
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()


def carry_code(folder: Path, sources: list[Path], depot: Path) -> str:
    """Copy an organiser's code into the depot, and return what stands for the track's folder."""

    def inside(path: Path) -> Path:
        return Path("world", *path.resolve().parts[1:])

    (depot / inside(folder)).mkdir(parents=True)
    for source in sources:
        (depot / inside(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, depot / inside(source))
    return inside(folder).as_posix()
