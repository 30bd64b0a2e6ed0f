"""Reads and writes problem files. SCIP gets only a tidied copy of one that has passed checks."""

import ctypes
import gzip
import re
import shutil
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MEGABYTE, blaming, read_limited
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.errors import ScipInputError
from tiltyard.worlds.milp.scip import syntax

MAX_FILE_BYTES = 1024 * MEGABYTE
FORMATS = ("lp", "mps", "cip", "cnf", "fzn", "opb", "osil", "pip", "wbo")

_GZIP_MAGIC = b"\x1f\x8b"

_using_files = threading.Lock()
_printed: list[bytes] = []
_COLLECT = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)(
    lambda data, file, text: _printed.append(text or b"")
)


def format_of(path: Path) -> str:
    """Return the extension that names a file's format: in lower case, and from before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix.removeprefix(".")


def read_problem(solver: Any, path: Path) -> None:
    """Read a file into a PySCIPOpt model, or raise `ScipError`."""
    with _complaining(path), tempfile.TemporaryDirectory() as folder:
        content = _content(path)
        kind = format_of(path)
        if kind not in FORMATS:
            raise InputError(
                f"its name must end in .{', .'.join(FORMATS)}, or one of these and .gz"
            )
        if kind in ("lp", "mps"):
            content = syntax.tidied(content)
            (syntax.check_lp if kind == "lp" else syntax.check_mps)(content)
        copy = Path(folder, f"problem.{kind}")
        copy.write_bytes(content)
        with _collecting_errors(content):
            solver.readProblem(str(copy))
        if not solver.getNVars():
            raise InputError("it has no variables")
        if solver.getProbName() == str(copy):
            solver.setProbName(path.name.encode(errors="replace").decode())


def write_problem(solver: Any, path: Path) -> None:
    """Write the original problem, with its names, in the format that the extension gives."""
    with _complaining(path), tempfile.TemporaryDirectory() as folder:
        if (kind := format_of(path)) not in FORMATS:
            raise InputError("its name must end in a format, such as .lp, .mps or .mps.gz")
        copy = Path(folder, f"problem.{kind}")
        with _collecting_errors(b""):
            solver.writeProblem(str(copy), verbose=False)
        is_packed = path.suffix.lower() == ".gz"
        try:
            with (
                copy.open("rb") as source,
                gzip.GzipFile(path, "wb", mtime=0) if is_packed else path.open("wb") as target,
            ):
                shutil.copyfileobj(source, target)
        except OSError as error:
            raise InputError(f"cannot be written ({error.strerror})") from None


@contextmanager
def _complaining(path: Path) -> Iterator[None]:
    try:
        with blaming(path):
            yield
    except InputError as error:
        raise ScipInputError(str(error)) from None


@contextmanager
def _collecting_errors(content: bytes) -> Iterator[None]:
    """Raise what SCIP would print. The hook for that is one for the whole process."""
    with _using_files:
        _printed.clear()
        c.SCIPmessageSetErrorPrinting(_COLLECT, None)
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            first = b"".join(_printed).partition(b"\n")[0].decode(errors="replace")
            cause = " ".join(first.rpartition("ERROR:")[2].split())[:300] or str(error)
            if at := re.search(r"in line (\d+)", cause):
                line = b"".join(content.split(b"\n", int(at[1]))[int(at[1]) - 1 :][:1])
                cause += f": {show(line.decode(errors='replace').strip())}"
            raise InputError(cause) from None
        finally:
            c.SCIPmessageSetErrorPrintingDefault()


def _content(path: Path) -> bytes:
    with path.open("rb") as stream:
        if not stream.peek(2).startswith(_GZIP_MAGIC):
            return read_limited(stream, MAX_FILE_BYTES)
        try:
            with gzip.open(stream) as unpacked:
                return read_limited(unpacked, MAX_FILE_BYTES)  # type: ignore[arg-type]
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError("not a whole gzip file. Download or pack it again") from None
