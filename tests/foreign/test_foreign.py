"""Anyone's Gymnasium or PettingZoo environment as a world."""

import json
from pathlib import Path

import gymnasium
import pytest

import tiltyard
from quick import verify
from tiltyard import InputError
from tiltyard.core.schedule import episode_key
from tiltyard.worlds.foreign.task import load_tasks

OWN = """
import os, random, gymnasium
from gymnasium import spaces

class Guess(gymnasium.Env):
    observation_space = action_space = spaces.Discrete(10)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = (options or {}).get("answer", 0)
        return 0, {}

    def step(self, action):
        return 0, (action == self.answer) + NOISE, True, False, {}
"""


@pytest.fixture
def write_track(tmp_path):
    def write(name, world="gymnasium", more="tasks.count = 2"):
        opponent = "opponent = 'random'" * (world == "pettingzoo")
        path = tmp_path / "track.toml"
        path.write_text(f"world='{world}'\nforfeit=-1e4\noptions.id='{name}'\n{more}\n{opponent}")
        return path

    return write


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Blackjack-v1", "Hopper-v5"])
def test_the_score_is_the_environments_own_return(judge, write_track, name):
    if name == "Hopper-v5":
        pytest.importorskip("mujoco", reason="needs the extra trifinger")
    result = judge(track=write_track(name), baseline="random")
    with gymnasium.make(name) as env:
        for episode in result.episodes:
            slot = episode_key(episode.task, 0, "agent", ["agent"], 0)
            env.reset(seed=slot.world_seed % 2**63)
            env.action_space.seed(slot.policy_seeds["agent"])
            total, over = 0.0, False
            while not over:
                _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
                total, over = total + float(reward), terminated or truncated
            assert episode.score == total


@pytest.mark.parametrize("game", ["classic.tictactoe_v3", "classic.rps_v2"])
def test_pettingzoos_games_with_and_without_turns(judge, write_track, output, game):
    track = write_track(f"pettingzoo.{game}", "pettingzoo", "tasks.count = 5")
    result = judge(track=track, baseline="random")
    assert result.statuses == {"ok": 10}
    assert all(each.score == -each.opponent_score for each in result.episodes)
    assert any(each.score for each in result.episodes)
    assert verify(output, track=track) == result


def test_a_masked_move_forfeits(judge, write_track, make_package):
    track = write_track("pettingzoo.classic.tictactoe_v3", "pettingzoo")
    result = judge(track=track, package=make_package("return 4"))
    assert result.statuses == {"invalid_action": 4}
    assert "action_mask rules out the action 4" in result.episodes[0].message


def test_an_organisers_own_code_is_hidden_and_runs_only_for_its_track(
    judge, make_package, write_track, tmp_path, output
):
    package = make_package("print(os.listdir()); return 3")
    (package / "guess.py").write_text("from guess_rules import NOISE\n" + OWN)
    (package / "guess_rules.py").write_text("NOISE = 0")
    (tmp_path / "tasks.json").write_text(json.dumps([{"options": {"answer": n}} for n in (3, 4)]))
    track = write_track("agent/guess.py:Guess", more="tasks.path = 'tasks.json'")
    result = judge(track=track, package=package)
    assert [episode.score for episode in result.episodes] == [1, 0]
    assert next(output.glob("episodes/*.txt")).read_text() == "['policy.py']\n"
    assert verify(output, track=track) == result
    log = output / result.episodes[0].log
    for use in (lambda: verify(output), lambda: verify(log), lambda: tiltyard.view(log)):
        with pytest.raises(InputError, match="no code that only a log names"):
            use()
    other = Path(__file__).with_name("cartpole.toml")
    assert "are not the track's" in verify(log, track=other).problems[0]


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        ("random.random()", r"env\.py:Guess is not deterministic.* when played again"),
        ("os.getpid()", r"env\.py:Guess is not deterministic.* in another process"),
        ("1 / 0", "(?s)fails in a trial.*ZeroDivisionError"),
    ],
)
def test_a_faulty_environment_is_found_before_the_run(judge, write_track, output, noise, message):
    track = write_track("env.py:Guess")
    track.with_name("env.py").write_text(OWN.replace("NOISE", noise))
    with pytest.raises(InputError, match=message):
        judge(track=track, baseline="random", workers=int("pid" in noise))
    assert not output.exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CartPol-v1", "Did you mean: `CartPole`"),
        ("absent.py:make", r"absent\.py: cannot be read"),
        ("env.py", "Add its function or class"),
    ],
)
def test_a_wrong_id_is_explained(judge, write_track, name, message):
    with pytest.raises(InputError, match=message):
        judge(track=write_track(name), baseline="random")


@pytest.mark.parametrize("text", ["1\n2\n", "\ufeff1\r\n\r\n2,\r\n", "[1, 2]", '{"Seed": 1}\n2'])
def test_seeds_as_users_type_them(tmp_path, text):
    (tmp_path / "seeds").write_bytes(text.encode())
    assert [task.seed for task in load_tasks(tmp_path / "seeds", None)] == [1, 2]


def test_the_seal_covers_all_of_an_organisers_code(judge, write_track, tmp_path):
    track, rules = write_track("env.py:Guess"), tmp_path / "sealed/rules.py"
    rules.parent.mkdir()
    rules.write_text("from . import more\nNOISE = 0")
    rules.with_name("more.py").write_text("")
    track.with_name("env.py").write_text("from sealed.rules import NOISE\n" + OWN)
    before = judge(track=track, baseline="random", output_dir=tmp_path / "before")
    assert tiltyard.seal(track) == before.track_hash
    rules.with_name("more.py").write_text("BONUS = 1")
    assert judge(track=track, baseline="random").track_hash != before.track_hash
    with pytest.raises(InputError, match="differ in their environment's code"):
        tiltyard.compare(tmp_path / "before", tmp_path / "run")


def test_an_environment_on_numpys_global_generator(judge, write_track):
    track = write_track("env.py:Guess")
    code = OWN.replace("super().reset(seed=seed)", "numpy.random.seed(seed)")
    track.with_name("env.py").write_text(
        "import numpy\n" + code.replace("NOISE", "numpy.random.rand()")
    )
    with pytest.raises(InputError, match="Set seed_bits = 32"):
        judge(track=track, baseline="random")
    track.write_text(f"{track.read_text()}options.seed_bits = 32")
    assert judge(track=track, baseline="random").verified


def test_a_forfeit_that_hides_the_scores_is_pointed_out(judge, write_track):
    track = write_track("Pendulum-v1")
    track.write_text(track.read_text().replace("-1e4", "0"))
    with pytest.warns(UserWarning, match="2 finished episodes scored below"):
        assert judge(track=track, baseline="random").score == 0


@pytest.mark.parametrize(
    ("tasks", "more", "message"),
    [
        ("1", "options.cap = inf", "holds inf"),
        ('{"options": {"low": -1e999}}', "", "line 1: .* holds inf"),
        ('{"id": "a\\ud800"}', "", "an invalid Unicode character"),
        ('{"id": "a"}\n{"id": "a"}', "", "2 tasks have the id 'a'"),
        ('1\n{"id": "odd", "options": {"low": "x"}}', "", "cannot begin the task 'odd'"),
    ],
)
def test_bad_tasks_and_options(judge, write_track, tmp_path, tasks, more, message):
    (tmp_path / "tasks").write_text(tasks)
    with pytest.raises(InputError, match=message):
        judge(
            track=write_track("CartPole-v1", more=f"tasks.path='tasks'\n{more}"), baseline="random"
        )
