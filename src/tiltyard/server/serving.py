"""Runs the site on Cheroot, with a process beside it that judges."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from cheroot import wsgi
from django.core.handlers.wsgi import WSGIHandler

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MEGABYTE
from tiltyard.core.writing import OccupiedError, locked
from tiltyard.server import phases
from tiltyard.server.config import UPLOADS, Contest
from tiltyard.server.uploads import UNFINISHED_PREFIX
from tiltyard.server.worker import require_sandbox

THREADS = 48
_POLL_SECONDS = 0.1
_IDLE_SECONDS, _RESTART_SECONDS, _MAX_HEADER_BYTES = 30, 1, 65_536

log = logging.getLogger(__name__)


class _Body:
    """A request's body that raises if it ends early, which Django would not notice."""

    def __init__(self, stream: Any, length: int) -> None:
        self._stream, self._left = stream, length

    def read(self, size: int = -1) -> bytes:
        size = self._left if size < 0 else min(size, self._left)
        return self._counted(self._stream.read(size), size)

    def readline(self, size: int = -1) -> bytes:
        return self._counted(self._stream.readline(self._left if size < 0 else size), size)

    def discard(self) -> None:
        """Read the rest in pieces after a refusal. Cheroot would read it all into memory."""
        with suppress(OSError):
            while self._left:
                self.read(MEGABYTE)

    def _counted(self, data: bytes, wanted: int) -> bytes:
        if wanted and self._left and not data:
            raise ConnectionError("the request was cut short")
        self._left -= len(data)
        return data


def _application() -> Callable[..., Iterable[bytes]]:
    django = WSGIHandler()

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        length = environ.get("CONTENT_LENGTH") or ""
        environ["wsgi.input"] = body = _Body(
            environ["wsgi.input"], int(length) if length.isdecimal() else 0
        )
        response = django(environ, start_response)
        body.discard()
        return response

    return application


def serve(
    contest: Contest, host: str, port: int, workers: int, announce: Callable[[str], None]
) -> None:
    """Apply `contest.toml`, call `announce` with the site's address, and serve until stopped."""
    if workers < 0:
        raise InputError(f"--workers is {workers}, but must be at least 0")
    if not 0 <= port < 2**16:
        raise InputError(f"--port is {port}, but must be from 1 to 65535")
    if workers:
        require_sandbox(contest)
    try:
        with locked(contest.folder, ".serve.lock"):
            phases.apply_config(contest)
            for path in (contest.folder / UPLOADS).glob(f"{UNFINISHED_PREFIX}*"):
                path.unlink()
            _listen(contest, host, port, workers, announce)
    except OccupiedError:
        raise InputError(f"another server is using {contest.folder}. Stop it first") from None


def _listen(
    contest: Contest, host: str, port: int, workers: int, announce: Callable[[str], None]
) -> None:
    server = wsgi.Server(
        (host, port),
        _application(),
        THREADS,
        request_queue_size=256,
        timeout=_IDLE_SECONDS,
        shutdown_timeout=2,
    )
    server.max_request_header_size = _MAX_HEADER_BYTES
    try:
        server.prepare()
    except OSError as error:
        raise InputError(
            f"cannot listen on {show(host)}, port {port}: {error}. Pass another --port"
        ) from None
    stop = threading.Event()
    keeper = threading.Thread(target=_keep_worker, args=(contest, workers, stop))
    keeper.start()
    try:
        announce(f"http://{f'[{host}]' if ':' in host else host}:{server.bind_addr[1]}/")
        _serve_in_thread(server)
    finally:
        stop.set()
        server.stop()
        keeper.join()


def _serve_in_thread(server: wsgi.Server) -> None:
    """Keep Ctrl-C out of Cheroot. Raised inside its queue, it can make `stop` wait forever."""
    server.expiration_interval = _POLL_SECONDS  # It notices `stop` this often.
    thread = ThreadPoolExecutor(1)
    serving = thread.submit(server.serve)
    thread.shutdown(wait=False)
    while not serving.done():
        time.sleep(_POLL_SECONDS)
    serving.result()


def _keep_worker(contest: Contest, workers: int, stop: threading.Event) -> None:
    """Start the worker again if it dies. It stops when its input closes, even if we are killed."""
    command = [sys.executable, "-m", "tiltyard", "contest", "work", str(contest.folder)]
    command += [f"--workers={workers}", "--until-input-closes"]
    while workers and not stop.is_set():
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
            while worker.poll() is None and not stop.wait(_POLL_SECONDS):
                pass
        if not stop.wait(_RESTART_SECONDS):
            log.error(
                "The worker exited with status %s, and is being restarted.", worker.returncode
            )
