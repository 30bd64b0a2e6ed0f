"""Finds the edits in what a language model has written."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, product
from typing import Any

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import blaming
from tiltyard.worlds.builder.grids import COLOURS, Block, as_block

MAX_REPLY_CHARACTERS, MAX_EDITS = 1_000_000, 10_000

_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-") | {0x2019: "'"}
_THOUGHT = "(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_ADDING = r"add|place|put|set|build|stack"
_REMOVING = r"remove|break|delete|destroy|erase|clear|pick"
_RECOLOURING = r"replace|recolou?r|repaint|paint|change"
_VERB = rf"(?<![a-z])({_ADDING}|{_REMOVING}|{_RECOLOURING})(?![a-z])"
_COLOUR = rf"(?<![a-z])(?:{'|'.join(COLOURS[1:])})(?![a-z])"
_NEGATION = r"n't\b|\b(?:not|dont|cannot|never|avoid|no need|instead of|rather than|without)\b"
_NUMBER = r"-?\d{1,9}(?:\.\d{1,9})?"
_AXIS = rf"""(?:([xyz])["']? ?[=:]? ?)?({_NUMBER})"""
_CELL = (
    r"(?<![\w.-])(?<!\d[ ,])(?<!\d, )"
    + r"""[ \t,;|"']{1,8}(?:and )?""".join([_AXIS] * 3)
    + r"(?![ ,]{0,3}-?\d|\.\d)"
)
# What may come between two cells of one command.
_JOINING = rf"(?:\W|and|then|also|another|at|an?\b|one|blocks?|{_COLOUR}){{0,40}}"


def parse_edits(text: str) -> list[Block]:
    r"""Extract the edits from a model's reply, such as `add red (0, -1, 2)` or `remove 0 0 0`.

    It reads plain lines, prose, tables, function calls and JSON. It skips other text, `<think>`
    blocks, negated edits, and edits that are unclear or outside the build zone.

    Raises:
        InputError: The reply has edits, but none of them is valid. The message names the first
            problem, so you can send it back to the model.

    Examples:
        >>> parse_edits("Sure!\n1. Add red at (0, -1, 2)\n2. remove 0 0 0\nDo not add blue 1 1 1")
        [Block(x=0, y=-1, z=2, colour=3), Block(x=0, y=0, z=0, colour=0)]
    """
    if not isinstance(text, str) or len(text) > MAX_REPLY_CHARACTERS:
        raise InputError(
            f"the reply is {show(text)}, but must be text of at most "
            f"{MAX_REPLY_CHARACTERS:,} characters"
        )
    faults: list[InputError] = []
    for part in _parts(_without_thoughts(text.translate(_DASHES).lower())):
        edits: list[Block] = []
        for number, line, command in _commands(_json_as_lines(part)):
            try:
                with blaming(f"line {number}"):
                    edits += _edits(line, *command)
            except InputError as fault:
                faults = faults or [fault]
            if len(edits) > MAX_EDITS:
                raise InputError(f"the reply has over {MAX_EDITS:,} edits. Name each cell once")
        if edits:
            return edits
    if faults:
        raise faults[0]
    return []


def _blank(text: str) -> str:
    """Keep only the line breaks, so that the lines after keep their numbers."""
    return "\n" * text.count("\n")


def _without_thoughts(text: str) -> str:
    """Drop reasoning. A chat template may hold its opening tag, and a limit may cut off its end."""
    first, *rest = re.split(rf"(</?{_THOUGHT}>)", text)
    kept, depth = [first], 0
    for tag, after in zip(rest[::2], rest[1::2], strict=True):
        if tag.startswith("</") and not depth:
            kept = [_blank("".join(kept))]
        depth = max(depth + (-1 if tag.startswith("</") else 1), 0)
        kept.append(_blank(after) if depth else after)
    return "".join(kept)


def _parts(text: str) -> Iterator[str]:
    """Yield what a reply marks as its answer, and then the whole of it."""
    marks = list(re.finditer(r"<answer>|final answer|^\W{0,4}answer\W{0,4}:", text, re.MULTILINE))
    answers = [_blank(text[: marks[-1].end()]) + text[marks[-1].end() :]] if marks else []
    for each in (*answers, text):
        if len(pieces := each.split("```")) > 1:
            yield " ".join(piece if at % 2 else _blank(piece) for at, piece in enumerate(pieces))
        yield each


def _json_as_lines(text: str) -> str:
    """Write each innermost JSON object, and each list like `[0, -1, 2, "red"]`, as a command."""

    def rewrite(found: re.Match[str]) -> str:
        with suppress(ValueError, RecursionError):
            if command := _json_command(json.loads(found[0].replace("'", '"'))):
                return f"; {command};{_blank(found[0])}"
        return found[0]

    listed = rf"""\[(?:\s*{_NUMBER}\s*,){{3}}\s*(?:["']\w+["']|\d)\s*\]"""
    return re.sub(rf"\{{[^{{}}]*\}}|{listed}", rewrite, text)


def _json_command(value: Any) -> str | None:
    if isinstance(value, list):
        value = dict(zip(("x", "y", "z", "colour"), value, strict=True))
    lists = [each for each in value.values() if isinstance(each, list) and len(each) == 3]
    cell = [value[axis] for axis in "xyz" if axis in value] or next(iter(lists), [])
    colour = value.get("colour", value.get("color"))
    colour = COLOURS[colour] if type(colour) is int and 0 <= colour < len(COLOURS) else colour
    words = " ".join(each for each in (*value.values(), colour) if isinstance(each, str))
    verb, named = re.search(_VERB, words), re.search(_COLOUR, words)
    if not cell or not (verb or colour or named) or any(isinstance(at, list) for at in cell):
        return None
    if colour == "empty" or (verb and re.fullmatch(_REMOVING, verb[0])):
        return f"remove {' '.join(map(str, cell))}"
    return f"add {named[0] if named else colour} {' '.join(map(str, cell))}"


def _commands(text: str) -> Iterator[tuple[int, str, tuple[str, str]]]:
    """Yield each verb and what follows it, with its line. Listed cells have their heading's."""
    heading: tuple[str, str] | None = None
    is_forbidden = False
    for number, line in enumerate(text.splitlines(), 1):
        before, *rest = re.split(_VERB, re.split(r"(?<=[\d)] )\s*(?:#|//)", line)[0])
        item = re.sub(r"^\s*(?:\d+[.)]|[-*\u2022]) ", "", line)
        if heading and not rest and re.match(rf"\W{{0,4}}(?:{_COLOUR}\W{{0,4}})?{_CELL}", item):
            yield number, line, (heading[0], f"{heading[1]} {item}")
        elif line.strip():
            heading = None
        is_listed = is_forbidden and item != line
        is_negated = is_listed
        for verb, after in zip(rest[::2], rest[1::2], strict=True):
            clause = re.split(r"[.;:!,]\s|\b(?:but|so|then)\b", before[-200:])[-1]
            goes_on = is_negated and (is_listed or bool(re.search(r"\bn?or\b", clause)))
            is_negated, before = goes_on or bool(re.search(_NEGATION, clause)), after
            if is_negated:
                continue
            if len(re.findall(_NUMBER, after)) > 1:
                yield number, line, (verb, after)
            elif after.rstrip("* ").endswith(":"):
                heading = verb, re.sub(_NUMBER, "", after)
        if line.strip() and not is_listed:
            is_forbidden = line.rstrip("* ").endswith(":") and bool(re.search(_NEGATION, line))


def _edits(line: str, verb: str, rest: str) -> list[Block]:
    """Return the edits of one command. What follows its last cell is an explanation."""
    cells = list(re.finditer(_CELL, rest))
    is_removal = re.fullmatch(_REMOVING, verb)
    colours = re.findall(_COLOUR, re.split(r"\.\s|;", rest)[0]) or re.findall(_COLOUR, rest)
    if not cells or not (is_removal or colours):
        if cells or re.search(rf"{_NUMBER}\W{{1,3}}{_NUMBER}", rest):
            raise InputError(f"{show(line)} is not `add COLOUR X Y Z` or `remove X Y Z`")
        return []
    is_recolouring = re.fullmatch(_RECOLOURING, verb)
    colour = "empty" if is_removal else colours[-1 if is_recolouring else 0]
    edits = [_block(cells[0], colour)]
    for last, cell in pairwise(cells):
        between = rest[last.end() : cell.start()]
        if len(edits) > MAX_EDITS:
            return edits
        if re.fullmatch(r"\W*(?:to|through)\W*", between):
            edits += _box(edits.pop(), _block(cell, colour))
        elif re.fullmatch(_JOINING, between):
            colour = colour if is_removal else [colour, *re.findall(_COLOUR, between)][-1]
            edits.append(_block(cell, colour))
        else:
            break
    count = re.match(r"\W*(\d{1,4}) (?:\w+ )?blocks", rest)
    if count and int(count[1]) != len(edits):
        raise InputError(f"{show(line)} is not `add COLOUR X Y Z` or `remove X Y Z` for each block")
    return edits


def _block(cell: re.Match[str], colour: str) -> Block:
    names, numbers = cell.groups()[::2], cell.groups()[1::2]
    order = [names.index(axis) for axis in "xyz"] if {*names} == {*"xyz"} else range(3)
    return as_block(
        [*(float(numbers[at]) if "." in numbers[at] else int(numbers[at]) for at in order), colour]
    )


def _box(first: Block, last: Block) -> list[Block]:
    spans = [range(min(pair), max(pair) + 1) for pair in zip(first[:3], last[:3], strict=True)]
    return [Block(x, y, z, first.colour) for x, y, z in product(*spans)]
