"""A problem file gives the clean file's problem, or an error that names the cause."""

import codecs
import gzip

import pytest

from milp_problems import KNAPSACK
from tiltyard import InputError
from tiltyard.worlds.milp.scip import Model, ScipError, files

MPS = """* A comment
NAME          small
OBJSENSE
    MAX
ROWS
 N  value
 L  weight
 G  least
COLUMNS
    M1        'MARKER'                 'INTORG'
    a         value               16   weight               5
    a         least                1
    M2        'MARKER'                 'INTEND'
    y         value              0.5   weight               1
RHS
    RHS       weight            14.5   least                1
BOUNDS
 UP BND       a                    9
 UP BND       y                  1.5
ENDATA
"""
CLEAN = {"lp": KNAPSACK, "mps": MPS}
OPTIMA = {"lp": 43.25, "mps": 32.75}

SAVED_AS = {
    "plain": lambda data: data,
    "bom": lambda data: codecs.BOM_UTF8 + data.partition(b"\n")[2],
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "no last newline": bytes.rstrip,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "latin-1 comment": lambda data: data[:2] + b"caf\xe9 " + data[2:],
}


@pytest.fixture(params=["lp", "mps", "lp.gz", "mps.gz"])
def suffix(request):
    return request.param


@pytest.fixture
def read(tmp_path):
    def save_and_read(suffix, content):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / f"problème.{suffix}"
        path.write_bytes(gzip.compress(data) if suffix.lower().endswith(".gz") else data)
        return Model.from_file(path)

    return save_and_read


def optimum(model):
    model.solve()
    return pytest.approx(model.primal_bound)


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(form, suffix, read):
    kind = suffix.removesuffix(".gz")
    assert optimum(read(suffix, SAVED_AS[form](CLEAN[kind].encode()))) == OPTIMA[kind]


def test_the_name_may_be_in_capitals_or_wrong_about_gzip(read, tmp_path):
    assert optimum(read("MPS.GZ", MPS)) == 32.75
    assert optimum(read("mps", gzip.compress(MPS.encode()))) == 32.75
    (path := tmp_path / "unpacked.lp.gz").write_text(KNAPSACK)
    assert optimum(Model.from_file(path)) == 43.25


@pytest.mark.parametrize("kind", CLEAN)
def test_a_file_cut_anywhere_is_refused(kind, read):
    text = CLEAN[kind].rstrip()
    for length in range(0, len(text), 3):
        with pytest.raises(ScipError, match=r"cut short|empty|begins with"):
            read(kind, text[:length])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b" \r\n", "it is empty"),
        (b"Dear Sam,\nthe model is attached.\nThe end\n", "begins with"),
        (KNAPSACK.encode("utf-16"), "UTF-16"),
        (bytes(range(256)), "ASCII"),
    ],
    ids=["empty", "blank", "prose", "utf-16", "binary"],
)
def test_what_is_no_problem_is_refused_quietly(content, message, suffix, read, capfd):
    with pytest.raises(ScipError, match=f"problème.{suffix}: .*{message}") as raised:
        read(suffix, content)
    assert isinstance(raised.value, InputError)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("kind", "right", "wrong", "message"),
    [
        ("lp", "Binaries", "Binarys", "line 10, 'Binarys'"),
        ("lp", "Bounds", "End\nBounds", "line 7, 'End': nothing but comments"),
        ("lp", "0.5 y", "0,5 y", "line 3.*decimal point"),
        ("lp", "16 a", "NaN a", "line 3.*nan is not a number"),
        ("lp", "<= 13", "≤ 13", "line 6.*ASCII"),
        ("lp", "16 a", "16 * a", "line 3"),
        ("mps", "a         least", "a         lest ", "line 12.*'lest' is not listed under ROWS"),
        ("mps", "14.5", "14,5", "line 16.*decimal point"),
        ("mps", "14.5", "l4.5", "line 16.*'l4.5' is not a number"),
        ("mps", "14.5", "1.45D1", "line 16.*'1.45D1' is not a number"),
        ("mps", "1.5", "nan", "line 19.*'nan' is not a number"),
        ("mps", "'MARKER'", "MARKER", "line 10"),
        ("mps", "weight", "my row", "line 7.*without spaces"),
        ("mps", "    a  ", "    a b", "line 11.*has a space"),
        ("mps", "BOUNDS", "BOUND", "line 17"),
    ],
)
def test_a_slip_is_refused_with_its_line(kind, right, wrong, message, read, capfd):
    with pytest.raises(ScipError, match=message):
        read(kind, CLEAN[kind].replace(right, wrong))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "changes",
    [
        {"    RHS       ": " " * 14},
        {"least                1\n    M2": "least                1   $ a remark\n    M2"},
        {
            " G  least": " G  least\n N  other",
            "RHS\n": "    y         other                3\nRHS\n",
        },
        {"  ": " ", "14.5": "+.145E+2"},
    ],
    ids=["unnamed side", "remark", "free row", "free format"],
)
def test_the_corners_of_the_mps_format_are_read(changes, read):
    text = MPS
    for old, new in changes.items():
        text = text.replace(old, new)
    assert optimum(read("mps", text)) == 32.75


def test_paths_that_hold_no_problem(tmp_path):
    (tmp_path / "folder.lp").mkdir()
    (tmp_path / "problem.txt").write_text(KNAPSACK)
    (tmp_path / "half.lp.gz").write_bytes(gzip.compress(KNAPSACK.encode())[:-9])
    for name, message in {
        "missing.lp": "No such file",
        "folder.lp": "cannot be read",
        "problem.txt": r"must end in \.lp",
        "half.lp.gz": "not a complete gzip file",
    }.items():
        with pytest.raises(ScipError, match=message):
            Model.from_file(tmp_path / name)


def test_unpacking_stops_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(ScipError, match="limit of 1 MB"):
        read("lp.gz", b" " * 2**21)


def test_a_written_problem_keeps_its_names(suffix, knapsack, tmp_path):
    model = Model.from_file(knapsack)
    model.solve()
    model.write_problem(path := tmp_path / f"copy.{suffix}")
    twin = Model.from_file(path)
    assert sorted(twin.variable_names) == list("abcdefgy")
    assert [each.name for each in twin.as_pyscipopt().getConss()] == ["weight", "volume"]
    assert optimum(twin) == 43.25
    with pytest.raises(ScipError, match="cannot be written"):
        model.write_problem(tmp_path / "nowhere" / path.name)
