import json
import random
import shutil
import statistics
import zipfile

import gymnasium
import numpy as np
import pytest

import tiltyard
from tiltyard import InputError
from tiltyard.core.schedule import episode_key
from tiltyard.worlds import builder

pytestmark = pytest.mark.fresh_workers


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_the_submission_that_init_writes_runs_and_verifies(tmp_path, backend):
    tiltyard.init(tmp_path / "mine", track="builder")
    run = tmp_path / "run"
    result = tiltyard.evaluate(package=tmp_path / "mine", track="builder", limit=5, output_dir=run)
    assert (result.submission.name, result.verified) == ("mine", True)
    assert result.isolation == backend
    assert [episode.status for episode in result.episodes] == ["ok"] * 5
    assert tiltyard.verify(run, track="builder", limit=5) == result
    with pytest.raises(InputError, match=r"policy\.py exists"):
        tiltyard.init(tmp_path / "mine", track="builder")


def test_the_files_of_a_run(judge, output):
    result = judge(baseline="random", track="builder", limit=12, episodes=2)
    stored = json.loads((output / "result.json").read_text())
    scores = [episode["score"] for episode in stored["episodes"]]
    weights = [episode["weight"] for episode in stored["episodes"]]
    assert len(set(scores)) > 1
    assert stored["score"] == result.score == pytest.approx(np.average(scores, weights=weights))
    assert stored["score"] == stored["metrics"]["f1"]
    assert list(stored["metrics"]) == list(builder.Score._fields)
    assert json.loads((output / "reward.json").read_text()) == pytest.approx(
        {"mean": np.mean(scores), "median": statistics.median(scores), "std": np.std(scores)}
    )
    assert all((output / episode["log"]).is_file() for episode in stored["episodes"])
    times = json.loads((output / "timing.json").read_text())["episodes"]
    assert list(times) == [episode.log for episode in result.episodes]
    assert all(0 < each["thinking_seconds"] < each["play_seconds"] for each in times.values())


def test_workers_do_not_change_a_single_byte(judge, make_package, tmp_path):
    package = make_package("return int(numpy.random.randint(18))", top="import numpy")
    for workers in (1, 2):
        judge(
            package=package,
            limit=3,
            episodes=4,
            workers=workers,
            output_dir=tmp_path / str(workers),
        )
    one, two = (
        {path.name: path.read_bytes() for path in (tmp_path / run).rglob("*.*")} for run in "12"
    )
    for measured in ("timing.json", "report.html"):
        del one[measured], two[measured]
    assert one == two
    assert len(set(one.values())) == 16


class Seeded:
    def __init__(self, observation_space, action_space):
        self.action_space = action_space

    def reset(self, seed, seat):
        self.action_space.seed(seed)

    def act(self, observation):
        return self.action_space.sample() % 18


def test_the_judge_and_the_environment_agree(judge, tmp_path):
    tasks = builder.generate_tasks(10, max_blocks=2, max_turns=1)
    builder.save_tasks(tasks, tmp_path / "tasks.jsonl")
    result = judge(policy=Seeded, track="builder", tasks=tmp_path / "tasks.jsonl", seed=7)
    env = gymnasium.make("tiltyard/Builder-v0", tasks=tasks, max_steps=500, end_action=True)
    policy, totals = Seeded(env.observation_space, env.action_space), []
    for task, episode in zip(tasks, result.episodes, strict=True):
        policy.reset(episode_key(task.id, 0, "agent", ["agent"], 7).policy_seeds["agent"], "agent")
        observation, info = env.reset(options={"task": task})
        totals.append(0)
        while "metrics" not in info:
            observation, reward, _, _, info = env.step(policy.act(observation))
            totals[-1] += reward
        assert (episode.metrics, episode.steps) == (info["metrics"], env.unwrapped.state.steps)
    assert result.score > 0
    rescored = tiltyard.rescore(tmp_path / "run", reward=env.unwrapped.reward_function)
    assert [episode.total for episode in rescored.episodes] == totals


class Listener:
    def __init__(self):
        self.heard, self.keys = [], set()

    def act(self, observation):
        self.keys |= observation.keys()
        return 14 if len(self.heard) < 6 else 6

    def observe(self, reward, done, info):
        self.heard.append((reward, done, info))


@pytest.mark.parametrize(
    ("name", "extra_keys", "hears_reward"),
    [
        ("builder", set(), False),
        ("iglu-2022", set(), False),
        ("builder-state", {"grid", "agentPos"}, False),
        ("builder-oracle", {"grid", "agentPos", "target_grid"}, True),
    ],
)
def test_a_policy_gets_only_what_its_track_allows(judge, name, extra_keys, hears_reward):
    policy = Listener()
    (episode,) = judge(policy=policy, track=name, limit=1, episodes=1).episodes
    assert policy.keys == {"pov", "inventory", "compass", "dialog", "instruction"} | extra_keys
    rewards, dones, infos = zip(*policy.heard, strict=True)
    assert any(rewards) == hears_reward
    assert list(dones) == [False] * (episode.steps - 1) + [True]
    assert not any(infos)


def test_the_2022_track_uses_the_competitions_figure_and_weights(judge, tmp_path):
    start, target = (builder.to_grid([[2, -1, 2, colour]]) for colour in ("red", "blue"))
    builder.save_tasks([builder.Task(dialog="", start=start, target=target)], tmp_path / "t.jsonl")
    for name, weight in (("builder", 2), ("iglu-2022", 1)):
        assert (
            judge(baseline="idle", track=name, tasks=tmp_path / "t.jsonl").episodes[0].weight
            == weight
        )
    result = judge(baseline="random", track="iglu-2022", limit=10)
    assert result.score == result.metrics["f1_iglu2022"] != result.metrics["f1"]


@pytest.mark.slow
def test_the_oracle_on_all_real_tasks(judge, shared):
    tasks = shared / "data/iglu_singleturn.zip"
    result = judge(baseline="oracle", track="builder-oracle", tasks=tasks, workers=2)
    assert len(result.episodes) == 3595
    assert {episode.status for episode in result.episodes} == {"ok"}
    assert result.score >= 0.99


def test_a_submission_sets_its_choices_and_imports_its_modules(judge, make_package, tmp_path):
    package = make_package("return helper.still(self.action_space)", top="import helper")
    (package / "helper.py").write_text(
        "def still(space): return {k: v.sample() * 0 for k, v in space.items() if open('w.bin')}"
    )
    (package / "w.bin").write_bytes(b"weights")
    (package / "submission.toml").write_text(
        '\ufeffName = "Émile"\r\n[Options]\r\nAction_Space = "Flying"\r\n', encoding="utf-8"
    )
    from_folder = judge(package=package)
    assert from_folder.submission.name == "Émile"
    assert from_folder.submission.choices == {"action_space": "flying"}
    assert {episode.status for episode in from_folder.episodes} == {"ok"}
    archive = shutil.make_archive(tmp_path / "sent", "zip", tmp_path, package.name)
    assert judge(package=archive) == from_folder


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"Policy.py": ""}, "needs one policy.py at its top. It has Policy.py"),
        ({"a/policy.py": "", "b/policy.py": ""}, "It has a/policy.py, b/policy.py"),
        ({"policy.py": "def f(:"}, r'(?s)cannot start.*File "policy.py", line 1.*SyntaxError'),
        ({"policy.py": "import nothing_such"}, "(?s)No module named 'nothing_such'"),
        ({"policy.py": ""}, "must define a class named Policy"),
        ({"policy.py": "class Policy: pass"}, r"__init__\(self, observation_space, action_space\)"),
        ({"policy.py": "", "submission.toml.txt": ""}, "Take the .txt off"),
        ({"policy.py": "", "submission.toml": "action_space = 1"}, r"under .*\[options\]"),
        ({"policy.py": "import os; print('bye'); os._exit(4)"}, "(?s)exit status 4.*bye"),
        ({"policy.py": "", "submission.toml": "name = x"}, "submission.toml: not valid TOML"),
        ({"policy.py": "", "submission.toml": "[options]\nmax_steps = 9"}, "choice .* 'max_steps'"),
        ({"policy.py": "", "submission.toml": "options.action_space = 'x'"}, "walking, flying"),
    ],
)
def test_a_broken_submission_is_explained_and_costs_no_earlier_run(
    judge, tmp_path, output, files, message
):
    judge(baseline="idle")
    earlier = (output / "result.json").read_bytes()
    for name, text in files.items():
        (tmp_path / "broken" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "broken" / name).write_text(text)
    with pytest.raises(InputError, match=message):
        judge(package=tmp_path / "broken")
    assert (output / "result.json").read_bytes() == earlier


def test_a_zip_cannot_write_outside_its_folder(judge, tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr("policy.py", "")
        archive.writestr("../escaped.txt", "")
    with pytest.raises(InputError, match="not a plain path"):
        judge(package=tmp_path / "odd.zip")


def test_overwriting_is_asked_for_and_removes_only_the_run(judge, output):
    judge(baseline="idle")
    (output / "notes.md").write_text("mine")
    (output / "episodes/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds an earlier run, which differs in: submission"):
        judge(baseline="random", overwrite=False)
    judge(baseline="idle", limit=1)
    left = {path.name for path in output.rglob("*.*") if path.suffix != ".json"}
    assert left == {".lock", "report.html", "notes.md", "notes.txt", "000000-generated-0.tlog"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of"),
        ({"baseline": "idel"}, "Did you mean 'idle'"),
        ({"baseline": "oracle"}, "baseline oracle cannot start: .* builder-oracle"),
        ({"baseline": "idle", "track": "bilder"}, "Did you mean 'builder'"),
        ({"baseline": "idle", "limit": 0}, "limit is 0"),
        ({"baseline": "idle", "seed": -1}, "seed is -1"),
        ({"baseline": "idle", "split": "dev"}, "unknown split 'dev'"),
        ({"baseline": "idle", "sandbox": "docker"}, "unknown sandbox 'docker'"),
        ({"baseline": "idle", "opponent": "idle"}, "takes no opponent"),
        ({"baseline": "idle", "tasks": []}, "must be a path"),
        ({"policy": lambda observation: 0}, "needs the method Policy.__init__"),
        ({"package": "nowhere"}, "nowhere: no such folder"),
        ({"policy": Seeded, "workers": 2}, "make it a package"),
    ],
)
def test_bad_arguments(judge, arguments, message):
    with pytest.raises(InputError, match=message):
        judge(**arguments)


def test_an_object_scores_as_its_package_does_and_leaves_the_callers_generators(
    judge, make_package
):
    class Global:
        def act(self, observation):
            return random.randrange(18)

    package = make_package("return random.randrange(18)", top="import random")
    before = random.getstate()
    as_object = judge(policy=Global(), track="builder", limit=5)
    assert random.getstate() == before
    assert as_object.episodes == judge(package=package, track="builder", limit=5).episodes
    assert as_object.score > 0


def test_a_policy_sees_any_script_in_its_space_and_can_run_its_programs(
    judge, make_package, tmp_path
):
    act = "assert observation in self.observation_space and not os.system('./helper.sh'); return 18"
    package = make_package(act)
    (package / "helper.sh").write_text("#!/bin/sh")
    task = builder.Task(dialog="赤い塔", target=builder.to_grid([[1, -1, 1, 1]]))
    builder.save_tasks([task], tmp_path / "t.jsonl")
    assert judge(package=package, tasks=tmp_path / "t.jsonl").episodes[0].message is None
