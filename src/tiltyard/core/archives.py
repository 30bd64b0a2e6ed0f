"""Reads the files of a folder, a zip or a tar archive, within limits and without extracting it."""

import gzip
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Self

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MAX_DEPTH, MAX_TREE_FILES, MEGABYTE, blaming

MAX_NAME_CHARACTERS = 1000
MAX_UNPACKED_BYTES = 8192 * MEGABYTE

_TAR_SUFFIX = re.compile(r"\.(tar|tar\.gz|tgz)\Z", re.IGNORECASE)
# zipfile raises RuntimeError for a password, and its subclass for an unknown compression.
_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
)


def archive_stem(path: Path) -> str:
    """Return a file's name without `.zip`, `.tar.gz` or the like."""
    return _TAR_SUFFIX.sub("", path.name) if _TAR_SUFFIX.search(path.name) else path.stem


class FileTree:
    """The files of a folder or archive, by their relative names with `/` between the parts.

    The metadata files that macOS adds to an archive are left out.
    """

    def __init__(self, path: Path, *, max_files: int = MAX_TREE_FILES) -> None:
        self.path, self._files = path, ExitStack()
        self._archive: zipfile.ZipFile | tarfile.TarFile | None = None
        self._members: dict[str, Any] = {}
        with blaming(path), ExitStack() as unless_listed:
            unless_listed.push(self._files)
            for given, member in self._list():
                name = given.replace("\\", "/")
                if len(name) > MAX_NAME_CHARACTERS or name.count("/") > MAX_DEPTH:
                    raise InputError(
                        f"the name {show(name)} is too long. It may have "
                        f"{MAX_NAME_CHARACTERS:,} characters, and be {MAX_DEPTH} folders deep"
                    )
                if not name.endswith("/") and not _is_macos_metadata(name):
                    self._members[name] = member
                if len(self._members) > max_files:
                    raise InputError(f"holds more than {max_files:,} files")
            unless_listed.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._members))

    def in_stored_order(self) -> list[str]:
        """Return the names in the order in which a compressed stream can be read in one pass."""
        if isinstance(self._archive, tarfile.TarFile):
            return sorted(self._members, key=lambda name: self._members[name].offset)
        return list(self)

    def find(self, file_name: str) -> list[str]:
        """Return the files of that name in any subfolder, whatever their letter case."""
        return [name for name in self if name.rpartition("/")[2].lower() == file_name]

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Open a file. An `InputError` raised while it is open gets its name."""
        with blaming(f"{self.path}/{name}"):
            if name not in self._members:
                raise InputError("no such file")
            if not self._archive:
                with (self.path / name).open("rb") as stream:
                    yield stream
                return
            try:
                with self._open_member(self._archive, self._members[name]) as stream:
                    yield stream
            except RecursionError:
                raise
            except _ERRORS as error:
                raise InputError(f"cannot be unpacked ({error})") from None

    @staticmethod
    def _open_member(archive: zipfile.ZipFile | tarfile.TarFile, member: Any) -> IO[bytes]:
        if isinstance(archive, zipfile.ZipFile):
            return archive.open(member)
        if not member.isreg() or not (stream := archive.extractfile(member)):
            raise InputError(
                "it is a link or a device. Pack the file itself, as with "
                "tar --dereference --hard-dereference"
            )
        return stream

    def _list(self) -> Iterator[tuple[str, Any]]:
        if self.path.is_dir():
            for folder, subfolders, files in os.walk(self.path):
                subfolders[:] = [name for name in subfolders if not name.startswith(".")]
                relative = Path(folder).relative_to(self.path)
                yield from (((relative / name).as_posix(), None) for name in files)
            return
        file = self._files.enter_context(self.path.open("rb"))
        # Browsers and upload forms rename files, and unpack a .tar.gz to a .tar without saying so.
        start = file.read(262)
        file.seek(0)
        is_gzip = start.startswith(b"\x1f\x8b")
        try:
            if is_gzip or (start.endswith(b"ustar") and not start.startswith(b"PK\3\4")):
                yield from self._list_tar(gzip.GzipFile(fileobj=file) if is_gzip else file)
            else:
                self._archive = self._files.enter_context(zipfile.ZipFile(file))
                yield from ((name, name) for name in self._archive.namelist())
        except (*_ERRORS, IndexError, OverflowError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                "not a complete zip file or .tar.gz. Download or pack it again"
            ) from None

    def _list_tar(self, stream: Any) -> Iterator[tuple[str, Any]]:
        guard: Any = _HeaderLimit(stream)
        self._archive = self._files.enter_context(tarfile.TarFile(fileobj=guard))
        for count, member in enumerate(self._archive):
            if count > 2 * MAX_TREE_FILES:
                raise InputError(f"holds more than {MAX_TREE_FILES:,} files")
            if not 0 <= member.size <= MAX_UNPACKED_BYTES - member.offset_data:
                raise InputError(f"unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GB")
            if not member.isdir():
                yield member.name.removeprefix("./"), member
        guard.allowance = None
        while stream.read(MEGABYTE):  # Only at its end does gzip compare its checksum.
            if stream.tell() > MAX_UNPACKED_BYTES:
                raise InputError(f"unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GB")


class _HeaderLimit:
    """Limits what a tar archive's headers may hold, since tarfile keeps them all in memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.seekable = stream.seekable
        self.allowance: int | None = 2048 * MAX_TREE_FILES

    def read(self, size: int) -> bytes:
        if self.allowance is not None:
            self.allowance -= size
            if not 0 <= size <= 16384 or self.allowance < 0:
                raise InputError("its headers are too long. Pack it again")
        return self._stream.read(size)


def _is_macos_metadata(name: str) -> bool:
    return "__MACOSX/" in name or name.rpartition("/")[2].startswith(("._", ".DS_Store"))
