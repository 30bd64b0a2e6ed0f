"""Reads and writes problem files. SCIP gets only a tidied copy of one that has passed checks."""

import bz2
import ctypes
import gzip
import lzma
import re
import shutil
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MEGABYTE, blaming, read_limited
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import address_of
from tiltyard.worlds.milp.errors import ScipInputError, check
from tiltyard.worlds.milp.scip import dialects, syntax

MAX_FILE_BYTES = 1024 * MEGABYTE
FORMATS = ("lp", "mps", "cip", "cnf", "fzn", "opb", "osil", "pip", "wbo")


class _Packing(NamedTuple):
    name: str
    magic: bytes
    open: Callable[..., Any]


_PACKINGS = {
    ".gz": _Packing("gzip", b"\x1f\x8b", lambda file, mode: gzip.GzipFile("", mode, 9, file, 0)),
    ".bz2": _Packing("bzip2", b"BZh", bz2.open),
    ".xz": _Packing("xz", b"\xfd7zXZ", lzma.open),
}

_using_files = threading.Lock()
_printed: list[bytes] = []
_COLLECT = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)(
    lambda data, file, text: _printed.append(text or b"")
)


def format_of(path: Path) -> str:
    """Return the extension that names a file's format: in lower case, and from before any `.gz`."""
    unpacked = Path(path.stem) if path.suffix.lower() in _PACKINGS else path
    return unpacked.suffix.lower().removeprefix(".")


def read_problem(solver: Any, path: Path) -> None:
    """Read a file into a PySCIPOpt model, or raise `ScipError`."""
    with _complaining(path), tempfile.TemporaryDirectory() as folder:
        written = content = _content(path)
        kind, maximize = format_of(path), False
        if kind not in FORMATS:
            raise InputError(
                f"its name must end in .{', .'.join(FORMATS)}, or in one of these and then "
                f"{', '.join(_PACKINGS)}"
            )
        if kind == "lp":
            syntax.check_lp(written := syntax.tidied(content))
            content = dialects.plain_lp(written)
        elif kind == "mps":
            syntax.check_mps(written := syntax.tidied(content))
            content, maximize = dialects.plain_mps(written)
        copy = Path(folder, f"problem.{kind}")
        copy.write_bytes(content)
        with _collecting_errors(written):
            solver.readProblem(str(copy))
        if not solver.getNVars():
            raise InputError("it has no variables")
        if maximize:
            solver.setMaximize()
        if kind == "lp" and content != written:
            _restore_names(solver)
        if solver.getProbName() == str(copy):
            solver.setProbName(path.name.encode(errors="replace").decode())


def _restore_names(solver: Any) -> None:
    scip = address_of(solver)
    for items, count, name_of, rename in (
        (c.SCIPgetVars, c.SCIPgetNVars, c.SCIPvarGetName, c.SCIPchgVarName),
        (c.SCIPgetConss, c.SCIPgetNConss, c.SCIPconsGetName, c.SCIPchgConsName),
    ):
        for item in (ctypes.c_void_p * count(scip)).from_address(items(scip) or 0):
            if (name := dialects.as_written(name_of(item))) == name_of(item):
                continue
            if name.startswith(b"["):
                term = show(name.decode("latin-1"))
                raise InputError(f"a number comes directly before {term}. Put it in the brackets")
            check(rename(scip, item, name))


def write_problem(solver: Any, path: Path) -> None:
    """Write the original problem, with its names, in the format that the extension gives."""
    with _complaining(path), tempfile.TemporaryDirectory() as folder:
        if (kind := format_of(path)) not in FORMATS:
            raise InputError("its name must end in a format, such as .lp, .mps or .mps.gz")
        copy = Path(folder, f"problem.{kind}")
        with _collecting_errors(b""):
            solver.writeProblem(str(copy), verbose=False)
        packing = _PACKINGS.get(path.suffix.lower())
        try:
            with (
                copy.open("rb") as source,
                path.open("wb") as file,
                packing.open(file, "wb") if packing else file as target,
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
            first = (
                dialects.as_written(b"".join(_printed)).partition(b"\n")[0].decode(errors="replace")
            )
            cause = " ".join(first.rpartition("ERROR:")[2].split())[:300] or str(error)
            if at := re.search(r"in line (\d+)", cause):
                line = b"".join(content.split(b"\n", int(at[1]))[int(at[1]) - 1 :][:1])
                cause += f": {show(line.decode(errors='replace').strip())}"
            if "(':')" in cause:
                cause += ". In an LP file, a colon ends a row's name. Rename it, or write MPS"
            raise InputError(cause) from None
        finally:
            c.SCIPmessageSetErrorPrintingDefault()


def _content(path: Path) -> bytes:
    with path.open("rb") as stream:
        start = stream.peek(8)
        packing = next((each for each in _PACKINGS.values() if start.startswith(each.magic)), None)
        if not packing:
            return read_limited(stream, MAX_FILE_BYTES)
        try:
            with packing.open(stream, "rb") as unpacked:
                return read_limited(unpacked, MAX_FILE_BYTES)
        except (EOFError, OSError, lzma.LZMAError, zlib.error):
            fault = f"not a complete {packing.name} file. Download or compress it again"
            raise InputError(fault) from None
