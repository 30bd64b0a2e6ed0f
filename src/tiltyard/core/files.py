"""Reads users' files, within stated limits and with errors that name the file."""

import hashlib
import io
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from tiltyard.core.errors import InputError, show

MEGABYTE = 2**20
MAX_TOML_BYTES = MEGABYTE
MAX_TREE_FILES = 200_000
MAX_DEPTH = 100
MAX_TASK_LINES = 5_000_000

StrPath = str | os.PathLike[str]

# tomllib's time and memory grow with the square of the number of parts in a dotted key.
_KEY_PART = r"""[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*(?:{_KEY_PART})[ \t]*){{{MAX_DEPTH}}}")


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Prefix any error about a file's content with the file's name, or with a place in it."""
    try:
        yield
    except InputError as error:
        error.args = (f"{source}: {error}",)
        raise
    except OSError as error:
        raise InputError(f"{source}: cannot be read ({error.strerror or error})") from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source}: byte {error.start} is not UTF-8 text. Save the file as UTF-8"
        ) from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply") from None


def legible(path: StrPath) -> str:
    """Return a path, or a text that holds one, without the bytes that are not UTF-8."""
    return os.fspath(path).encode(errors="replace").decode()


def relative_path(path: Path, start: Path) -> str:
    """Return a path relative to a folder, with `/` between the parts."""
    with suppress(ValueError):  # They are on different drives.
        path = Path(os.path.relpath(path.resolve(), start.resolve()))
    return legible(path.as_posix())


def read_limited(stream: IO[bytes], limit: int) -> bytes:
    """Read a whole stream, unless it is longer than the limit."""
    chunks = []
    size = 0
    while chunk := stream.read(MEGABYTE):
        size += len(chunk)
        if size > limit:
            raise _too_large(limit)
        chunks.append(chunk)
    return b"".join(chunks)


def read_text(path: Path, limit: int) -> str:
    """Read a UTF-8 file, with or without a byte-order mark."""
    if path.stat().st_size > limit:
        raise _too_large(limit)
    with path.open("rb") as stream:
        return read_limited(stream, limit).decode("utf-8-sig")


def _too_large(limit: int) -> InputError:
    return InputError(f"larger than the limit of {limit // MEGABYTE:,} MB")


def read_task_text(path: Path, limit: int) -> str:
    """Read a file of tasks, unless it has so many lines that parsing it would take minutes."""
    text = read_text(path, limit)
    if max(text.count("\n"), text.count("\r")) > MAX_TASK_LINES:
        raise InputError(f"a file of tasks may have {MAX_TASK_LINES:,} lines. Split it")
    return text


def source_hash(paths: Iterable[Path]) -> str:
    """Return one SHA-256 of source files, whatever their line ends."""
    total = hashlib.sha256()
    for path in paths:
        with blaming(path):
            total.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file."""
    lines = io.StringIO(read_text(path, MAX_TOML_BYTES), newline=None).readlines()
    if _DEEP_KEY.search(text := "".join(lines)):
        raise InputError(f"a key has more than {MAX_DEPTH} dotted parts. Shorten it")
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = "".join(lines[int(at[1]) - 1 :][:1] if at else lines[-1:]).strip()
        hint = ". Write Windows paths with / or in 'single quotes'" if "\\" in line else ""
        raise InputError(f"not valid TOML: {error} in {show(line)}{hint}") from None
    try:
        json.dumps(table, default=str)
    except ValueError:  # Python reads such a number in hexadecimal, but cannot print it.
        raise InputError("a number has thousands of digits. Shorten it") from None
    return table
