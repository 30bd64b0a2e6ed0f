"""The CSV files of Canvas, Moodle and Gradescope: rosters to read, and grades to import."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MEGABYTE, blaming, read_text
from tiltyard.results.tables import to_csv

SYSTEMS = ("canvas", "moodle", "gradescope")
MAX_ROSTER_BYTES, MAX_STUDENTS, MAX_CELL_CHARACTERS = 50 * MEGABYTE, 50_000, 1000
_ROWS_BEFORE_HEADING = 50

_HEADINGS = {
    "name": ("student", "name", "fullname", "studentname"),
    "first_name": ("firstname", "givenname"),
    "last_name": ("lastname", "surname", "familyname"),
    "email": ("email", "emailaddress"),
    "login": ("sisloginid", "loginid", "username"),
    "number": ("sisuserid", "idnumber", "sid", "studentid"),
    "canvas_id": ("id",),
    "section": ("section", "sections"),
    "team": ("team",),
    "role": ("role",),
}
KEYS = ("email", "login", "number", "canvas_id")
"""The fields by which a student is known."""
_NO_STUDENTS = ("points possible", "student, test", "test student", "total", "average")
_ROUNDED = re.compile(r"\d[.,]?\d*E\+\d+", re.IGNORECASE)


class Person(NamedTuple):
    """A row of a roster. What it does not give is empty."""

    system: str
    name: str
    first_name: str
    last_name: str
    email: str
    login: str
    number: str
    canvas_id: str
    section: str


class Grade(NamedTuple):
    """A student's row in the grades. `points` is None while there can be no grade yet."""

    person: Person
    points: float | None
    reason: str


def keys_of(person: Person) -> set[tuple[str, str]]:
    """Return what identifies a student. Spreadsheets drop the zeros in front of a number."""
    values = {name: getattr(person, name).casefold().lstrip("0") for name in KEYS}
    return {(name, value) for name, value in values.items() if value}


def read_roster(path: Path) -> list[tuple[Person, str]]:
    """Return the students of a roster or a gradebook, each with the name of a team, if any."""
    with blaming(path):
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
            raise InputError("this is a spreadsheet. Save it as CSV UTF-8")
        try:
            students = list(_students(read_text(path, MAX_ROSTER_BYTES)))
        except csv.Error as error:
            raise InputError(f"not valid CSV: {error}. Export it again") from None
        if not students:
            raise InputError("it lists no student below its headings. Export the roster again")
    return students


def _students(text: str) -> Iterator[tuple[Person, str]]:
    heading, rows = _split(text)
    columns = {
        field: heading.index(name)
        for field, names in _HEADINGS.items()
        for name in reversed(names)
        if name in heading
    }
    system = "moodle" if {"emailaddress", "idnumber"} & {*heading} else "gradescope"
    system = "canvas" if {"student", "id"} <= {*heading} or "sisloginid" in heading else system
    seen: dict[tuple[str, str], tuple[int, Person]] = {}
    for count, (line, row) in enumerate(rows):
        with blaming(f"line {line}"):
            if count > MAX_STUDENTS:
                raise InputError(f"a roster may have at most {MAX_STUDENTS:,} students. Split it")
            if "".join(row[len(heading) :]).strip():
                raise InputError(
                    "it has more cells than there are headings. "
                    "If a name contains a comma, put it in double quotes"
                )
            cells = {field: _cell(row, columns.get(field)) for field in _HEADINGS}
            team, role = cells.pop("team"), cells.pop("role").lower()
            cells["name"] = cells["name"] or f"{cells['first_name']} {cells['last_name']}".strip()
            person = Person(system, **cells)
            is_filler = person.name.lower() in _NO_STUDENTS and "@" not in person.email
            is_staff = role and "student" not in role
            if is_filler or is_staff or not any(cells.values()) or list(map(_fold, row)) == heading:
                continue
            if not (keys := keys_of(person)):
                raise InputError(f"{show(person.name)} has no e-mail address, login or ID. Add one")
            if not person.name:
                raise InputError("the student has no name. Add one, or remove the row")
            for other_line, other in (seen[key] for key in keys if key in seen):
                if (keys_of(other), other.name) != (keys, person.name):
                    raise InputError(
                        f"{show(person.name)} shares an ID or address with line {other_line}. "
                        "Give each student their own"
                    )
            if not keys & seen.keys():  # A student in two sections is listed twice.
                seen |= dict.fromkeys(keys, (line, person))
                yield person, team


def _split(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """Return the heading, and the rows below it with their lines. A title may come first."""
    names = {*_HEADINGS["name"], *_HEADINGS["last_name"], *_HEADINGS["first_name"]}
    keys = {name for field in KEYS for name in _HEADINGS[field]}
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        for row in islice(reader, _ROWS_BEFORE_HEADING):
            heading = list(map(_fold, row))
            if names & {*heading} and keys & {*heading}:
                return heading, ((reader.line_num, each) for each in reader)
    raise InputError(
        "no row has headings for a name and for an e-mail address or ID. "
        f"The file begins with {show(text.lstrip()[:70])}. "
        "Export it in English, or call its columns Name and Email"
    )


def _fold(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _cell(row: Sequence[str], column: int | None) -> str:
    text = row[column].strip() if column is not None and column < len(row) else ""
    if len(text) > MAX_CELL_CHARACTERS or {*text} & {*"\0\r\n"}:
        raise InputError(f"the cell {show(text)} is not a name or ID. Look for a stray quote")
    if _ROUNDED.fullmatch(text):
        raise InputError(f"a spreadsheet has rounded an ID to {text}. Export the file again")
    return " ".join(re.sub(r"^(\d+)\.0$", r"\1", text).split())  # As pandas writes an ID.


def grades_csv(grades: Iterable[Grade], system: str, title: str, most: float | None) -> bytes:
    """Return grades as a system imports them, in the column `title`."""
    rows = [_row(*each, system, title) for each in grades]
    if system == "canvas":
        rows.insert(0, dict.fromkeys(rows[0], "") | {"Student": "Points Possible", title: most})
    return to_csv(rows)


def _row(
    who: Person, points: float | None, reason: str, system: str, title: str
) -> dict[str, object]:
    if system == "canvas":
        keys = {
            "ID": who.canvas_id,
            "SIS User ID": who.number,
            "SIS Login ID": who.login or who.email,
        }
        return {"Student": who.name, **keys, "Section": who.section, "Notes": reason, title: points}
    if system == "moodle":
        names = {"First name": who.first_name, "Last name": who.last_name or who.name}
        keys = {"ID number": who.number, "Username": who.login, "Email address": who.email}
        return {**names, **keys, title: points, f"{title} (Feedback)": reason}
    return {"Name": who.name, "SID": who.number, "Email": who.email, title: points, "Notes": reason}
