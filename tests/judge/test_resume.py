"""Nothing is lost, whatever stops a run."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tiltyard import InputError, JudgeError
from tiltyard.core.writing import locked

pytestmark = pytest.mark.fresh_workers

CARTPOLE = Path(__file__).parents[1] / "foreign/cartpole.toml"
EVALUATE = [sys.executable, "-m", "tiltyard", "evaluate", "--sandbox=none", "--no-playback"]

FRAGILE = """
import os, pathlib
from gymnasium.envs.classic_control import CartPoleEnv

class Fragile(CartPoleEnv):
    def reset(self, *, seed=None, options=None):
        marker = pathlib.Path(__file__).with_name((options or {}).get("marker", "none"))
        if marker.exists():
            if marker.name == "once":
                marker.unlink()
            os.abort()
        return super().reset(seed=seed)
"""


@pytest.fixture
def track():
    return CARTPOLE


def logs(output):
    return {path.name: path.stat().st_mtime_ns for path in output.glob("episodes/*.tlog")}


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_the_same_command_resumes(judge, make_package, tmp_path, output, stop, monkeypatch):
    gate = tmp_path / "gate"
    act = f"""
    self.begun = getattr(self, "begun", 0) + (self.steps == 1)
    while self.begun == 3 and not os.path.exists({str(gate)!r}):
        time.sleep(0.05)
    return self.action_space.sample()
    """
    package = make_package(act)
    command = [*EVALUATE, "--track", CARTPOLE, "-p", package, "-o", output.parent]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        while len(logs(output)) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        with pytest.raises(InputError, match="another run is writing"):
            judge(package=package, overwrite=False)
        process.send_signal(getattr(signal, stop))
        said = process.communicate()[1]
    if stop == "SIGINT":
        assert (process.returncode, said.split(".")[0].strip()) == (130, "Stopped")
    assert bool(list(tmp_path.glob("tiltyard-*"))) == (stop == "SIGKILL")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "tiltyard-demo-run").mkdir()
    kept = logs(output)
    assert not (output / "reward.json").exists()
    gate.touch()
    resumed = judge(package=package, overwrite=False)
    assert [path.name for path in tmp_path.glob("tiltyard-*")] == ["tiltyard-demo-run"]
    assert logs(output).items() >= kept.items()
    assert len(json.loads((output / "timing.json").read_text())["episodes"]) == 5
    assert resumed == judge(package=package, output_dir=tmp_path / "straight")


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_a_full_disk_costs_no_finished_episode(judge, tmp_path, backend):
    disk = tmp_path / "disk"
    arguments = ["--track", str(CARTPOLE), "--baseline=random", "--episodes=10", "--workers=0"]
    evaluate = shlex.join([*EVALUATE, *arguments, "-o", ".", "--json"])
    script = f"""
    head -c 900K /dev/zero > filler; {evaluate}; echo $? >&2
    stat -c '%y %n' output/episodes/* > ../kept; test ! -e output/reward.json || exit 1
    rm filler; {evaluate}
    stat -c '%y %n' output/episodes/* > ../all
    """
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "1048576", "--tmpfs", disk, "--chdir", disk]
    done = subprocess.run([*small, "sh", "-c", script], capture_output=True, check=True)
    assert done.stderr.decode().endswith("the same command resumes\n3\n")
    assert b"No space left" in done.stderr
    kept, everything = (set((tmp_path / name).read_text().splitlines()) for name in ("kept", "all"))
    assert set() < kept < everything
    assert done.stdout == judge(baseline="random", episodes=10).to_json()


def test_a_damaged_or_misplaced_log_is_played_again(judge, output):
    result = judge(baseline="random")
    first, second, third = (output / episode.log for episode in result.episodes[:3])
    first.write_bytes(first.read_bytes()[:-3])
    shutil.copy(third, second)
    before = logs(output)
    assert judge(baseline="random", overwrite=False) == result
    assert {name for name, _ in logs(output).items() - before.items()} == {first.name, second.name}


def test_no_old_reward_survives_a_failed_run(judge, make_package, output):
    judge(baseline="random")
    with pytest.raises(InputError, match="cannot start"):
        judge(package=make_package(top="1 / 0"))
    assert not (output / "reward.json").exists()


def test_a_locked_folder_keeps_its_reward(judge, output):
    judge(baseline="random")
    with locked(output), pytest.raises(InputError, match="another run is writing"):
        judge(baseline="random")
    assert (output / "reward.json").exists()


def test_a_native_crash_is_retried_and_then_ours(judge, tmp_path, output):
    (tmp_path / "env.py").write_text(FRAGILE)
    track = tmp_path / "fragile.toml"
    track.write_text("world='gymnasium'\nforfeit=0\ntasks.path='t'\noptions.id='env.py:Fragile'")
    markers = ("none", "once", "always")
    (tmp_path / "t").write_text(json.dumps([{"options": {"marker": each}} for each in markers]))
    (tmp_path / "once").touch()
    (tmp_path / "always").touch()
    with pytest.raises(JudgeError, match=r"(?s)1 of 3 episodes failed in the judge.*SIGABRT"):
        judge(track=track, baseline="random", workers=1)
    stored = json.loads((output / "result.json").read_text())
    assert [each["status"] for each in stored["episodes"]] == ["ok", "ok"]
    assert not stored["verified"]
    assert not (output / "reward.json").exists()
    (tmp_path / "always").unlink()
    assert judge(track=track, baseline="random", overwrite=False).statuses == {"ok": 3}


def test_files_that_are_not_ours_are_never_replaced(judge, output):
    output.mkdir(parents=True)
    (output / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html was not written by Tiltyard"):
        judge(baseline="random")
