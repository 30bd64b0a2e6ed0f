"""Workers on the nodes of a Ray cluster. They share no files with the judge."""

import io
import logging
import shutil
import socket
import tarfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import msgspec

from tiltyard.core.errors import InputError, JudgeError, TiltyardError, show
from tiltyard.core.local_ray import import_ray, local_ray
from tiltyard.core.scratch import ScratchFolder, remove_abandoned
from tiltyard.core.track import Rules
from tiltyard.judge.episode.log import Versions
from tiltyard.judge.episode.referee import Context
from tiltyard.judge.policy.guest.wire import Decoder, encode
from tiltyard.judge.policy.stage import followed
from tiltyard.judge.workers import jobs
from tiltyard.judge.workers.worker import Worker
from tiltyard.sandbox import self_test

_CONNECT_SECONDS, _START_SECONDS, _CLOSE_SECONDS = 10, 120, 15
_QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}
_CODE_FOLDER = "world"

_decode_jobs = Decoder(tuple[Context, list[jobs.SentJob]])
_decode_answers = Decoder(list[jobs.SentAnswer])


class WorkerLostError(Exception):
    """A worker's actor has gone, so another worker must do its job."""


class _NodeActor:
    """Holds a node's copy of the batches' folders."""

    def __init__(self) -> None:
        remove_abandoned()
        self._scratch = ScratchFolder()

    def path(self) -> str:
        return str(self._scratch.path)

    def unpack(self, archive: bytes) -> None:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            # The archive is the judge's own. Python 3.11.2 has no argument for the filter.
            files.extraction_filter = lambda member, _: member
            files.extractall(self.path())

    def fault(self, message: bytes) -> str | None:
        """Return why this node would not play and replay as the judge's own machine does."""
        context, rules, versions = Decoder(tuple[Context, Rules, Versions])(message)
        sandbox = context.sandbox
        for path in filter(None, (sandbox.image, sandbox.grants.python, *sandbox.grants.read)):
            if not Path(path).exists():
                return f"it lacks {path}"
        with closing(Worker(self._scratch.path)) as worker:
            (facts,) = worker.do(context, [jobs.inspect(rules, None)])
        if isinstance(facts, TiltyardError):
            return str(facts)
        if fault := self_test(sandbox):
            return f"{sandbox.backend}: {fault}"
        found = _flat(facts.versions)
        for name, due in _flat(versions).items():
            if found.get(name) != due:
                return f"its {name} is {found.get(name)}, but the judge's is {due}"
        return None

    def remove(self, name: str) -> None:
        shutil.rmtree(self._scratch.path / name, ignore_errors=True)

    def close(self) -> None:
        self._scratch.close()
        remove_abandoned()


def _flat(versions: Versions) -> dict[str, object]:
    own = {"tiltyard": versions.tiltyard, "world": versions.world, "platform": versions.platform}
    return own | versions.engines


class _WorkerActor:
    """Passes jobs to a worker. Only bytes cross, and Ray unpickles nothing else."""

    def __init__(self) -> None:
        self._scratch = ScratchFolder()
        self._worker = Worker(self._scratch.path)

    def do(self, message: bytes) -> bytes:
        context, sent = _decode_jobs(message)
        answers = self._worker.do(context, list(map(jobs.read_job, sent)))
        return encode(list(map(jobs.write_answer, answers)))

    def interrupt(self, force: bool) -> None:
        self._worker.interrupt(force=force)

    def close(self) -> None:
        self._worker.close()
        self._scratch.close()


class _Node:
    """The judge's view of a node.

    Attributes:
        batches: The folders of the batches whose jobs it may do.
    """

    def __init__(self, facts: dict[str, Any]) -> None:
        self.id, self.cpus = facts["NodeID"], int(facts["Resources"]["CPU"])
        given, address = facts["NodeName"], facts["NodeManagerAddress"]
        name = facts["NodeManagerHostname"] if given == address else given
        self.name = f"{name} ({address}:{facts['NodeManagerPort']})"
        self.actor, self.path = self.start(_NodeActor, num_cpus=0), Path()
        self.batches: set[Path] = set()
        self.workers: list[RemoteWorker] = []

    def start(self, kind: type, **options: int) -> Any:
        place = {"ray.io/node-id": self.id}
        return import_ray().remote(label_selector=place, **options)(kind).remote()

    def localise(self, context: Context) -> Context:
        """Return a context with the paths that this node has for it."""
        folder, track = self.path / context.folder.name, context.track
        if track:
            track = msgspec.structs.replace(track, folder=folder / _shared_path(track.folder))
        return Context(folder, track, context.sandbox)


class RemoteWorker:
    """The judge's proxy for a `Worker` on a node."""

    def __init__(self, cluster: "Cluster", node: _Node) -> None:
        self._ray, self._cluster, self.node = import_ray(), cluster, node
        self._start()

    def do(self, context: Context, chunk: Sequence[jobs.Job[Any]]) -> list[Any]:
        try:
            sent = self._ray.get(
                self._actor.do.remote(encode((self.node.localise(context), chunk)))
            )
        except self._ray.exceptions.RayError:
            raise WorkerLostError from None
        return list(map(jobs.read_answer, chunk, _decode_answers(sent)))

    def restart(self) -> bool:
        """Start a new actor in place of a lost one, and return whether that worked."""
        self._ray.kill(self._actor)
        self._start()
        return self.is_ready(time.monotonic() + _START_SECONDS)

    def is_ready(self, deadline: float) -> bool:
        """Wait for the actor, while its node lives."""
        with suppress(self._ray.exceptions.RayError):
            while not self._ray.wait([self._started], timeout=0.5)[0]:
                is_gone = self.node.id not in _living_nodes()
                if is_gone or self._cluster.is_closing or time.monotonic() > deadline:
                    return False
            return self._ray.get(self._started) is None
        return False

    def interrupt(self, *, force: bool) -> None:
        self._actor.interrupt.remote(force)

    def close(self) -> None:
        if self._ray.wait([self._started], timeout=0)[0]:
            self._ray.wait([self._actor.close.remote()], timeout=_CLOSE_SECONDS)
        self._ray.kill(self._actor)
        with suppress(ValueError):
            self.node.workers.remove(self)

    def _start(self) -> None:
        # Its second thread takes the interrupts.
        self._actor = self.node.start(_WorkerActor, num_cpus=1, max_concurrency=2)
        self._started = self._actor.interrupt.remote(False)


class Cluster:
    """Joins a cluster or, for `local`, starts one. A Ray that the caller has started is kept."""

    def __init__(self, address: str, cpus: int | None) -> None:
        self._ray, self._session, self.is_closing = import_ray(), ExitStack(), False
        self._nodes: dict[str, _Node] = {}
        self._prepared: dict[Path, Rules] = {}
        self._lock = threading.Lock()
        if self._ray.is_initialized():
            return
        if address.lower() == "local":
            self._session.enter_context(local_ray(num_cpus=cpus, **_QUIET))
            return
        try:
            _require_reachable(address)
            self._ray.init(address=address, **_QUIET)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Ray cluster answers at {show(address)} ({error}). "
                "Give HOST:PORT of its head, auto or local"
            ) from None
        self._session.callback(self._ray.shutdown)

    def prepare(
        self, context: Context, rules: Rules, versions: Versions, warn: Callable[[str], None]
    ) -> None:
        """Find the nodes that have what a batch needs, and bring them the organiser's files."""
        if self._prepared.get(context.folder) == rules:
            return
        with self._lock:
            living = _living_nodes().items()
            self._nodes = {key: self._nodes.get(key) or _Node(facts) for key, facts in living}
        nodes, refusals = list(self._nodes.values()), []
        for node in nodes:
            node.batches.add(context.folder)
        if context.track and context.track.rules.names_code:
            (context.folder / _shared_path(context.track.folder)).mkdir(parents=True, exist_ok=True)
            for file in context.track.own_files:
                (context.folder / _shared_path(file)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, context.folder / _shared_path(file))
            self.share(context, _CODE_FOLDER)
        with ThreadPoolExecutor() as threads:
            faults = list(threads.map(partial(self._fault, context, rules, versions), nodes))
        for node, fault in zip(nodes, faults, strict=True):
            if fault:
                node.batches.remove(context.folder)
                refusals.append(f"the node {node.name} is refused: {fault}")
        if all(faults):
            raise JudgeError(
                "\n  ".join(["no node of the cluster with a CPU can be used.", *refusals])
            )
        self._prepared[context.folder] = rules
        for refusal in refusals:
            warn(refusal)

    def add_workers(
        self, context: Context, count: int, add: Callable[[RemoteWorker], None]
    ) -> None:
        """Start workers on a batch's nodes, one for each CPU, until it has so many."""
        with self._lock:
            nodes = [node for node in self._nodes.values() if context.folder in node.batches]
            free = ([node] * (node.cpus - len(node.workers)) for node in nodes)
            missing = max(count - sum(len(node.workers) for node in nodes), 0)
            places = list(filter(None, chain.from_iterable(zip_longest(*free))))[:missing]
            deadline = time.monotonic() + _START_SECONDS
            for node, worker in [(node, RemoteWorker(self, node)) for node in places]:
                if worker.is_ready(deadline):
                    node.workers.append(worker)
                    add(worker)
                else:
                    worker.close()
            if not any(node.workers for node in nodes):
                raise JudgeError("other jobs hold all CPUs of the cluster. Try again later")

    def share(self, context: Context, name: str) -> None:
        """Copy a subfolder of a batch's folder to its nodes."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as files:
            for part in (context.folder / name).iterdir():
                files.add(followed(part), f"{context.folder.name}/{name}/{part.name}")
        stored = self._ray.put(archive.getvalue())
        nodes = [node for node in self._nodes.values() if context.folder in node.batches]
        for unpacking in [node.actor.unpack.remote(stored) for node in nodes]:
            try:
                self._ray.get(unpacking)
            except self._ray.exceptions.RayTaskError as error:
                raise JudgeError(f"a node cannot store the submission: {error.cause}") from None
            except self._ray.exceptions.RayError:
                continue  # The node has gone, and its workers with it.

    def forget(self, context: Context) -> None:
        """Remove the nodes' copies of a batch's folder."""
        self._prepared.pop(context.folder, None)
        for node in list(self._nodes.values()):
            node.batches.discard(context.folder)
            node.actor.remove.remote(context.folder.name)

    def close(self) -> None:
        """Leave the cluster."""
        with self._session:
            if calls := [node.actor.close.remote() for node in self._nodes.values()]:
                self._ray.wait(calls, num_returns=len(calls), timeout=_CLOSE_SECONDS)
            self._nodes.clear()

    def _fault(self, context: Context, rules: Rules, versions: Versions, node: _Node) -> str | None:
        try:
            node.path = Path(self._ray.get(node.actor.path.remote(), timeout=_START_SECONDS))
            asked = node.actor.fault.remote(encode((node.localise(context), rules, versions)))
            fault: str | None = self._ray.get(asked, timeout=_START_SECONDS)
        except self._ray.exceptions.RayError as error:
            return f"it does not run Tiltyard ({str(error).strip().splitlines()[-1]})"
        return fault


def _living_nodes() -> dict[str, dict[str, Any]]:
    nodes = filter(lambda each: each["Alive"], import_ray().nodes())
    return {each["NodeID"]: each for each in nodes if each["Resources"].get("CPU", 0) >= 1}


def _shared_path(path: Path) -> Path:
    """Return the path within a batch's folder at which an organiser's file reaches the nodes."""
    return Path(_CODE_FOLDER, *path.resolve().parts[1:])


def _require_reachable(address: str) -> None:
    """Fail at once, where Ray would keep trying for minutes."""
    if address != "auto":
        host, _, port = address.rpartition("://")[2].rpartition(":")
        if not host or not port.isdecimal() or int(port) >= 2**16:
            raise ValueError("it is not of the form HOST:PORT")
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
