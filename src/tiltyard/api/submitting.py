"""Sends a submission to a contest's server. This works without the extra `server`."""

import http.client
import json
import math
import os
import secrets
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, urlsplit

from tiltyard.core.errors import InputError, JudgeError, show
from tiltyard.core.files import MEGABYTE, blaming
from tiltyard.core.schedule import safe_name
from tiltyard.judge.entrants.package import require_package, write_zip

TOKEN_VARIABLE = "TILTYARD_TOKEN"
PENDING = ("queued", "running")

_TRIES, _TRIES_WHILE_WAITING, _PAUSE_SECONDS, _TIMEOUT_SECONDS = 3, 60, 1.0, 120
_POLL_SECONDS = (0.2, 3.0)
_TEMPORARY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)

Record = dict[str, Any]


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """The token must go to no other address than the one given."""


class Client:
    """A team's connection to a server.

    Its methods raise `InputError` if the server refuses, and `JudgeError` if it cannot be reached.
    """

    def __init__(self, server: str, token: str | None) -> None:
        try:
            address = urlsplit(server := server.strip())
            is_address = (
                address.scheme in ("http", "https") and address.hostname and address.port != 0
            )
        except ValueError:
            is_address = False
        if not is_address or not server.isascii() or " " in server:
            raise InputError(
                f"the server is {show(server)}. Give an address such as https://contest.example"
            )
        token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not token or not (token.isascii() and token.isprintable()):
            raise InputError(
                f"pass --token, or set {TOKEN_VARIABLE}. You can create a token on your team's page"
            )
        self.address = f"{address.scheme}://{address.netloc}"
        self._headers = {"Authorization": f"Bearer {token}"}

    def submit(self, package: Path, phase: str | None) -> Record:
        """Upload a folder or an archive. It counts as one upload, even if it has to be resent."""
        boundary = secrets.token_hex(16)
        route = f"submissions?phase={quote(phase)}" if phase else "submissions"
        name = safe_name(package.resolve().stem) + (".zip" if package.is_dir() else package.suffix)
        field = f'form-data; name="package"; filename="{quote(name)}"'
        head = f"--{boundary}\r\nContent-Disposition: {field}\r\n\r\n"
        tail = f"\r\n--{boundary}--\r\n"
        with _archive_of(package) as file:
            headers = {
                "Content-Type": f"multipart/form-data; boundary={boundary}",
                "Content-Length": str(len(head) + file.seek(0, os.SEEK_END) + len(tail)),
                "Idempotency-Key": secrets.token_hex(16),
            }

            def body() -> Iterable[bytes]:
                file.seek(0)
                return chain(
                    [head.encode()], iter(partial(file.read, MEGABYTE), b""), [tail.encode()]
                )

            return self._ask(route, headers, body, _TRIES)

    def wait(self, record: Record, tell: Callable[[str], None]) -> Record:
        """Wait until a submission has been judged, and pass its progress messages to `tell`."""
        told, told_at, (pause, longest) = None, -math.inf, _POLL_SECONDS
        while record["status"] in PENDING:
            if record["message"] != told and time.monotonic() > told_at + longest:
                tell(told := record["message"])
                told_at = time.monotonic()
            time.sleep(pause := min(pause * 1.05, longest))
            record = self._ask(
                f"submissions/{record['id']}", {}, lambda: None, _TRIES_WHILE_WAITING
            )
        return record

    def _ask(
        self, route: str, headers: dict[str, str], body: Callable[[], Any], tries: int
    ) -> Record:
        opener, cause = urllib.request.build_opener(_NoRedirects), ""
        for attempt in range(tries):
            time.sleep(_PAUSE_SECONDS * bool(attempt))
            request = urllib.request.Request(
                f"{self.address}/api/v1/{route}", body(), self._headers | headers
            )
            try:
                with opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                    record = _json(response)
                if not record.keys() >= {"id", "status", "score", "interval", "message"}:
                    raise InputError(f"{self.address} is not a Tiltyard contest. Check --server")
                return record
            except urllib.error.HTTPError as error:
                with error:
                    cause = str(
                        _json(error).get("detail") or f"it answered {error.code} {error.reason}"
                    )
                if target := error.headers.get("Location"):
                    raise InputError(
                        f"the server has moved to {show(target)}. Pass that as --server"
                    ) from None
                if error.code not in _TEMPORARY:
                    is_refusal = error.code < 500 or error.code == HTTPStatus.INSUFFICIENT_STORAGE
                    raise (InputError if is_refusal else JudgeError)(
                        f"the server refused: {cause}"
                    ) from None
            except (OSError, http.client.HTTPException) as error:
                cause = str(getattr(error, "reason", error))
        raise JudgeError(f"cannot reach {self.address}: {cause}")


def _json(response: IO[bytes]) -> Record:
    try:
        found = json.loads(response.read(MEGABYTE))
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


@contextmanager
def _archive_of(package: Path) -> Iterator[IO[bytes]]:
    require_package(package)
    if package.is_dir():
        with tempfile.TemporaryFile() as packed:
            write_zip(package, packed)
            yield packed
        return
    with blaming(package):
        file = package.open("rb")
    with file:
        yield file
