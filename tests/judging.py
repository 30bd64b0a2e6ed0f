"""Fixtures for the tests that run the judge."""

import shutil
import textwrap
from pathlib import Path

import pytest

from images import build_image
from quick import evaluate
from tiltyard.sandbox import BACKENDS, Sandbox, self_test

TRACK = """
world = "builder"
[tasks]
count = 3
[options]
max_steps = 20
end_action = true
[choices]
action_space = ["walking", "flying"]
"""


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    if not shutil.which("apptainer"):
        pytest.skip("needs Apptainer")
    return build_image(tmp_path_factory.mktemp("image"))


@pytest.fixture(params=BACKENDS)
def backend(request):
    image = str(request.getfixturevalue("image")) if request.param == "apptainer" else None
    if fault := self_test(Sandbox(request.param, image=image)):
        pytest.skip(f"{request.param}: {fault}")
    return request.param


@pytest.fixture
def track(tmp_path):
    """A short builder track, to which a test may append."""
    path = tmp_path / "short.toml"
    path.write_text(TRACK)
    return path


@pytest.fixture
def make_package(tmp_path):
    """Write a submission, given the body of `act`, in which `self.steps` counts from 1."""

    def make(act="return 0", *, top="", name="agent"):
        folder = tmp_path / name
        folder.mkdir()
        body = textwrap.indent(textwrap.dedent(act), " " * 8)
        (folder / "policy.py").write_text(
            f"""import os, sys, time
{textwrap.dedent(top)}
class Policy:
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, seed, seat):
        self.seed, self.seat, self.steps = seed, seat, 0
        self.action_space.seed(seed)

    def act(self, observation):
        self.steps += 1
{body}
"""
        )
        return folder

    return make


@pytest.fixture
def judge(request, tmp_path, track):
    """Evaluate into `tmp_path / "run"`, on the short track and unconfined unless told otherwise."""

    def run(**arguments):
        defaults = {"track": track, "output_dir": tmp_path / "run", "sandbox": "none"}
        if arguments.get("sandbox") == "apptainer":
            defaults["singularity_image"] = request.getfixturevalue("image")
        return evaluate(**defaults | {"overwrite": True} | arguments)

    return run


@pytest.fixture
def output(tmp_path):
    return tmp_path / "run/output"


@pytest.fixture
def auction(tmp_path):
    text = (Path(__file__).parent / "plugin/auction.toml").read_text()
    (tmp_path / "auction.toml").write_text(text.replace("count = 3", "count = 12"))
    return tmp_path / "auction.toml"
