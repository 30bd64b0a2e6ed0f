"""A judge that lasts: it keeps its workers and policies, takes turns, and can be cancelled."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiltyard
from quick import evaluate, verify
from tiltyard import CancelledError, InputError, Judge

pytestmark = pytest.mark.fresh_workers

ENV = """
import os, pathlib, gymnasium
import helper

with pathlib.Path(__file__).with_name("loaded_by").open("a") as pids:
    print(os.getpid(), file=pids)

class Paying(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, **_):
        return 0, {}

    def step(self, action):
        import late_helper
        return 0, helper.PAY + late_helper.PAY, True, False, {}
"""
QUICK = {"sandbox": "none", "playback": False}


@pytest.fixture
def make_track(tmp_path):
    def make(pay, count=3):
        folder = tmp_path / f"pays-{pay}"
        folder.mkdir()
        (folder / "env.py").write_text(ENV)
        for name in ("helper.py", "late_helper.py"):
            (folder / name).write_text(f"PAY = {pay / 2}")
        (folder / "track.toml").write_text(
            f"world='gymnasium'\nforfeit=0\ntasks.count={count}\noptions.id='env.py:Paying'"
        )
        return folder / "track.toml"

    return make


def loaders(track):
    return set(map(int, track.with_name("loaded_by").read_text().split()))


def printed(run):
    return [path.read_text() for path in sorted(run.glob("output/episodes/*.txt"))]


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_tracks_take_turns_on_one_worker_and_keep_their_modules_and_policies(
    make_track, make_package, tmp_path
):
    tracks = {1: make_track(1, count=60), 2: make_track(2, count=60)}
    package = make_package("time.sleep(0.05); print(os.getpid(), time.time()); return 0")
    with Judge(workers=1) as judge, ThreadPoolExecutor() as threads:

        def play(pay):
            arguments = {"track": tracks[pay], "output_dir": tmp_path / str(pay)}
            return judge.submit(package=package, **arguments, **QUICK).result().score

        assert list(threads.map(play, tracks)) == [1, 2]
    first, second = ([line.split() for line in printed(tmp_path / run)] for run in "12")
    assert len({pid for pid, _ in first}) == len({pid for pid, _ in second}) == 1
    assert max(first[0][1], second[0][1]) < min(first[-1][1], second[-1][1]), "they must overlap"
    assert loaders(tracks[1]) == loaders(tracks[2])
    assert len(loaders(tracks[1]) - {os.getpid()}) == 2 == len(loaders(tracks[1]))
    assert "helper" not in sys.modules


def test_helper_modules_of_one_name_do_not_collide_in_the_callers_process(make_track, tmp_path):
    tracks = {1: make_track(1), 2: make_track(2)}
    for pay in (1, 2, 1):
        run = {"output_dir": tmp_path / str(pay), "overwrite": True}
        assert evaluate(track=tracks[pay], baseline="random", **run).score == pay


def test_workers_are_kept_and_lost_ones_replaced(make_track, tmp_path):
    track = make_track(1)
    with Judge() as judge:

        def play(name):
            return judge.submit(track=track, baseline="random", output_dir=tmp_path / name).result()

        first = play("a")
        kept = loaders(track)
        assert (play("b"), loaders(track)) == (first, kept)
        for pid in kept:
            os.kill(pid, signal.SIGKILL)
        assert play("c") == first
        assert len(loaders(track)) == 2 * len(kept)
        track.with_name("helper.py").write_text("PAY = 100.5")
        assert play("d").score == 101
    for pid in loaders(track):
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    with pytest.raises(InputError, match="closed"):
        play("e")


@pytest.mark.parametrize("workers", [0, 1])
def test_cancelling_frees_the_worker_in_mid_step_and_keeps_what_is_done(
    make_track, make_package, tmp_path, workers
):
    track, stuck, gate = make_track(1, count=5), tmp_path / "stuck", tmp_path / "gate"
    track.write_text(f"{track.read_text()}\nlimits.episode_seconds = 3600")
    act = f"""
    self.played = getattr(self, "played", 0) + 1
    if self.played == 3 and not os.path.exists({str(gate)!r}):
        open({str(stuck)!r} + ".new", "w").write(str(os.getpid()))
        os.rename({str(stuck)!r} + ".new", {str(stuck)!r})
        time.sleep(3600)
    return 0
    """
    run = {"package": make_package(act), "track": track, "output_dir": tmp_path / "run", **QUICK}
    with Judge(workers=workers) as judge:
        handle = judge.submit(**run)
        wait_for(stuck)
        with pytest.raises(TimeoutError):
            handle.result(timeout=0.01)
        handle.cancel()
        with pytest.raises(CancelledError):
            handle.result(timeout=30)
        with pytest.raises(ProcessLookupError):
            os.kill(int(stuck.read_text()), 0)
        kept = {log: log.stat().st_mtime_ns for log in tmp_path.glob("run/output/episodes/*.tlog")}
        assert len(kept) == 2
        gate.touch()
        assert judge.submit(**run).result(timeout=60).statuses == {"ok": 5}
    assert kept == {log: log.stat().st_mtime_ns for log in kept}


def test_events_take_the_place_of_warnings_and_errors_stay_with_their_handle(make_track, tmp_path):
    track = make_track(1)
    track.write_text(f"hidden = true\n{track.read_text()}")
    with Judge() as judge:
        broken = judge.submit(
            package=tmp_path / "gone", track=track, output_dir=tmp_path / "a", **QUICK
        )
        handle = judge.submit(baseline="random", track=track, output_dir=tmp_path / "b")
        events = list(handle.events())
        with pytest.raises(InputError, match="gone: no such folder"):
            broken.result()
    (warning,) = [each for each in events if each.kind == "warning"]
    assert "gets its own" in warning.message
    assert events[-1] == tiltyard.Event("progress", 3, 3)
    assert list(handle.events()) == [warning, events[-1]]
    assert handle.done()
    assert verify(tmp_path / "b", track=track).score == handle.result().score == 1


def test_closing_cancels_what_has_not_ended(make_package, tmp_path):
    package = make_package(top=f"open({str(tmp_path / 'stuck')!r}, 'w'); time.sleep(3600)")
    with Judge() as judge:
        handles = [
            judge.submit(package=package, track="builder", output_dir=tmp_path / name, **QUICK)
            for name in "ab"
        ]
        wait_for(tmp_path / "stuck")
    for handle in handles:
        with pytest.raises(CancelledError):
            handle.result(timeout=0)


def test_a_submitted_run_keeps_its_paths_when_the_caller_moves(track, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tiltyard.Judge(workers=1) as judge:
        handle = judge.submit(track=track.name, baseline="idle", output_dir="run", playback=False)
        monkeypatch.chdir(tmp_path.parent)
        assert handle.result().verified
    assert (tmp_path / "run/output/result.json").is_file()
