from functools import partial

import pytest

from tiltyard import InputError, tracks
from tiltyard.core.schedule import Overrides, episode_key, make_schedule
from tiltyard.core.seeds import derive_seed
from tiltyard.core.track import load_track
from tiltyard.worlds import builder


def write(tmp_path, text):
    path = tmp_path / "contest.toml"
    path.write_bytes(text.encode())
    return path


def test_each_built_in_track_has_the_name_of_its_file():
    assert {"builder", "builder-oracle", "builder-state", "iglu-2022"} <= set(tracks())
    assert all(load_track(name).name == name for name in tracks())


def test_a_track_as_typed_on_windows(tmp_path):
    (tmp_path / "data").mkdir()
    builder.save_tasks(builder.generate_tasks(2), tmp_path / "data/tasks.jsonl")
    text = """\ufeffWorld = "Builder"
[Tasks]
path = 'data\\tasks.jsonl'
[options]
Max-Steps = "50"
action_space = "FLYING"
[choices]
action_space = ["Walking", "flying"]
"""
    track = load_track(write(tmp_path, text.replace("\n", "\r\n")))
    assert (track.name, track.rules.options["max_steps"]) == ("contest", 50)
    assert track.choose({}) == {"action_space": "flying"}
    assert len(make_schedule(track, Overrides(), 0).tasks) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("world = builder", "not valid TOML.*line 1.* in 'world = builder'"),
        ('world = "builder"\ntasks.path = "C:\\Users"', "Write Windows paths with /"),
        ('name = "x"', "missing key `world`"),
        ('world = "buidler"', "Did you mean 'builder'"),
        ('world = "builder"\n[limit]', "Did you mean 'limits'"),
        ('world = "builder"\nlimits.episode_seconds = 0', "limits.episode_seconds = 0"),
        ('world = "builder"\noptions.max_step = 1', r"\[options\]: .*Did you mean 'max_steps'"),
        ('world = "builder"\nchoices.action_space = ["swim"]', r"\[choices\]: .*'swim'"),
        ('world = "builder"\nchoices.action_space = []', "length >= 1"),
        ('world = "builder"\ntasks = {path = "a", count = 1}', "both `path` and `count`"),
        ('world = "builder"\nforfeit = nan', "finite `forfeit`"),
        ('world = "auction"', "finite `forfeit`"),
        ('world = "builder"\nhidden = true\nseed = 42', "could be guessed"),
        pytest.param("a = " + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_broken_track_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"contest\.toml: .*{message}"):
        load_track(write(tmp_path, text))


def test_a_hidden_track_has_a_long_secret_seed(judge, tmp_path):
    text = 'world = "builder"\nhidden = true\ntasks.count = 1\noptions.max_steps = 1\n'
    play = partial(judge, baseline="idle", track=write(tmp_path, text))
    with pytest.warns(UserWarning, match="give the track a seed"):
        seeds = {play(output_dir=tmp_path / name).seed for name in "abc"}
    assert len(seeds) == 3
    assert min(seeds) > 2**96
    assert play(track=write(tmp_path, f'{text}seed = "{hex(2**127)}"')).seed == 2**127


def test_seeds_differ_by_master_task_repeat_and_use():
    seeds = [
        seed
        for master in (0, 1)
        for task in ("a", "b")
        for key in (episode_key(task, repeat, "agent", ["agent"], master) for repeat in (0, 1))
        for seed in (key.world_seed % 2**32, key.policy_seeds["agent"])
    ]
    assert len(set(seeds)) == 16
    assert derive_seed(0, "ab", "c") != derive_seed(0, "a", "bc")


def test_generated_splits_share_no_task_and_a_limit_keeps_the_first():
    track = load_track("builder")
    train, test = (
        make_schedule(track, Overrides(split=name), 0).tasks for name in ("train", "test")
    )
    assert not set(train) & set(test)
    assert make_schedule(track, Overrides(split="test", limit=3), 0).tasks == test[:3]


@pytest.mark.parametrize("name", ["builder", "gymnasium"])
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_task_file_of_20_million_lines_is_refused_unparsed(tmp_path, name, end):
    (tmp_path / "tasks.jsonl").write_text(f"?{end}" * 20_000_000, newline="")
    options = "options.id = 'CartPole-v1'" * (name == "gymnasium")
    track = write(tmp_path, f"world='{name}'\nforfeit=0\ntasks.path='tasks.jsonl'\n{options}")
    with pytest.raises(InputError, match=r"may have [15],000,000 lines"):
        make_schedule(load_track(track), Overrides(), 0)
