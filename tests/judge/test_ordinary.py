"""Ordinary submissions work, and get the same score on every backend and with any workers."""

import gzip
import io
import json
import os
import socket
import subprocess
import sys
import sysconfig
import tarfile
from functools import partial

import gymnasium
import numpy as np
import pytest

import tiltyard
from quick import evaluate
from tiltyard import Grants, InputError

# Each action is added to the score with a weight of its own, so that any difference shows.
ENV = """
import gymnasium, numpy as np
class Sum(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 20, (1,))
    action_space = gymnasium.spaces.Discrete(100)
    def reset(self, **_):
        self.steps = 0
        return np.zeros(1, np.float32), {}
    def step(self, action):
        self.steps += 1
        reward = action * 1.1**self.steps
        return np.full(1, self.steps, np.float32), reward, self.steps == 12, False, {}
"""
EVERYDAY = """
import concurrent.futures, datetime, getpass, locale, multiprocessing, os, random, time, zlib
from multiprocessing import shared_memory
import numpy as np

METHODS = ("fork", "spawn", "forkserver")

def square(number):
    return number * number

def add(value, lock, queue):
    with lock:
        value.value += 1
    queue.put(value.value)

def in_processes(method):
    context = multiprocessing.get_context(method)
    with context.Pool() as pool:
        total = sum(pool.map(square, range(5)))
    value, lock, queue = context.Value("i", 1), context.Lock(), context.Queue()
    child = context.Process(target=add, args=(value, lock, queue))
    child.start()
    total += queue.get()
    child.join()
    return total

class Policy:
    def __init__(self, observation_space, action_space):
        self.action_space = action_space
        assert [in_processes(method) for method in METHODS] == [32] * 3
        with concurrent.futures.ProcessPoolExecutor(2) as pool:
            assert pool.submit(square, 3).result() == 9
        with multiprocessing.Manager() as manager:
            assert manager.list([1]).pop() == 1
        memory = shared_memory.SharedMemory(create=True, size=8)
        memory.buf[0] = 7
        again = shared_memory.SharedMemory(memory.name)
        assert again.buf[0] == 7
        memory.unlink()
        locale.setlocale(locale.LC_ALL, "")
        facts = [getpass.getuser(), time.tzname, datetime.datetime.fromtimestamp(0), os.cpu_count()]
        facts += [locale.getlocale(), locale.localeconv(), list({"a", "b", "c"})]
        self.offset = zlib.crc32(repr(facts).encode())

    def act(self, observation):
        assert "torch" not in __import__("sys").modules
        drawn = self.action_space.sample() + random.randrange(9) + np.random.randint(9)
        return (int(drawn) + self.offset) % 100
"""
LEARNED = """
import getpass, sys
sys.path.append(SITE)
import onnxruntime, safetensors.torch, torch
from stable_baselines3 import PPO

KINDS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool]

class Policy:
    def __init__(self, observation_space, action_space):
        getpass.getuser()
        assert torch.get_num_threads() == 1
        self.untrained, self.loaded = torch.nn.Linear(1, 100), torch.nn.Linear(1, 100)
        self.loaded.load_state_dict(safetensors.torch.load_file("weights.safetensors"))
        self.session = onnxruntime.InferenceSession("model.onnx")
        self.model = PPO.load("model.zip")

    def act(self, observation):
        step, seen = int(observation[0]), torch.from_numpy(observation)
        if step < len(KINDS):
            logits = self.untrained(seen) + self.loaded(seen)
            return torch.distributions.Categorical(logits=logits).sample().to(KINDS[step])
        if step == 6:
            return torch.randint(100, (1,))
        if step == 7:
            return self.session.run(None, {"x": observation})[0].argmax()
        return self.model.predict(observation)[0]
"""
ONNX_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
scale (float[1] x) => (float[3] y) <float[3] w = {1, 3, 2}> { y = Mul(x, w) }
"""


def write_track(folder):
    (folder / "env.py").write_text(ENV)
    (folder / "track.toml").write_text(
        "world='gymnasium'\nforfeit=0\ntasks.count=4\noptions.id='env.py:Sum'"
    )
    return folder / "track.toml"


@pytest.fixture
def track(tmp_path):
    return write_track(tmp_path)


def at_home(folder, policy):
    """Return a package with the episodes that it gives unconfined, with one worker."""
    (folder / "agent/policy.py").write_text(policy)
    run = {"track": write_track(folder), "output_dir": folder / "home", "sandbox": "none"}
    episodes = evaluate(package=folder / "agent", **run).episodes
    assert [each.message for each in episodes] == [None] * 4
    assert len({each.score for each in episodes}) == 4
    return folder / "agent", episodes


@pytest.fixture(scope="module")
def everyday(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everyday")
    (folder / "agent").mkdir()
    return at_home(folder, EVERYDAY)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    sb3 = pytest.importorskip("stable_baselines3", reason="needs the extra sb3")
    import onnx
    import safetensors.torch
    import torch

    folder = tmp_path_factory.mktemp("learned")
    (package := folder / "agent").mkdir()
    safetensors.torch.save_file(
        torch.nn.Linear(1, 100).state_dict(), package / "weights.safetensors"
    )
    onnx.save(onnx.parser.parse_model(ONNX_GRAPH), package / "model.onnx")
    exec(ENV, names := {})
    sb3.PPO("MlpPolicy", names["Sum"]()).save(package / "model.zip")
    return at_home(folder, LEARNED.replace("SITE", repr(sysconfig.get_path("purelib"))))


def test_everyday_python_scores_the_same_everywhere(judge, everyday, backend, monkeypatch):
    for name, value in {
        "TZ": "Asia/Tokyo",
        "LC_ALL": "POSIX",
        "USER": "me",
        "LOGNAME": "me",
    }.items():
        monkeypatch.setenv(name, value)
    package, episodes = everyday
    assert judge(package=package, sandbox=backend, workers=2).episodes == episodes


def test_learned_models_score_the_same_everywhere(judge, learned, backend):
    package, episodes = learned
    grants = Grants(read=[sysconfig.get_path("purelib")] * (backend == "apptainer"))
    # Each policy takes seconds to import these. So the sandbox or the workers differ, not both.
    settings = {"sandbox": backend, "grants": grants, "workers": 2 * (backend == "none")}
    assert judge(package=package, **settings).episodes == episodes


def test_pytorch_is_seeded_when_it_is_imported_late_and_in_the_callers_process(judge, make_package):
    torch = pytest.importorskip("torch", reason="needs the extra sb3")

    class Sampler:
        def act(self, observation):
            return torch.randint(100, ())

    before = torch.get_rng_state()
    episodes = judge(policy=Sampler()).episodes
    assert torch.equal(torch.get_rng_state(), before)
    package = make_package("import torch; return torch.randint(100, ())")
    assert judge(package=package).episodes == episodes


def test_tensors_of_any_float_type_fit_a_box(judge, tmp_path):
    torch = pytest.importorskip("torch", reason="needs the extra sb3")
    track = tmp_path / "pendulum.toml"
    track.write_text(
        "world='gymnasium'\nforfeit=-1e4\ntasks.count=1\noptions={id='Pendulum-v1',max_steps=3}"
    )

    def score(action):
        return judge(track=track, policy=type("Fixed", (), {"act": lambda *_: action})()).episodes

    expected = score(np.array([0.5]))
    assert expected[0].status == "ok"
    for kind in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        assert score(torch.tensor([0.5], dtype=kind, requires_grad=True)) == expected
    assert score([torch.tensor(0.5, requires_grad=True)]) == expected


def test_a_callers_own_space_is_seeded_too(judge):
    class Sampler:
        action_space = gymnasium.spaces.Discrete(100)

        def act(self, observation):
            return self.action_space.sample()

    assert judge(policy=Sampler()).episodes == judge(policy=Sampler()).episodes


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock", "apptainer"], indirect=True)
def test_a_refusal_says_how_to_do_without(judge, make_package, tmp_path, backend):
    (tmp_path / "weights").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = {
            "open('cache.txt', 'w')": "Write to $HOME",
            f"open({str(tmp_path / 'weights')!r})": "Copy it in",
            f"urllib.request.urlopen('http://127.0.0.1:{listener.getsockname()[1]}')": "no network",
            "open('misspelt')": "No such file or directory: 'misspelt'",
        }
        act = f"eval({list(attempts)}[next(count)])"
        package = make_package(
            act, top="import itertools, urllib.request; count = itertools.count()"
        )
        episodes = judge(package=package, sandbox=backend).episodes
    for episode, advice in zip(episodes, attempts.values(), strict=True):
        assert advice in episode.message.splitlines()[-1]


def pack(path, *members):
    with tarfile.open(path, "w:gz") as archive:
        for name, data, kind in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.size = kind, "/etc/hostname", len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


@pytest.mark.parametrize("name", ["agent.tar.gz", "agent.TGZ", "agent.tar"])
@pytest.mark.parametrize("inner", [".", "homework/agent"])
def test_a_tar_archive_is_the_same_package_as_its_folder(
    judge, make_package, tmp_path, name, inner
):
    package = make_package("return int(open('data/é.txt').read())")
    (package / "data").mkdir()
    (package / "data/é.txt").write_text("7")
    (package / ".venv").mkdir()
    (package / ".venv/pyvenv.cfg").write_text("")
    (package / ".venv/python").symlink_to(sys.executable)
    with tarfile.open(tmp_path / name, "w" if name.endswith(".tar") else "w:gz") as archive:
        archive.add(package, inner)
    assert judge(package=tmp_path / name, limit=1) == judge(package=package, limit=1)


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (("../escaped", b"", tarfile.REGTYPE), "not a plain path"),
        (("/absolute", b"", tarfile.REGTYPE), "not a plain path"),
        (("policy.py/inner", b"", tarfile.REGTYPE), "not a plain path"),
        (("link", b"", tarfile.SYMTYPE), "link or a device"),
        (("link", b"", tarfile.LNKTYPE), "link or a device"),
        (("pipe", b"", tarfile.FIFOTYPE), "link or a device"),
        (("a/" * 32_000 + "b", b"", tarfile.REGTYPE), "headers are too long"),
        (("a/" * 200 + "b", b"", tarfile.REGTYPE), "100 folders deep"),
    ],
    ids=lambda value: "" if isinstance(value, tuple) else value,
)
def test_a_tar_archive_is_as_safe_as_a_zip(judge, tmp_path, member, message):
    archive = pack(tmp_path / "sent.tar.gz", ("policy.py", b"", tarfile.REGTYPE), member)
    with pytest.raises(InputError, match=message):
        judge(package=archive)


def test_a_damaged_or_huge_tar_archive_is_refused(judge, tmp_path):
    archive = pack(tmp_path / "sent.tar.gz", ("policy.py", os.urandom(3000), tarfile.REGTYPE))
    data, huge = archive.read_bytes(), tarfile.TarInfo("policy.py")
    huge.size = 2**40
    damaged = {
        data[:-100]: "not a complete",
        data[:999] + bytes([data[999] ^ 1]) + data[1000:]: "not a complete",
        gzip.compress(b"no archive"): "not a complete",
        gzip.compress(huge.tobuf()): "limit of 8 GB",
    }
    for content, message in damaged.items():
        archive.write_bytes(content)
        with pytest.raises(InputError, match=message):
            judge(package=archive)


@pytest.mark.parametrize(
    ("act", "step"),
    [
        ("return self.action_space.sample()", None),
        ("return time.time_ns() // 1000 % 100 if self.steps > 4 else 0", 4),
        ("self.all = getattr(self, 'all', 0) + 1; return self.all * (self.steps == 8)", 7),
        ("os.all = getattr(os, 'all', 0) + 1; return 1 // (os.all != 3)", 2),
    ],
    ids=["seeded", "clock", "state", "crash"],
)
def test_a_check_finds_the_first_step_that_differs(make_package, track, act, step):
    check = partial(tiltyard.check, track=track, sandbox="none")
    found = check(make_package(act))
    assert (found.repeats, found.episodes) == (step is None, 4)
    assert min((each.step for each in found.differences), default=None) == step
    assert (found.failure is None) == ("//" not in act or "time" in act)


def test_the_check_command_exits_with_1_if_plays_differ(make_package, track):
    package = make_package("return os.getpid() % 100")
    command = [
        sys.executable,
        "-m",
        "tiltyard",
        "check",
        package,
        "--track",
        track,
        "--sandbox=none",
    ]
    done = subprocess.run([*command, "--json"], capture_output=True, check=False)
    assert (done.returncode, json.loads(done.stdout)["differences"][0]["step"]) == (1, 0)
