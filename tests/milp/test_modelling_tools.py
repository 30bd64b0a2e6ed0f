"""Files as five modelling tools write them. `written/write.py` has the models, and made them."""

import bz2
import gzip
import json
import lzma
import runpy
from pathlib import Path

import pytest

from tiltyard import InputError
from tiltyard.worlds.milp.instance import FileGenerator
from tiltyard.worlds.milp.scip import Model, ScipError
from tiltyard.worlds.milp.task import load_tasks

WRITTEN = Path(__file__).with_name("written")
MODELS = runpy.run_path(str(WRITTEN / "write.py"))["MODELS"]
FILES = json.loads((WRITTEN / "files.json").read_text())
REFUSED = "names/pulp.lp"
FORMS = {
    "": lambda data: data,
    ".gz": gzip.compress,
    ".BZ2": lambda data: bz2.compress(data.replace(b"\n", b"\r\n"), 1),
    ".xz": lambda data: lzma.compress(data, preset=0),
}


def stated_optimum(key):
    """PuLP and Python-MIP drop the constant. Python-MIP drops the sense, and negates it in LP."""
    name, file = key.split("/")
    model = MODELS[name]
    if not file.startswith(("pulp", "mip")):
        return model["optimum"]
    optimum = model["optimum"] - model["constant"]
    if file.startswith("mip") and model["maximize"]:
        return -optimum if file == "mip.lp" else {"plan": -1e20, "names": 0}[name]
    return optimum


def optimum(model):
    model.solve()
    is_unbounded = model.as_pyscipopt().getStatus() in ("unbounded", "inforunbd")
    return -1e20 if is_unbounded else pytest.approx(model.primal_bound)


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    return Model.from_file(tmp_path / name)


def test_a_folder_of_all_files_in_changing_forms_gives_the_optima_that_they_state(tmp_path):
    expected = {}
    for number, key in enumerate(sorted(FILES.keys() - {REFUSED})):
        suffix, pack = list(FORMS.items())[number % len(FORMS)]
        name = key.replace("/", "-") + suffix
        (tmp_path / (name := name.upper() if number % 3 else name)).write_bytes(
            pack(FILES[key].encode())
        )
        expected[name] = stated_optimum(key)
    tasks = load_tasks(tmp_path, None, 100)
    assert {task.id: optimum(task.problem.to_model()) for task in tasks} == expected
    assert len(expected) == 38


@pytest.mark.parametrize("file", ["ortools.lp", "ortools.mps", "highs.mps", "mip.mps"])
def test_names_are_kept(file, tmp_path):
    model = read(tmp_path, file, FILES[f"plan/{file}"])
    assert set(model.variable_names) - {"Constant"} == set(MODELS["plan"]["variables"])
    assert "one[0]" in [each.name for each in model.as_pyscipopt().getConss()]
    model.write_problem(copy := tmp_path / f"copy{Path(file).suffix}.bz2")
    assert sorted(Model.from_file(copy).variable_names) == sorted(model.variable_names)


def test_subscripts_may_hold_operators_and_stand_in_quadratic_terms(tmp_path):
    names = "t[-1]", "at[8:30][x[1]]"
    text = "Maximize\n {0} + 2 {1}\nSubject To\n c[1]: [{0}*{0} + {1}^2] <= 5\nGenerals\n{0}\nEnd"
    model = read(tmp_path, "circle.lp", text.format(*names))
    assert sorted(model.variable_names) == sorted(names)
    model.solve()
    assert model.primal_bound == pytest.approx(5, abs=1e-4)


def test_a_lone_upper_bound_is_all_that_or_tools_means_but_not_others(tmp_path):
    text = FILES["diet/ortools.lp"]
    assert " debt <= -2\n" in text
    for header, lower in ((text, -1e20), (text.partition("\n")[2], 0)):
        model = read(tmp_path, "diet.lp", header)
        variables = model.as_pyscipopt().getVars()
        assert [each.getLbOriginal() for each in variables if each.name == "debt"] == [lower]


@pytest.mark.parametrize(
    "start",
    [
        "*SENSE:Maximize\nNAME m",
        "NAME m\n* objective sense = MAX",
        "OBJSENSE\n MAX\nNAME m",
        "NAME m\nOBJSENSE MAX",
        "*SENSE:Maximize\nNAME m\nOBJSENSE\n* a comment\nmaximize",
    ],
)
def test_the_sense_is_found_wherever_it_stands(start, tmp_path):
    rest = FILES["plan/pulp.mps"].partition("\nROWS")[2]
    assert optimum(read(tmp_path, "plan.mps", f"{start}\nROWS{rest}")) == 16.5


@pytest.mark.parametrize(
    ("key", "old", "new", "message"),
    [
        (REFUSED, "", "", "line 3.*a colon ends a row's name"),
        ("plan/pulp.mps", "ROWS", "OBJSENSE\n MIN\nROWS", "both to maximise and to minimise"),
        ("plan/highs.mps", "MAX", "MOST", "OBJSENSE is followed by 'MOST'"),
        ("plan/highs.mps", "NAME", "*", "begins with NAME"),
        ("plan/pulp-objsense.mps", "BOUNDS", "BOUND", "line 34"),
        ("plan/pulp.mps", "slack", "$lack", r"line 16.*may not begin with \$"),
        ("plan/pyomo.lp", "slack", "max", "line 9.*'max' is a heading"),
        ("plan/ortools.lp", "count", "Gen", "line 10.*'Gen' is a heading"),
        ("plan/pulp.lp", "slack", "2020_a", "line 3.*may not begin with a digit"),
        ("plan/ortools.lp", "+2 count", "+2[count*count]", r"directly before '\[count\*count\]'"),
        ("plan/ortools.lp", "+3 y[0,a]", "y[0,a]", r"line 10 \('y\[0,a\]'\)"),
    ],
)
def test_what_would_be_another_problem_is_refused(key, old, new, message, tmp_path):
    with pytest.raises(ScipError, match=message):
        read(tmp_path, Path(key).name, FILES[key].replace(old, new))


def test_no_packed_problem_is_passed_over_in_silence(tmp_path):
    packed = bz2.compress(FILES["plan/pulp.lp"].encode())
    (tmp_path / "plan.lp.bz2").write_bytes(packed[:-9])
    with pytest.raises(ScipError, match="not a complete bzip2 file"):
        next(FileGenerator(tmp_path))
    (tmp_path / "other.mps.zip").touch()
    with pytest.raises(InputError, match=r"other\.mps\.zip: decompress it"):
        FileGenerator(tmp_path)
    (tmp_path / "other.mps").touch()
    FileGenerator(tmp_path)
