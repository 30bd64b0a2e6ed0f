"""What a confined policy cannot reach. Each target is a file or listener that the test made."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tiltyard import InputError, JudgeError
from tiltyard.sandbox import selection
from tiltyard.worlds import builder

confined = pytest.mark.parametrize("backend", ["bubblewrap", "landlock"], indirect=True)

PROBE = """
import json, socket
def works(attempt):
    try:
        attempt()
    except (OSError, KeyError):
        return False
    return True
"""


def printed(output):
    return json.loads(next(output.glob("episodes/000000-*.txt")).read_text().splitlines()[0])


def test_a_policy_reaches_only_its_own_files(
    judge, make_package, track, output, backend, monkeypatch
):
    monkeypatch.setenv("ORGANISER_TOKEN", "secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        act = f"""
        print(json.dumps({{
            "own files": works(lambda: open("policy.py")),
            "track": works(lambda: open({str(track)!r})),
            "logs": works(lambda: os.listdir({str(output)!r})),
            "writing": works(lambda: open({str(output / "planted")!r}, "w")),
            "variables": works(lambda: os.environ["ORGANISER_TOKEN"]),
            "network": works(lambda: socket.create_connection({listener.getsockname()!r})),
        }}))
        return 18
        """
        judge(package=make_package(act, top=PROBE), sandbox=backend, limit=1)
    reached = {name for name, works in printed(output).items() if works}
    assert reached == (set(printed(output)) if backend == "none" else {"own files"})


@confined
def test_a_policy_writes_to_its_scratch_folder_alone(judge, make_package, output, backend):
    act = """
    places = (os.environ["HOME"], os.environ["TMPDIR"], ".")
    print(json.dumps([works(lambda: open(place + "/new", "w")) for place in places]))
    return 18
    """
    judge(package=make_package(act, top=PROBE), sandbox=backend, limit=1)
    assert printed(output) == [True, True, False]


def test_secrets_inside_the_package_are_left_out(judge, make_package, track):
    listing = (
        "print(json.dumps(sorted(f for _, _, files in os.walk('.') for f in files))); return 18"
    )
    package = make_package(listing, top=PROBE)
    track = track.rename(package / "track.toml")
    builder.save_tasks(builder.generate_tasks(1), package / "tasks.jsonl")
    os.link(package / "tasks.jsonl", package / "hard-link")
    (package / "soft-link").symlink_to("tasks.jsonl")
    (package / ".git").mkdir()
    (package / ".git/config").write_text("")
    for run in ("earlier", "out"):
        judge(package=package, track=track, tasks=package / "tasks.jsonl", output_dir=package / run)
    assert printed(package / "out/output") == ["policy.py"]
    shutil.copy(track, package / "a copy.toml")
    archive = shutil.make_archive(package.parent / "sent", "zip", package)
    judge(package=archive, track=track, tasks=package / "tasks.jsonl")
    assert printed(package.parent / "run/output") == ["policy.py"]


def test_a_link_out_of_the_package_is_refused(judge, make_package, tmp_path):
    package = make_package()
    (tmp_path / "private.txt").write_text("")
    (package / "weights").symlink_to(tmp_path / "private.txt")
    with pytest.raises(InputError, match="weights links outside the package"):
        judge(package=package)


@confined
def test_a_policy_may_use_tiltyards_controller(judge, make_package, backend):
    act = """
    if self.steps == 1:
        self.controller = builder.Controller(self.action_space)
        edits = builder.edits_between(observation["grid"], observation["target_grid"])
        self.controller.start(observation, edits)
    return self.controller.act(observation) or self.controller.final_action
    """
    package = make_package(act, top="from tiltyard.worlds import builder")
    (package / "submission.toml").write_text("options.action_space = 'flying'")
    assert judge(package=package, track="builder-oracle", limit=2, sandbox=backend).score == 1


def processes_named(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (marker.encode() in path.read_bytes())
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@confined
@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_policy_does_not_outlive_the_judge(make_package, track, tmp_path, backend, workers):
    marker = f"policy-of-{os.getpid()}-{backend}-{workers}"
    hang = f"import subprocess; subprocess.run(['sh', '-c', 'sleep 90; :', {marker!r}])"
    arguments = ["-p", make_package(hang), "--track", track, "-o", tmp_path, "--workers", workers]
    command = [sys.executable, "-m", "tiltyard", "evaluate", "--sandbox", backend, *arguments]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        wait_until(lambda: processes_named(marker))
        process.kill()
    wait_until(lambda: not processes_named(marker))


def test_without_a_sandbox_only_trusted_code_runs(judge, make_package, monkeypatch):
    monkeypatch.setattr(selection, "self_test", lambda _: "absent")
    with pytest.raises(JudgeError, match=r"(?s)bubblewrap: absent.*--sandbox none"):
        judge(package=make_package(), sandbox="auto")
    assert judge(baseline="idle", sandbox="auto").isolation == "none"
