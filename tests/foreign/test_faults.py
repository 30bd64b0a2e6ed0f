"""An organiser's faulty environment is named as the cause, and never charged to a policy."""

import gymnasium
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import tiltyard
from quick import verify
from tiltyard import InputError, JudgeError

# Random actions all but never get as far as step 12, so the trial does not find the fault.
ENV = """
import os, re, time, gymnasium, numpy as np

class Flawed(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        observation, reward = np.zeros(2, np.float32), 1.0
        if self.steps == STEP:
            FLAW
        return observation, reward, self.steps == 15 or (self.steps > 1 and not action), False, {}
"""
FLAWS = {
    "time.sleep(3600)": r"hangs: one call took more than 2 seconds.*env\.py\", line 16",
    "re.match('(a+)+b', 'a' * 99)": "hangs",  # It never lets go of the GIL.
    "observation = np.zeros(1)": r"has the shape \(1,\), but its space has \(2,\)",
    "observation[1] = np.nan": "the observation holds nan",
    "reward = 1e200": r"overflows: it gave the score 1e\+200",
    "reward = float('inf')": "overflows",
    "reward = hash('x') % 1000": "is not deterministic",
    "reward = os.getpid()": "is not deterministic",
}


@pytest.fixture
def flawed(tmp_path):
    def write(flaw, step, more="limits.environment_seconds = 2"):
        (tmp_path / "env.py").write_text(ENV.replace("FLAW", flaw).replace("STEP", str(step)))
        (tmp_path / "track.toml").write_text(
            f"world='gymnasium'\nforfeit=0\ntasks.count=2\noptions.id='env.py:Flawed'\n{more}"
        )
        return tmp_path / "track.toml"

    return write


@pytest.mark.parametrize("step", [1, 12])
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_ends_the_run_and_names_the_environment(
    judge, make_package, flawed, output, flaw, step
):
    package = make_package("return int(observation[1]) + 1")
    with pytest.raises(InputError, match=f"(?s)the environment env.py:Flawed.*{FLAWS[flaw]}"):
        judge(package=package, track=flawed(flaw, step), workers=1)
    assert output.exists() == (step == 12)
    assert not [*output.glob("episodes/*.tlog"), *output.glob("re*.json"), *output.glob("error*")]


def test_an_exception_costs_its_episodes_and_no_entrant_is_called_broken(
    make_package, flawed, tmp_path
):
    packages = [make_package(f"return {action}", name=f"plays-{action}") for action in (1, 0)]
    arguments = {"track": flawed("1 / 0", 12), "sandbox": "none", "playback": False}
    with pytest.raises(JudgeError, match=r"(?s)env\.py:Flawed failed at step 11.*ZeroDivision"):
        tiltyard.evaluate(package=packages[0], output_dir=tmp_path / "one", **arguments)
    arguments["track"] = flawed("observation = None", 12)
    entries = tiltyard.evaluate_entrants(packages, output_dir=tmp_path / "all", **arguments)
    assert [entry.status for entry in entries] == ["judge_failed", "judged"]
    assert "env.py:Flawed is faulty" in entries[0].error


def test_a_slow_policy_is_no_hang(judge, make_package, flawed):
    track = flawed("pass", 1, "limits.environment_seconds = 1")
    package = make_package("time.sleep(2 * (self.steps == 1)); return 0")
    assert judge(package=package, track=track, limit=1, workers=1).statuses == {"ok": 1}


def test_the_callers_own_policy_is_replayed_by_another_process(judge, flawed):
    class Onward:
        def act(self, observation):
            return 1

    for workers in (None, 0):
        with pytest.raises(InputError, match="not deterministic: another process has replayed"):
            judge(policy=Onward(), track=flawed("reward = os.getpid()", 12), workers=workers)


def test_an_environment_that_only_the_caller_has_plays_but_is_not_verified(judge, tmp_path, output):
    track = tmp_path / "track.toml"
    track.write_text("world='gymnasium'\nforfeit=0\ntasks.count=2\noptions.id='OnlyHere-v0'")
    gymnasium.register("OnlyHere-v0", CartPoleEnv)
    try:
        with pytest.warns(UserWarning, match="no other process can make"):
            result = judge(baseline="random", track=track)
        assert (result.verified, result.statuses) == (False, {"ok": 2})
        assert verify(output, track=track).episodes == result.episodes
    finally:
        del gymnasium.registry["OnlyHere-v0"]
