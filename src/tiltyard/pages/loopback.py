"""A web server that only this machine's own browser can use."""

import errno
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

import msgspec

from tiltyard.core.errors import InputError, TiltyardError, show

_HOST = "127.0.0.1"
_MAX_BODY_BYTES = 10_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Request(NamedTuple):
    """The parts of a path and the query, both decoded. Only a POST has a body."""

    parts: tuple[str, ...]
    query: Mapping[str, str]
    body: bytes | None


class Redirect(NamedTuple):
    """An answer that sends the browser to another address."""

    address: str


Answer = Callable[[Request], object]
"""Returns a page as bytes, a `Redirect`, or else data for JSON. `KeyError` means "not found"."""


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 64
    allow_reuse_address = sys.platform != "win32"  # There it would take a port that is in use.
    answer: Answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # The browser has left the page.
            super().handle()

    def do_GET(self) -> None:
        # Another site's page can reach this port under a name of its own, but not hide that name.
        host = self.headers.get("Host", "").lower()
        is_ours = host.rsplit(":", 1)[0] in (_HOST, "localhost")
        if not is_ours or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self.close_connection = True
            self._refuse(HTTPStatus.FORBIDDEN, f"Open this page as {_HOST} or localhost.")
            return
        try:
            self._reply(self.server.answer(self._request()))
        except KeyError:
            self._refuse(
                HTTPStatus.NOT_FOUND, "There is no such page. Its folder may have changed."
            )
        except TiltyardError as error:
            self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))

    do_POST = do_GET  # noqa: N815 (the base class looks for this name)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _request(self) -> Request:
        path, _, query = self.path.partition("?")
        parts = tuple(unquote(part, errors="surrogateescape") for part in path.split("/")[1:])
        body, length = None, self.headers.get("Content-Length", "0")
        if self.command == "POST":
            if not length.isdecimal() or len(length) > 9 or int(length) > _MAX_BODY_BYTES:
                self.close_connection = True
                raise InputError(f"a request may have at most {_MAX_BODY_BYTES:,} bytes")
            body = self.rfile.read(int(length))
        return Request(parts, dict(parse_qsl(query, keep_blank_values=True)), body)

    def _reply(self, answer: object) -> None:
        if isinstance(answer, Redirect):
            self._send(HTTPStatus.FOUND, "text/plain", b"", Location=answer.address)
        elif isinstance(answer, bytes):
            self._send(HTTPStatus.OK, "text/html", answer)
        else:
            self._send(HTTPStatus.OK, "application/json", msgspec.json.encode(answer))

    def _refuse(self, status: HTTPStatus, text: str) -> None:
        self._send(status, "text/plain", text.encode(errors="replace"))

    def _send(self, status: HTTPStatus, kind: str, body: bytes, **more: str) -> None:
        self.send_response(status)
        content = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | content | more).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def listening(answer: Answer, port: int) -> Iterator[str]:
    """Serve in other threads, and give the address. With the port 0, any free one is taken."""
    if not 0 <= port < 2**16:
        raise InputError(f"the port is {show(port)}, but must be from 1 to 65535")
    try:
        server = _Server((_HOST, port), _Handler)
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
        raise InputError(f"the port {port} {cause}. Pass another --port, or leave it out") from None
    server.answer = answer
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://{_HOST}:{server.server_address[1]}/"
        finally:
            server.shutdown()
