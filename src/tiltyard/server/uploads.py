"""Writes an upload to disk as it arrives, under its hash. Nothing here looks inside it."""

import errno
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

from django.core.files.uploadhandler import FileUploadHandler, SkipFile, StopUpload
from django.http import HttpRequest, UnreadablePostError
from django.http.multipartparser import MultiPartParserError

from tiltyard.core.files import MEGABYTE
from tiltyard.server.config import UPLOADS
from tiltyard.server.refusals import RefusedError
from tiltyard.server.startup import current

FIELD, UNFINISHED_PREFIX = "package", ".unfinished-"
_FORM_BYTES = 100_000


class Upload(FileUploadHandler):
    """The file in the field `package` of a request."""

    chunk_size = MEGABYTE

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self.sha256, self.name = "", ""
        self._folder = current().folder / UPLOADS
        self._hash, self._size = hashlib.sha256(), 0
        self._file: Any = None
        self._fault: RefusedError | None = None

    def new_file(self, field_name: str, file_name: str, *_: Any, **__: Any) -> None:
        if field_name != FIELD or self._file:
            raise SkipFile
        self.name = file_name[-200:]
        with self._writing():
            self._file = tempfile.NamedTemporaryFile(  # noqa: SIM115 (`receiving` closes it)
                buffering=0, dir=self._folder, prefix=UNFINISHED_PREFIX, delete=False
            )

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._size += len(raw_data)
        if self._size > _limit():
            self._fault = _too_large()
            raise StopUpload
        self._hash.update(raw_data)
        with self._writing():
            rest = memoryview(raw_data)
            while rest:
                rest = rest[self._file.write(rest) :]

    def file_complete(self, file_size: int) -> None:
        with self._writing():
            os.fsync(self._file.fileno())
        self.sha256 = self._hash.hexdigest()

    def keep(self) -> None:
        """Give the file its name, in a way that outlasts a loss of power."""
        self._file.close()
        Path(self._file.name).replace(self._folder / self.sha256)
        with suppress(PermissionError):  # Windows cannot open a folder.
            descriptor = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            self._fault = disk_full()
            raise StopUpload from None


def disk_full() -> RefusedError:
    """Return the answer to a request for which there is no room."""
    message = "The server's disk is full, so nothing was stored or counted. Tell the organiser."
    return RefusedError(HTTPStatus.INSUFFICIENT_STORAGE, message)


@contextmanager
def receiving(request: HttpRequest) -> Iterator[Upload]:
    """Read a request's body, and yield its file, which is deleted unless `keep` is called."""
    length = request.META.get("CONTENT_LENGTH") or ""
    if not length.isdecimal():
        raise RefusedError(HTTPStatus.LENGTH_REQUIRED, "Send the header Content-Length.")
    if int(length) > _limit() + _FORM_BYTES:
        raise _too_large()
    request.upload_handlers = [upload := Upload(request)]
    try:
        try:
            request.POST  # noqa: B018 (this reads the body)
        except (UnreadablePostError, MultiPartParserError):
            message = "The upload was cut short or malformed, and does not count. Send it again."
            raise RefusedError(HTTPStatus.BAD_REQUEST, message) from None
        if upload._fault:
            raise upload._fault
        if not upload.sha256:
            message = f"Send a zip or .tar.gz as the multipart field `{FIELD}`."
            raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, message)
        yield upload
    finally:
        if upload._file:
            upload._file.close()
            Path(upload._file.name).unlink(missing_ok=True)


def _limit() -> int:
    return current().config.upload_mb * MEGABYTE


def _too_large() -> RefusedError:
    megabytes = current().config.upload_mb
    message = f"An upload may be at most {megabytes:,} MB. Leave out the files it does not need."
    return RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
