"""A policy that fails loses that episode, and no other."""

import subprocess
import sys
import threading

import psutil
import pytest

import tiltyard
from quick import verify
from tiltyard.core.schedule import episode_key
from tiltyard.sandbox import Sandbox, self_test


def seed_of(number):
    return episode_key(f"generated-{number}", 0, "agent", ["agent"], 0).policy_seeds["agent"]


SECOND_SEED = seed_of(1)


def once(statement):
    return f"if self.seed == {SECOND_SEED} and self.steps == 3:\n    {statement}\nreturn 0"


SEND = "for pipe in range(3, 9): works(os.write, pipe, {})"
FILL = "for n in range(100): open(os.environ['HOME'] + f'/{n}', 'wb').write(bytes(2**20))"
FORK = "[os.fork() or time.sleep(60) for _ in range(12)]"
MISDEEDS = {
    "1 / 0": ("crashed", 'File "policy.py", line'),
    "sys.exit(5)": ("crashed", "SystemExit: 5"),
    "os._exit(5)": ("crashed", "ended with the exit status 5"),
    "import ctypes; ctypes.string_at(0)": ("crashed", "SIGSEGV"),
    "return 19": ("invalid_action", "action is 19, but must be an integer from 0 to 18"),
    "return None": ("invalid_action", "action is None"),
    "return object()": ("invalid_action", "object is not a number"),
    "return 10**30": ("invalid_action", "cannot be sent"),
    "return 'x' * 20_000": ("invalid_message", "over the limit of 16,384"),
    SEND.format("b'\\3\\0\\0\\0\\xc1no'"): ("invalid_message", "cannot read its answer"),
    "while True: print('spam')": ("timeout", "episode_seconds = 4"),
    "hoard = b'x' * 400_000_000; time.sleep(60)": ("out_of_memory", "memory_mb = 300"),
    f"{FORK}; time.sleep(60)": ("too_many_processes", "processes = 4"),
    f"{FILL}\n    time.sleep(60)": ("out_of_space", ""),
}
LIMITS = "episode_seconds = 4\nmemory_mb = 300\nprocesses = 4\nscratch_mb = 8\nmessage_kb = 16"
WORKS = """
def works(function, *arguments):
    try:
        function(*arguments)
    except OSError:
        pass
"""


def test_each_misdeed_costs_its_episode_alone(judge, make_package, track, output, backend):
    # Unconfined, a policy's home is the user's own.
    misdeeds = {k: v for k, v in MISDEEDS.items() if backend != "none" or FILL not in k}
    text = track.read_text().replace("count = 3", f"count = {2 * len(misdeeds)}")
    track.write_text(f"forfeit = -1\n{text}[limits]\n{LIMITS}")
    act = "".join(
        f"if (self.seed, self.steps) == ({seed_of(2 * number)}, 3):\n    {statement}\n"
        for number, statement in enumerate(misdeeds)
    )
    result = judge(package=make_package(act + "return 0", top=WORKS), sandbox=backend)
    failed, spared = result.episodes[::2], result.episodes[1::2]
    assert [each.status for each in failed] == [status for status, _ in misdeeds.values()]
    for episode, (_, words) in zip(failed, misdeeds.values(), strict=True):
        assert words in episode.message
    assert {(each.steps, each.score) for each in failed} == {(2, -1)}
    assert {(each.status, each.steps, each.score) for each in spared} == {("ok", 20, 0)}
    assert max(path.stat().st_size for path in output.glob("episodes/*.txt")) < 66_000
    assert verify(output) == result


def test_a_policy_that_hangs_at_its_start_fails_once(judge, make_package, track):
    track.write_text(f"{track.read_text()}[limits]\nstart_seconds = 1.5")
    with pytest.raises(tiltyard.InputError, match=r"(?s)start_seconds = 1\.5.*loading"):
        judge(package=make_package(top="print('loading'); time.sleep(60)"))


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


def test_actions_that_overfill_the_log_lose_the_episode(judge, track, output):
    track.with_name("env.py").write_text(
        "import gymnasium\n"
        "class Wide(gymnasium.Env):\n"
        "    observation_space = gymnasium.spaces.Discrete(1)\n"
        "    action_space = gymnasium.spaces.Box(0, 1, (50_000,))\n"
        "    def reset(self, **_): return 0, {}\n"
        "    def step(self, action): return 0, 1, False, False, {}\n"
    )
    options = "options = {id = 'env.py:Wide', max_steps = 9}"
    track.write_text(f"world='gymnasium'\nforfeit=0\ntasks.count=1\nlimits.log_mb=1\n{options}")
    (episode,) = judge(baseline="random").episodes
    assert (episode.status, episode.steps, episode.score) == ("log_too_large", 5, 0)
    assert verify(output, track=track).verified


def test_a_sandbox_that_crashes_is_not_charged_to_the_policy(judge, make_package, tmp_path):
    if fault := self_test(Sandbox("landlock")):
        pytest.skip(f"landlock: {fault}")
    package, killed = make_package("time.sleep(0.02); return 0"), []

    def kill_keeper(done, total):
        for process in psutil.Process().children(recursive=True) if done == 1 else ():
            if any(word.endswith("keeper.py") for word in process.cmdline()):
                threading.Timer(0.1, process.kill).start()
                killed.append(process)

    result = judge(package=package, sandbox="landlock", progress=kill_keeper)
    assert (len(killed), result.statuses) == (1, {"ok": 3})
