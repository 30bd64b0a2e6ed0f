"""Many packages as students send them, with the Python and the requirements that they need."""

import csv
import json
import os
import subprocess
import sys
import threading
import venv
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tiltyard
from images import copy_packages
from tiltyard import Grants, InputError
from tiltyard.judge.entrants.names import distinct_names
from tiltyard.judge.entrants.requirements import install, read_requirements

bubblewrap = pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
QUICK = {"limit": 1, "sandbox": "none", "workers": 0, "playback": False}


def test_every_entrant_gets_a_row_and_the_same_secret_seeds(make_package, tmp_path):
    track = tmp_path / "hidden.toml"
    track.write_text(
        "world='gymnasium'\nhidden=true\nforfeit=0\ntasks.count=2\noptions.id='CartPole-v1'"
    )
    left, right = make_package("return 0", name="left"), make_package("return 1", name="=cmd()")
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        archive.write(left / "policy.py", "homework/final/policy.py")
        archive.writestr("__MACOSX/homework/final/._policy.py", "\0")
    (tmp_path / "cut.zip").write_bytes(b"PK")
    broken = make_package(top="import absent", name="broken")
    packages = [left, right, tmp_path / "sent.zip", tmp_path / "cut.zip", broken, tmp_path / "gone"]
    command = [sys.executable, "-m", "tiltyard", "evaluate", "--package", *packages, "--json"]
    command += ["--track", track, "-o", tmp_path / "out", "--sandbox=none", "--no-playback"]
    entries = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    results = [entry["result"] for entry in entries[:3]]
    assert len({result["seed"] for result in results}) == 1
    assert results[0]["episodes"] == results[2]["episodes"]
    with (tmp_path / "out/entrants.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    assert [row["entrant"] for row in rows] == ["left", "'=cmd()", "sent", "cut", "broken", "gone"]
    assert [row["status"] for row in rows] == ["judged"] * 3 + ["broken"] * 3
    assert float(rows[0]["score"]) == results[0]["score"]
    assert "No module named 'absent'" in rows[4]["message"]
    (late,) = tiltyard.evaluate_entrants(
        [make_package(name="late")],
        track=track,
        output_dir=tmp_path / "out",
        sandbox="none",
        workers=0,
        playback=False,
    )
    assert late.result.seed == results[0]["seed"]


def test_entrants_of_one_name_are_told_apart(tmp_path):
    paths = [tmp_path / name for name in ("ann/agent", "bob/agent", "x.zip", "X", "...zip")]
    for path in (paths[0], paths[1], paths[3]):
        path.mkdir(parents=True)
    assert list(distinct_names(paths)) == ["ann-agent", "bob-agent", "x.zip", "X", "entrant"]
    assert list(distinct_names([tmp_path / "good", tmp_path / "GOOD"])) == ["good~2", "GOOD~1"]
    with pytest.raises(InputError, match="given twice"):
        distinct_names([paths[0], paths[0] / "../agent"])


@pytest.fixture
def wheelhouse(tmp_path, monkeypatch):
    """Stands for a package index: one wheel, and one package that has only its source."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    with zipfile.ZipFile(folder / "give_up-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("give_up.py", "ACTION = 18")
        info = "give_up-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: give-up\nVersion: 1.0\n")
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        wheel.writestr(f"{info}/RECORD", "")
    with zipfile.ZipFile(folder / "source_only-1.0.zip", "w") as source:
        source.writestr("source_only-1.0/setup.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


@bubblewrap
def test_requirements_come_from_cached_wheels(judge, make_package, track, wheelhouse, backend):
    package = make_package("return give_up.ACTION", top="import give_up")
    (package / "requirements.txt").write_text("\ufeff# mine\r\nGive_Up >= 1\r\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"requirements\.txt this track does not install"):
        judge(package=package, sandbox=backend)
    track.write_text(f"{track.read_text()}[limits]\nrequirements = true")
    result = judge(package=package, sandbox=backend)
    assert (result.statuses, result.submission.requirements) == ({"ok": 3}, ["give-up==1.0"])
    next(wheelhouse.glob("*.whl")).unlink()
    assert judge(package=package, sandbox=backend) == result
    (package / "requirements.txt").write_text("source-only")
    with pytest.raises(InputError, match="from wheels alone"):
        judge(package=package, sandbox=backend)
    assert not (wheelhouse.parent / "ran").exists()


@pytest.mark.parametrize("line", ["-e .", "--index-url x", "./own.whl", "a @ file:///a", "-r more"])
def test_a_requirement_is_only_a_name(tmp_path, line):
    (tmp_path / "requirements.txt").write_text(f"numpy\n{line}")
    with pytest.raises(InputError, match="line 2"):
        read_requirements(tmp_path / "requirements.txt")


@bubblewrap
def test_the_policys_python_needs_no_tiltyard(judge, make_package, tmp_path, output, backend):
    venv.create(tmp_path / "other", symlinks=True)
    python = Grants(python=str(tmp_path / "other/bin/python"))
    package = make_package(
        "print(sys.prefix, find_spec('tiltyard')); return 18",
        top="from importlib.util import find_spec",
    )
    with pytest.raises(tiltyard.JudgeError, match="It needs NumPy"):
        judge(package=package, sandbox=backend, grants=python)
    (site,) = (tmp_path / "other").glob("lib/*/site-packages")
    copy_packages(site)
    assert judge(package=package, sandbox=backend, grants=python, limit=1).grants == python
    assert next(output.glob("episodes/*.txt")).read_text() == f"{tmp_path / 'other'} None\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are no text")
def test_a_name_that_is_no_text_is_judged(judge, make_package):
    package = make_package(name=os.fsdecode(b"caf\xe9"))
    assert judge(package=package, workers=1, limit=1).submission.name == "caf?"


def test_an_entrant_cannot_carry_another_in(make_package, track, tmp_path):
    nosy = make_package("print(os.listdir()); return 18", name="nosy")
    inner, beside = make_package(name="nosy/inner"), make_package(name="beside")
    (nosy / "link").symlink_to(beside)
    (nosy / "copy.py").symlink_to(beside / "policy.py")
    arguments = {"track": track, "limit": 1, "sandbox": "none", "workers": 0, "playback": False}
    tiltyard.evaluate_entrants([beside, nosy, inner], output_dir=nosy / "runs", **arguments)
    assert next(nosy.glob("runs/nosy/output/episodes/*.txt")).read_text() == "['policy.py']\n"


def test_a_resubmission_replaces_only_its_own_run(make_package, track, tmp_path):
    packages = [make_package("return 18", name=name) for name in ("ann", "bob", "cy")]
    runs = tmp_path / "runs"

    def contest(**more):
        quick = {"limit": 1, "sandbox": "none", "workers": 0, "playback": False}
        entries = tiltyard.evaluate_entrants(
            packages, track=track, output_dir=runs, **quick, **more
        )
        return [entry.status for entry in entries]

    assert contest() == ["judged"] * 3
    (log,) = runs.glob("ann/output/episodes/*.tlog")
    written = log.stat().st_mtime_ns
    (packages[1] / "weights").write_text("better")
    (packages[2] / "policy.py").write_text("1 / 0")
    assert contest() == ["judged", "outdated", "outdated"]
    assert contest(overwrite=True) == ["judged", "judged", "broken"]
    assert log.stat().st_mtime_ns == written
    (runs / "bob/output/.unfinished").touch()
    board = tiltyard.leaderboard(runs.glob("[!.]*"), output_dir=tmp_path, workers=0)
    assert [(each.run, each.rank) for each in board.standings] == [
        ("ann", 1),
        ("bob", None),
        ("cy", None),
    ]
    other = tiltyard.leaderboard(runs / "ann", output_dir=tmp_path, track="builder")
    assert "rules.track is given as 'short'" in other.standings[0].problem


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_a_damaged_zip_is_the_entrants_fault(judge, tmp_path, method):
    with zipfile.ZipFile(tmp_path / "sent.zip", "w", method) as archive:
        archive.writestr("policy.py", str(list(range(300))))
    data = bytearray((tmp_path / "sent.zip").read_bytes())
    data[70] ^= 4
    (tmp_path / "sent.zip").write_bytes(data)
    with pytest.raises(InputError, match=r"sent\.zip/policy\.py: cannot be"):
        judge(package=tmp_path / "sent.zip")


@pytest.mark.parametrize(
    ("name", "message"),
    [("src/" + "x" * 300, "too long"), ("Submission.toml", "is in a folder above src/")],
)
def test_a_zip_that_would_be_misread_is_refused(judge, tmp_path, name, message):
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        archive.writestr("src/policy.py", "")
        archive.writestr(name, "")
    with pytest.raises(InputError, match=message):
        judge(package=tmp_path / "sent.zip")


@pytest.mark.parametrize(("status", "error"), [(404, InputError), (503, tiltyard.JudgeError)])
def test_an_index_that_is_down_is_not_the_entrants_fault(tmp_path, monkeypatch, status, error):
    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"PIP_CONFIG_FILE": os.devnull, "PIP_RETRIES": 0, "XDG_CACHE_HOME": tmp_path}
        settings |= {"PIP_INDEX_URL": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*"}
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        with pytest.raises(error):
            install(["anything"], sys.executable)
        server.shutdown()


def table_of(folder):
    with (folder / "entrants.csv").open(encoding="utf-8-sig", newline="") as table:
        return {row["entrant"]: row for row in csv.DictReader(table)}


def test_no_package_stops_the_others(make_package, track, tmp_path):
    settings = {
        "octal": f"name = 0o{'7' * 6000}",
        "hex": f"options.action_space = 0x{'f' * 6000}",
        "dotted": ".".join(["a", '"b c"'] * 20_000) + " = 1",
        "nested": "name = " + "[" * 40_000,
    }
    packages = [make_package(name=name) for name in settings]
    for package, text in zip(packages, settings.values(), strict=True):
        (package / "submission.toml").write_text(text)
    with zipfile.ZipFile(tmp_path / "deep.zip", "w") as archive:
        archive.writestr("a/" * 32_000 + "policy.py", "")
    ours = ["entrants.csv", "Entrants.JSON", "output", "leaderboard.html", ".lock"]
    packages += [tmp_path / "deep.zip", *(make_package("return 18", name=name) for name in ours)]
    runs = tmp_path / "runs"
    entries = tiltyard.evaluate_entrants(packages, track=track, output_dir=runs, **QUICK)
    assert [entry.status for entry in entries] == ["broken"] * 5 + ["judged"] * 5
    causes = ["thousands of digits"] * 2 + ["100 dotted parts", "nested too deeply", "too long"]
    for entry, cause in zip(entries, causes, strict=False):
        assert cause in entry.error
        record = json.loads((runs / entry.entrant / "output/error.json").read_text())
        assert (record["status"], record["error"]) == ("broken", entry.error)
    board = tiltyard.leaderboard(runs, output_dir=runs, workers=0)
    assert [each.rank for each in board.standings] == [1] * 5 + [None] * 5
    assert tiltyard.verify(runs, workers=0).entries == entries


def test_a_package_that_cannot_start_leaves_a_record_until_one_does(judge, make_package, output):
    package = make_package(top="import absent")
    with pytest.raises(InputError, match="cannot start"):
        judge(package=package)
    record = json.loads((output / "error.json").read_text())
    assert (record["status"], len(record["sha256"])) == ("broken", 64)
    assert "No module named 'absent'" in record["error"]
    assert judge(package=make_package(name="mended"), overwrite=False).verified
    assert not (output / "error.json").exists()


@pytest.mark.parametrize("roster", ["kept", "as Tiltyard 0.1 left it"])
def test_a_late_entrant_joins_the_others(make_package, track, tmp_path, roster):
    track.write_text(f"hidden = true\n{track.read_text()}")
    runs, late = tmp_path / "runs", [make_package("return 18", name=name) for name in "xyz"]
    arguments = {"track": track, **QUICK}
    with pytest.warns(UserWarning, match="gets its own"):
        first, _ = tiltyard.evaluate_entrants(
            [make_package(name="ann"), tmp_path / "gone"], output_dir=runs, **arguments
        )
    before = table_of(runs)
    if roster != "kept":
        (runs / "entrants.json").unlink()
    results = [
        tiltyard.evaluate_entrants(late[:1], output_dir=runs, **arguments)[0].result,
        tiltyard.evaluate(package=late[1], output_dir=runs, **arguments),
        tiltyard.evaluate(package=late[2], output_dir=runs / "z", **arguments),
    ]
    assert {result.track_hash for result in results} == {first.result.track_hash}
    table = table_of(runs)
    assert list(table) == ["ann", "gone", "x", "y", "z"]
    assert table.items() >= before.items()
    assert table["y"]["sha256"] == results[1].submission.sha256
    assert tiltyard.verify(runs, workers=0).verified


def test_late_entrants_with_one_file_name_displace_nobody(make_package, track, tmp_path):
    for name in ("ann", "bob", "cy", "dee"):
        (tmp_path / name).mkdir()
    ann, bob, cy, dee = (make_package(name=f"{each}/agent") for each in ("ann", "bob", "cy", "dee"))
    arguments = {"track": track, "output_dir": tmp_path / "class", **QUICK}
    tiltyard.evaluate_entrants([ann, bob], **arguments)
    for late in (cy, dee):
        tiltyard.evaluate(package=late, **arguments)
    entries = tiltyard.verify(tmp_path / "class", workers=0).entries
    assert [(each.entrant, each.status) for each in entries] == [
        (f"{name}-agent", "judged") for name in ("ann", "bob", "cy", "dee")
    ]


def test_a_late_entrant_joins_a_set_that_was_interrupted(make_package, track, tmp_path):
    track.write_text(f"hidden = true\n{track.read_text()}")
    ann, bob, cy = (make_package(name=name) for name in ("ann", "bob", "cy"))
    arguments = {"track": track, "output_dir": tmp_path / "class", **QUICK}

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="no `seed`"), pytest.raises(KeyboardInterrupt):
        tiltyard.evaluate_entrants([ann, bob], progress=interrupt, **arguments)
    late = tiltyard.evaluate(package=cy, **arguments)
    entries = tiltyard.verify(tmp_path / "class", workers=0).entries
    assert [each.status for each in entries] == ["unfinished", "unfinished", "judged"]
    resumed = tiltyard.evaluate_entrants([ann, bob], **arguments)
    assert {each.result.seed for each in resumed} == {late.seed}
