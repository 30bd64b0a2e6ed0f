"""A policy that fails loses that episode, and no other."""

import subprocess
import sys

import pytest
from quick import verify

from tiltyard.judge.schedule import slots

SECOND_SEED = next(slots("generated-1", 1, ["agent"], 0)).policy_seeds["agent"]


def once(statement):
    return f"if self.seed == {SECOND_SEED} and self.steps == 3:\n    {statement}\nreturn 0"


@pytest.mark.parametrize(
    ("statement", "status", "message"),
    [
        ("1 / 0", "crashed", 'File "policy.py", line 14, in act'),
        ("sys.exit(5)", "crashed", "SystemExit: 5"),
        ("os._exit(5)", "crashed", "ended with the exit status 5"),
        ("return 19", "invalid_action", "action is 19, but must be an integer from 0 to 18"),
        ("return None", "invalid_action", "action is None"),
        ("return object()", "invalid_action", "object is not a number"),
        ("return 10**30", "invalid_action", "cannot be sent"),
        ("time.sleep(60)", "timeout", "episode_seconds = 3"),
        ("hoard = b'x' * 600_000_000; time.sleep(60)", "out_of_memory", "memory_mb = 400"),
    ],
)
def test_one_bad_episode(judge, make_package, track, backend, statement, status, message):
    track.write_text(f"forfeit = -1\n{track.read_text()}[limits]\nepisode_seconds=3\nmemory_mb=400")
    result = judge(package=make_package(once(statement)), sandbox=backend)
    first, second, third = result.episodes
    assert [(each.status, each.steps, each.score) for each in (first, second, third)] == [
        ("ok", 20, 0),
        (status, 2, -1),
        ("ok", 20, 0),
    ]
    assert message in second.message
    assert verify(track.parent / "run") == result


def test_thinking_time_is_a_bank(judge, make_package, track):
    track.write_text(f"{track.read_text()}[limits]\nepisode_seconds = 1")
    (episode,) = judge(package=make_package("time.sleep(0.3); return 0"), limit=1).episodes
    assert episode.status == "timeout"
    assert episode.steps <= 3


def test_output_goes_to_its_episode_and_is_cut(judge, make_package, output, backend):
    act = """
    if self.steps == 1:
        print("seed", self.seed)
        os.write(1, b"native\\n")
        print("x" * 100_000, file=sys.stderr)
    return 0
    """
    result = judge(package=make_package(act), sandbox=backend)
    assert {episode.status for episode in result.episodes} == {"ok"}
    printed = (output / result.episodes[1].log).with_suffix(".txt").read_text()
    assert printed.startswith(f"seed {SECOND_SEED}\nnative\nxxx")
    assert printed.endswith(" more bytes were cut]\n")
    assert len(printed) < 66_000


def test_what_a_dying_process_printed_is_kept(judge, make_package, output):
    result = judge(package=make_package(once("print('last words'); os.abort()")))
    assert "SIGABRT" in result.episodes[1].message
    assert (output / result.episodes[1].log).with_suffix(".txt").read_text() == "last words\n"


def test_a_trusted_policy_fails_in_the_same_way(judge):
    class Moody:
        def act(self, observation):
            raise RuntimeError("not today")

    result = judge(policy=Moody())
    assert [episode.status for episode in result.episodes] == ["crashed"] * 3
    assert result.episodes[0].message.endswith("RuntimeError: not today")
    assert (result.score, result.metrics["f1_exact"]) == (0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is watched through /proc")
def test_shared_memory_counts_once(judge, make_package, track):
    track.write_text(f"{track.read_text()}[limits]\nmemory_mb = 600")
    top = "import multiprocessing\nweights = b'x' * 200_000_000\n"
    top += "pool = multiprocessing.get_context('fork').Pool(4)"
    (episode,) = judge(
        package=make_package("time.sleep(0.5); return 18", top=top), limit=1
    ).episodes
    assert episode.status == "ok"


@pytest.mark.skipif(sys.platform == "win32", reason="needs job control")
def test_a_pause_of_the_judge_is_not_the_policys_time(make_package, track, tmp_path):
    track.write_text(f"{track.read_text()}[limits]\nepisode_seconds = 2")
    act = """
    os.kill(os.getppid(), signal.SIGSTOP)
    time.sleep(3)
    os.kill(os.getppid(), signal.SIGCONT)
    return 18
    """
    package = make_package(act, top="import signal")
    arguments = ["-p", package, "--track", track, "-o", tmp_path, "--limit=1", "--sandbox=none"]
    arguments.append("--workers=0")
    printed = subprocess.check_output([sys.executable, "-m", "tiltyard", "evaluate", *arguments])
    assert b"1 ok" in printed
