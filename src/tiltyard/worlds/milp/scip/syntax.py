"""Finds the faults of LP and MPS files for which SCIP would silently read another problem."""

import codecs
import re

from tiltyard.core.errors import InputError, show

_TYPOGRAPHY = "\N{NO-BREAK SPACE}\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}≤≥\ufeff\u200b\u202f"
_CONTROLS = "".join(map(chr, (*range(9), *range(14, 17))))
_STRAY = re.compile(b"|".join(character.encode() for character in _TYPOGRAPHY + _CONTROLS))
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
_LP_FAULTS = {
    re.compile(rb"end(?<=\send)\s+[^\s:]"): "nothing but comments may follow End",
    re.compile(rb"nan(?<=[\s<>=+-]nan)(?!\S)"): "nan is not a number",
    re.compile(rb"\s\d++_[^\s:]*+(?!\s*:)"): "a name may not begin with a digit",
}
_LP_KEYWORD = re.compile(
    rb"(?:m(?:in|ax)(?:imize|imum)?|s(?:t\.?|\.t\.|emis?|os)|bounds?|bin(?:ary|aries)?|"
    rb"gen(?:erals?)?|int(?:egers?)?|end)(?=[ \t]*[-+<>=\n])"
)
# What comes before a variable: a sign that follows no comparison, or a row's name.
_TERM_BEGUN = re.compile(rb"(?:(?:^|[^<>=\s])\s*[-+]|:)\s*(?:[\d.][\d.e+-]*\s+)?$")
_MPS_SECTION = re.compile(
    rb"\n(ROWS|USERCUTS|LAZYCONS|COLUMNS|RHS|RANGES|BOUNDS)\b.*((?s:.*?))(?=\n\S|\Z)"
)
_MPS_MARKERS = ([b"'MARKER'", b"'INTORG'"], [b"'MARKER'", b"'INTEND'"])
_NUMBER = re.compile(rb"[-+]?(?:(?:\d++\.?\d*+|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)


def tidied(content: bytes) -> bytes:
    """Return a text without a byte-order mark, and with plain line ends."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("it is in UTF-16. Save it as UTF-8")
    content = content.removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a \t\r\n")
    if not content:
        raise InputError("it is empty")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"


def check_lp(content: bytes) -> None:
    """Raise `InputError` if SCIP would misread a tidied LP file."""
    text = re.sub(rb"\\[^\n]*", b"", content)
    _check_characters(text)
    if not _LP_START.match(text):
        place = _place(text, len(text) - len(text.lstrip()))
        raise InputError(f"{place}: an LP file begins with Minimize or Maximize, comments with \\")
    if text.rsplit(None, 1)[-1].lower() != b"end":
        raise InputError("its last word is not End. Add that line, unless the file is cut short")
    lowered = text.lower()
    _check_keywords(text, lowered)
    for pattern, fault in _LP_FAULTS.items():
        if found := pattern.search(lowered):
            raise InputError(f"{_place(text, found.start() + 1)}: {fault}")
    # SCIP would take a misspelt heading, and the names under it, for variables without bounds.
    for bounds in _LP_BOUNDS.finditer(text):
        if stray := _NOT_A_BOUND.search(bounds[1]):
            place = _place(text, bounds.start(1) + stray.start())
            raise InputError(f"{place}: expected a bound, or Generals, Binaries or End")


def _check_keywords(text: bytes, lowered: bytes) -> None:
    """SCIP takes a variable named `gen` or `max` for a heading, even in the middle of a sum."""
    for word in _LP_KEYWORD.finditer(lowered):
        before = lowered[max(word.start() - 60, 0) : word.start()].rpartition(b"\n")[2]
        if _TERM_BEGUN.search(before):
            name = show(text[word.start() : word.end()].decode())
            fault = f"{name} is a heading of the LP format. Rename the variable, or write MPS"
            raise InputError(f"{_place(text, word.start())}: {fault}")


def check_mps(content: bytes) -> None:
    """Raise `InputError` if SCIP would misread a tidied MPS file."""
    text = re.sub(rb"\n\*[^\n]*", b"\n", b"\n" + content)[1:]
    _check_characters(text)
    if b"\nROWS" not in b"\n" + text:
        raise InputError("an MPS file needs a line that begins with ROWS, in capitals")
    if b"\nNAME" not in b"\n" + text:
        raise InputError("an MPS file needs a line that begins with NAME, before ROWS")
    if b"\nENDATA" not in text:
        raise InputError("it has no line ENDATA. Add that line, unless the file is cut short")
    # SCIP would skip an unknown row, and read a number only as far as it makes sense.
    rows: set[bytes] = set()
    for section in _MPS_SECTION.finditer(text):
        fault_of = _MPS_CHECKS[section[1]]
        for line in section[2].split(b"\n"):
            fields = line.partition(b" $")[0].split()
            if fault := fault_of(fields, rows) if fields else _check_remark(line, rows):
                at = text.index(b"\n" + line + b"\n", section.start()) + 1
                raise InputError(f"{_place(text, at)}: {fault}")


def _add_row(fields: list[bytes], rows: set[bytes]) -> str | None:
    rows.add(fields[-1])
    return None if len(fields) == 2 else "expected a type, and a name without spaces"


def _check_entries(fields: list[bytes], rows: set[bytes]) -> str | None:
    for at in range(len(fields) % 2, len(fields), 2):
        if fields[at] not in rows:
            if fields[1:] in _MPS_MARKERS:
                return None
            name = show(fields[at].decode(errors="replace"))
            return f"{name} is not listed under ROWS, or a name on this line has a space"
        if not _NUMBER.fullmatch(fields[at + 1]):
            return _no_number(fields[at + 1])
    return None


def _check_remark(line: bytes, rows: set[bytes]) -> str | None:
    words = line.split()
    is_entry = len(words) > 2 and words[1] in rows and _NUMBER.fullmatch(words[2])
    return "a name may not begin with $, which starts a comment" if is_entry else None


def _check_bound(fields: list[bytes], rows: set[bytes]) -> str | None:
    has_value = fields[0] in (b"UP", b"LO", b"FX", b"LI", b"UI")
    return _no_number(fields[-1]) if has_value and not _NUMBER.fullmatch(fields[-1]) else None


_MPS_CHECKS = {
    **dict.fromkeys((b"ROWS", b"USERCUTS", b"LAZYCONS"), _add_row),
    **dict.fromkeys((b"COLUMNS", b"RHS", b"RANGES"), _check_entries),
    b"BOUNDS": _check_bound,
}


def _no_number(word: bytes) -> str:
    return f"{show(word.decode(errors='replace'))} is not a number such as 1500.5 or 1.5e3"


def _check_characters(text: bytes) -> None:
    is_plain = text.isascii() and not any(control in text for control in _CONTROLS.encode())
    if not is_plain and (stray := _STRAY.search(text)):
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
