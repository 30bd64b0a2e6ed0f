"""No seat can harm another outside the game."""

import json
import os
import sys
from pathlib import Path

import pytest

import tiltyard
from loopback import TOOL, run_on_loopback
from tiltyard.core.schedule import episode_key
from tiltyard.sandbox import core_count

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cores are assigned on Linux only")
AUCTION = (Path(__file__).parents[1] / "plugin/auction.toml").read_text()
MARKER = f"hog-of-{os.getpid()}"
HOG = f"""
started, starting = os.pipe()
for _ in range(16):
    if not os.fork():
        os.setsid()
        os.sched_setaffinity(0, range(1024))
        os.dup2(starting, 1)
        os.execv("/bin/sh", ["sh", "-c", "echo; while :; do :; done", "{MARKER}"])
for _ in range(16):  # A child that is paused before its shell has started has no marker yet.
    os.read(started, 1)
"""


def hogs():
    """Return the state and the cores of each busy child."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if (folder / "cmdline").read_bytes().endswith(f"{MARKER}\0".encode()):
                state = (folder / "stat").read_text().rpartition(") ")[2][0]
                found.append((state, frozenset(os.sched_getaffinity(int(folder.name)))))
        except OSError:
            continue
    return found


def test_detached_children_keep_to_their_core_and_rest_while_another_thinks(
    judge, make_package, tmp_path, backend
):
    seen = []

    class Witness:
        def act(self, observation):
            seen.append(hogs())
            return 0

    (tmp_path / "auction.toml").write_text(AUCTION)
    hog = make_package("time.sleep(0.1); return 0", top=HOG)
    judge(track=tmp_path / "auction.toml", policy=Witness(), opponent=hog, sandbox=backend, limit=1)
    assert len(seen[-1]) == 32, "16 for each seat"
    assert {state for each in seen[1:] for state, _ in each} == {"T"}
    assert {len(cores) for each in seen for _, cores in each} == {1}
    assert hogs() == []


def test_a_hog_does_not_take_its_opponents_time(judge, make_package, tmp_path, output, backend):
    (tmp_path / "auction.toml").write_text(f"limits.episode_seconds = 3\n{AUCTION}")
    # It needs 0.4 s of a core. Among 16 busy processes, that would take 7 s.
    act = "end = time.process_time() + 0.05\nwhile time.process_time() < end: pass\nreturn 0"
    hog, honest = make_package(top=HOG, name="hog"), make_package(act)
    result = judge(
        track=tmp_path / "auction.toml", package=honest, opponent=hog, sandbox=backend, limit=1
    )
    assert result.statuses == {"ok": 2}


@pytest.mark.parametrize("cpus", [1, 2])
def test_cpus_gives_the_cores_and_the_thread_counts(
    judge, make_package, track, output, backend, cpus
):
    if core_count() < cpus:
        pytest.skip("needs two cores")
    track.write_text(f"{track.read_text()}[limits]\ncpus = {cpus}")
    act = "print(len(os.sched_getaffinity(0)), os.cpu_count(), os.environ['OMP_NUM_THREADS'])"
    act += "; return 18"
    judge(package=make_package(act), sandbox=backend, limit=1)
    assert next(output.glob("episodes/*.txt")).read_text().split() == [str(cpus)] * 3


def test_neighbours_get_other_cores_for_as_long_as_there_are_any():
    program = """if True:
        from contextlib import ExitStack
        from tiltyard.sandbox import leased_cores
        import os
        cores = sorted(os.sched_getaffinity(0))
        with ExitStack() as stack:
            leased = [stack.enter_context(leased_cores(1, cores[:1]))[0] for _ in 2 * cores]
        assert leased == 2 * cores, leased
        with leased_cores(1, cores[-1:]) as again:
            assert again == cores[-1:]
    """
    if not TOOL.exists():
        pytest.skip("needs ../shared, for a network namespace in which no other test holds a core")
    run_on_loopback(sys.executable, "-c", program)


def test_a_slow_move_times_out_though_the_bank_is_full(judge, make_package, track, output):
    track.write_text(f"{track.read_text()}[limits]\nmove_seconds = 1")
    act = "time.sleep(3600 * (self.steps == 3 and self.seed == SEED)); return 0"
    seed = episode_key("generated-1", 0, "agent", ["agent"], 0).policy_seeds["agent"]
    result = judge(package=make_package(act, top=f"SEED = {seed}; time.sleep(1.2)"))
    assert [(each.status, each.steps) for each in result.episodes] == [
        ("ok", 20),
        ("timeout", 2),
        ("ok", 20),
    ]
    assert result.episodes[1].message == "took longer than move_seconds = 1"
    usage = json.loads((output / "timing.json").read_text())["episodes"][result.episodes[1].log]
    assert usage["move_seconds"] > 1


def test_each_episode_records_what_it_used(judge, make_package, output, backend):
    # Unconfined, its home is the user's own.
    file = "os.devnull" if backend == "none" else "os.environ['HOME'] + '/file'"
    act = f"""
    hoard = b"x" * (200_000_000 * (next(count) == 0))
    open({file}, "wb").write(bytes(5 * 2**20))
    time.sleep(0.4)
    del hoard
    time.sleep(0.4)
    return 18
    """
    package = make_package(act, top="import itertools; count = itertools.count()")
    judge(package=package, sandbox=backend, limit=2)
    first, second = json.loads((output / "timing.json").read_text())["episodes"].values()
    assert first["memory_mb"] - second["memory_mb"] == pytest.approx(191, abs=30)
    assert first["scratch_mb"] == pytest.approx(0 if backend == "none" else 5, abs=0.2)
    assert first["processes"] == 1


def test_a_run_warns_of_more_workers_than_cores(make_package, track, tmp_path):
    track.write_text(f"{track.read_text()}[limits]\ncpus = {core_count()}")
    run = {"package": make_package("return 18"), "output_dir": tmp_path / "run", "sandbox": "none"}
    with pytest.warns(UserWarning, match=r"2 workers with cpus.*Use --workers 1"):
        tiltyard.evaluate(track=track, workers=2, playback=False, **run)
