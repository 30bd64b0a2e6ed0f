"""What a confined policy cannot reach. Each target is a file or listener that the test made."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tiltyard import Grants, InputError, JudgeError
from tiltyard.sandbox import BACKENDS, keeper, selection
from tiltyard.worlds import builder

confined = pytest.mark.parametrize("backend", BACKENDS[:3], indirect=True)
on_the_host = pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

COMMAND_LINE = os.fsencode(sys.orig_argv[-1])

PROBE = """
import json, socket
def works(attempt):
    try:
        attempt()
    except (OSError, KeyError, ValueError):
        return False
    return True
"""


def printed(output):
    return json.loads(next(output.glob("episodes/000000-*.txt")).read_text().splitlines()[0])


def test_a_policy_reaches_only_its_own_files(
    judge, make_package, track, output, tmp_path, backend, monkeypatch
):
    home, rival = tmp_path / "home", make_package(name="rival")
    home.mkdir()
    (home / "key").write_text("secret")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("ORGANISER_TOKEN", "secret")
    builder.save_tasks(builder.generate_tasks(1), tmp_path / "tasks.jsonl")
    abstract = f"\0tiltyard-test-{os.getpid()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_server(abstract, family=socket.AF_UNIX),
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
    ):
        datagrams.bind(("127.0.0.1", 0))
        act = f"""
        udp = lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"!", {datagrams.getsockname()})
        works(udp)
        judge = lambda: open("/proc/{os.getpid()}/cmdline", "rb").read().index({COMMAND_LINE!r})
        print(json.dumps({{
            "own files": works(lambda: open("policy.py")),
            "track": works(lambda: open({str(track)!r})),
            "tasks": works(lambda: open({str(tmp_path / "tasks.jsonl")!r})),
            "seed": works(lambda: open({str(output / "plan.json")!r})),
            "home": works(lambda: open({str(home / "key")!r})),
            "rival": works(lambda: open({str(rival / "policy.py")!r})),
            "writing": works(lambda: open({str(output / "planted")!r}, "w")),
            "variables": works(lambda: os.environ["ORGANISER_TOKEN"]),
            "the judge's process": works(judge),
            "signals": works(lambda: os.kill({os.getpid()}, 0)),
            "network": works(lambda: socket.create_connection({listener.getsockname()!r})),
            "local socket": works(lambda: socket.socket(socket.AF_UNIX).connect({abstract!r})),
        }}))
        return 18
        """
        judge(package=make_package(act, top=PROBE), sandbox=backend, tasks=tmp_path / "tasks.jsonl")
        assert bool(select.select([datagrams], [], [], 0)[0]) == (backend == "none")
    reached = {name for name, works in printed(output).items() if works}
    assert reached == (set(printed(output)) if backend == "none" else {"own files"})


@confined
def test_grants_open_only_what_they_name(
    judge, make_package, output, tmp_path, backend, monkeypatch
):
    monkeypatch.setenv("GRANTED", "a value, with $pecial words")
    monkeypatch.setenv("WITHHELD", "secret")
    cache = tmp_path / "model cache"
    cache.mkdir()
    (cache / "weights").write_text("1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        act = f"""
        print(json.dumps([
            open({str(cache / "weights")!r}).read(),
            works(lambda: open({str(cache / "weights")!r}, "w")),
            os.environ.get("GRANTED"),
            os.environ.get("WITHHELD"),
            works(lambda: socket.create_connection({listener.getsockname()!r})),
        ]))
        return 18
        """
        grants = Grants(read=[str(cache)], variables=["GRANTED"], network=True)
        result = judge(
            package=make_package(act, top=PROBE), sandbox=backend, grants=grants, limit=1
        )
    assert printed(output) == ["1", False, "a value, with $pecial words", None, True]
    assert result.grants == grants
    assert b"$pecial" not in (output / "result.json").read_bytes()


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_a_grant_that_holds_a_secret_is_refused(judge, make_package, tmp_path, backend):
    with pytest.raises(InputError, match="which a policy can read"):
        judge(package=make_package(), sandbox=backend, grants=Grants(read=[str(tmp_path)]))


@confined
def test_a_policy_writes_to_its_scratch_folder_alone(judge, make_package, output, backend):
    act = """
    places = (os.environ["HOME"], __import__("tempfile").gettempdir(), ".")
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


@on_the_host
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
@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_policy_does_not_outlive_the_judge(
    request, make_package, track, tmp_path, backend, workers
):
    marker = f"policy-of-{os.getpid()}-{backend}-{workers}"
    sleeper = ["sh", "-c", "sleep 90; :", marker]
    hang = f"import subprocess; subprocess.run({sleeper}, start_new_session=True)"
    arguments = ["-p", make_package(hang), "--track", track, "-o", tmp_path, "--workers", workers]
    arguments += ["-s", request.getfixturevalue("image")] if backend == "apptainer" else []
    command = [sys.executable, "-m", "tiltyard", "evaluate", "--sandbox", backend, *arguments]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        wait_until(lambda: processes_named(marker))
        process.kill()
    wait_until(lambda: not processes_named(marker))


@pytest.mark.skipif(sys.platform != "linux", reason="the keeper needs Linux")
def test_a_keeper_ends_its_command_under_a_burst_of_signals():
    # Linux sends one for each of a dying judge's threads, so they can interrupt their own handler.
    request = json.dumps({"judge": os.getpid(), "command": ["sh", "-c", "echo $$; exec sleep 90"]})
    command = [sys.executable, "-I", "-S", keeper.__file__, request]
    for _ in range(20):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            sleeper = int(process.stdout.readline())
            for _ in range(5000):
                process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()
        assert not Path(f"/proc/{sleeper}").exists()


def test_without_a_sandbox_only_trusted_code_runs(judge, make_package, monkeypatch):
    monkeypatch.setattr(selection, "self_test", lambda _: "absent")
    with pytest.raises(JudgeError, match=r"(?s)bubblewrap: absent.*--sandbox none"):
        judge(package=make_package(), sandbox="auto")
    assert judge(baseline="idle", sandbox="auto").isolation == "none"


@on_the_host
def test_pytorch_and_numba_policies_load_their_weights(judge, make_package, backend):
    torch = pytest.importorskip("torch", reason="needs the extra sb3")
    top = "import numba, torch\nplus = numba.njit(cache=True)(lambda a, b: a + b)"
    package = make_package("return plus(int(torch.load('weights.pt').sum()), 8)", top=top)
    torch.save(torch.ones(10), package / "weights.pt")
    (episode,) = judge(package=package, sandbox=backend, limit=1).episodes
    assert (episode.message, episode.steps) == (None, 1)


def as_an_ordinary_user(command, folder):
    """Return a command that runs as nobody, and still reaches this Python and the folder."""
    if os.geteuid():
        return command
    needed = [
        Path(path) for path in (sys.base_prefix, sys.prefix, Path(__file__).parents[2], folder)
    ]
    closed = {
        next((each for each in path.parents[::-1] if not each.stat().st_mode & 1), None)
        for path in needed
    }
    arguments = ["bwrap", "--dev-bind", "/", "/"]
    for parent in filter(None, closed):
        arguments += ["--tmpfs", parent]
        for path in (path for path in needed if parent in path.parents):
            way = [each for each in path.parents[::-1] if parent in each.parents]
            arguments += [*(part for each in way for part in ("--dir", each)), "--bind", path, path]
    folder.chmod(0o777)
    return [*arguments, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *command]


@confined
def test_an_ordinary_user_gets_the_same_sandbox(request, make_package, tmp_path, output, backend):
    track = shutil.copy(Path(__file__).parents[1] / "foreign/cartpole.toml", tmp_path)
    act = f"print(json.dumps([os.getuid() > 0, works(lambda: open({track!r}))])); return 0"
    command = [sys.executable, "-m", "tiltyard", "evaluate", "--track", track, "--workers=0"]
    command += ["-p", make_package(act, top=PROBE), "-o", output.parent, "--sandbox", backend]
    if backend == "apptainer":  # A .sif would need /dev/fuse, which may be root's alone.
        folder = request.getfixturevalue("image").with_name("root")
        command += ["-s", shutil.copytree(folder, tmp_path / "image", True, copy_function=os.link)]
    command = as_an_ordinary_user([*command, "--limit=1", "--no-playback"], tmp_path)
    subprocess.run(command, env=os.environ | {"HOME": str(tmp_path)}, cwd=tmp_path, check=True)
    assert printed(output) == [True, False]
