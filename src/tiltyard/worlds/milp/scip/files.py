"""Reads and writes problem files.

SCIP takes many a broken LP or MPS file for another, valid problem. So it gets only a tidied copy
of a file that has passed the checks here.
"""

import codecs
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

MAX_FILE_BYTES = 1024 * MEGABYTE
FORMATS = ("lp", "mps", "cip", "cnf", "fzn", "opb", "osil", "pip", "wbo")

_GZIP_MAGIC = b"\x1f\x8b"
_TYPOGRAPHY = "\N{NO-BREAK SPACE}\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}≤≥\ufeff\u200b\u202f"
_STRAY = re.compile(b"|".join(character.encode() for character in _TYPOGRAPHY + "\0"))
_DECIMAL_COMMA = re.compile(rb",(?<=[0-9],)[0-9]+(?:[eE][-+]?[0-9]+)?(?!\S)")
_NUMBER_WITH_COMMA = re.compile(rb"(?:^|[\s=<>])[-+]?[0-9.]+,[0-9]")
_LP_START = re.compile(
    rb"\s*(?:(?:min|max)(?:imize|imum)?|subject\s+to|such\s+that|s\.?t\.?)(?!\S)", re.IGNORECASE
)
_LP_BOUNDS = re.compile(
    rb"\n[ \t]*bounds?[ \t]*\n(.*?)^[ \t]*"
    rb"(?:bin(?:ary|aries)?|gen(?:erals?)?|int(?:egers?)?|semi(?:s|-continuous)?|sos|end)(?!\S)",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_NOT_A_BOUND = re.compile(rb"^(?!.*(?:[<>=]|\sfree))[ \t]*\S", re.IGNORECASE | re.MULTILINE)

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
            content = _tidied(content)
            (_check_lp if kind == "lp" else _check_mps)(content)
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


def _tidied(content: bytes) -> bytes:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("it is in UTF-16. Save it as UTF-8")
    content = content.removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a \t\r\n")
    if not content:
        raise InputError("it is empty")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"


def _check_lp(content: bytes) -> None:
    text = re.sub(rb"\\[^\n]*", b"", content)
    _check_characters(text)
    if not _LP_START.match(text):
        place = _place(text, len(text) - len(text.lstrip()))
        raise InputError(f"{place}: an LP file begins with Minimize or Maximize, comments with \\")
    if text.rsplit(None, 1)[-1].lower() != b"end":
        raise InputError("its last word is not End. It is cut short, or else needs that line")
    # SCIP would take a misspelt heading, and the names under it, for variables without bounds.
    for bounds in _LP_BOUNDS.finditer(text):
        if stray := _NOT_A_BOUND.search(bounds[1]):
            place = _place(text, bounds.start(1) + stray.start())
            raise InputError(f"{place}: expected a bound, or Generals, Binaries or End")


def _check_mps(content: bytes) -> None:
    text = re.sub(rb"\n\*[^\n]*", b"\n", b"\n" + content)[1:]
    _check_characters(text)
    if b"\nROWS" not in b"\n" + text:
        raise InputError("an MPS file needs a line that begins with ROWS, in capitals")
    if b"\nENDATA" not in text:
        raise InputError("it has no line ENDATA. It is cut short, or else needs that line")


def _check_characters(text: bytes) -> None:
    if (not text.isascii() or b"\0" in text) and (stray := _STRAY.search(text)):
        place = _place(text, stray.start())
        raise InputError(f"{place}: replace {stray[0].decode()!a} with plain ASCII")
    for comma in _DECIMAL_COMMA.finditer(text):
        word_start = max(comma.start() - 40, 0)
        if _NUMBER_WITH_COMMA.search(text, word_start, comma.end()):
            place = _place(text, comma.start())
            raise InputError(f"{place}: write numbers with a decimal point, and no comma")


def _place(text: bytes, offset: int) -> str:
    line = text[text.rfind(b"\n", 0, offset) + 1 :].partition(b"\n")[0]
    number = text.count(b"\n", 0, offset) + 1
    return f"line {number}, {show(line.decode(errors='replace').strip())}"
