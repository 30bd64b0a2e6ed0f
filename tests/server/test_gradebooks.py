import csv
import io

import pytest

from tiltyard import InputError
from tiltyard.server.gradebooks import Grade, grades_csv, keys_of, read_roster

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (4821),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"One, Zoë",101,0017,zone,RL-1,9.00,90
"Two, Student",102,0018,stwo,RL-1,,
"Student, Test",103,,5f3a9c,RL-1,,
"""
MOODLE = """\
"First name","Last name","ID number",Institution,Department,"Email address","Course total (Real)"
Zoë,One,0017,,,Zoe@example.edu,-
Student,Two,,,,two@example.edu,-
"""
GRADESCOPE = """\
First Name,Last Name,SID,Email,Role,Section
Zoë,One,0017,Zoe@example.edu,Student,1
Course,Staff,,staff@example.edu,Instructor,
Student,Two,0018,two@example.edu,Student,1
Student,Two,0018,two@example.edu,Student,2
"""
FILES = {"canvas": CANVAS, "moodle": MOODLE, "gradescope": GRADESCOPE}


def separated(text, separator):
    csv.writer(saved := io.StringIO(), delimiter=separator).writerows(csv.reader(io.StringIO(text)))
    return saved.getvalue()


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "roster.csv").write_bytes(text.encode(encoding))
        return [person for person, _ in read_roster(tmp_path / "roster.csv")]

    return run


@pytest.mark.parametrize("system", FILES)
def test_an_export_gives_its_students_however_it_was_saved(read, system):
    clean = read(text := FILES[system])
    assert [(each.system, "Zoë" in each.name) for each in clean] == [
        (system, True),
        (system, False),
    ]
    assert clean[0].number == "0017"
    heading, _, rest = text.partition("\n")
    for saved in (
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("\n", "\n\n,,,\n"),
        "sep=;\n" + separated(text, ";"),
        separated(text, "\t"),
        f"Roster, spring term\n\n{heading.upper()}\n{rest}",
        text + text,
        text.replace("0017", "0017.0") + "Total,,2\n",
    ):
        assert read(saved) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Vorname,Nachname,E-Mail-Adresse\n", "call its columns Name and Email"),
        ("Name,Email\n", "lists no student"),
        ("Name,Email\nOne,\n", "line 2: 'One' has no e-mail address"),
        ("Name,Email\nOne, Zoe,a@example.edu\n", "line 2: it has more cells"),
        ("Name,Email\n,a@example.edu\n", "line 2: the student has no name"),
        ("Name,SID\nOne,2.02E+11\n", "rounded an ID to 2.02E"),
        ("Name,SID,Email\nOne,1,a@example.edu\nTwo,2,A@example.edu\n", "line 3: .* with line 2"),
        ("Name,Email\nOne,a@example.edu\nTwo,a@example.edu\n", "line 3: .* with line 2"),
        (
            'Name,Email\n"One,a@example.edu\nTwo,b@example.edu\nThree",c@example.edu\n',
            "stray quote",
        ),
    ],
)
def test_a_doubtful_roster_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        read(MOODLE, "cp1252")


@pytest.mark.parametrize("system", FILES)
def test_grades_keep_the_keys_of_their_roster(read, system):
    people = read(FILES[system])
    grades = [Grade(people[0], 87.5, "=1+1"), Grade(people[1], None, "Nothing was uploaded.")]
    text = grades_csv(grades, system, "Lab 3", 100).decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["Lab 3"] for row in rows] == ["100"] * (system == "canvas") + ["87.5", ""]
    assert "'=1+1" in rows[-2].values()
    assert list(map(keys_of, read(text))) == list(map(keys_of, people))
