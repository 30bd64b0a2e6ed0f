import hashlib
import textwrap

import pytest

import tiltyard
from quick import evaluate, verify
from tiltyard.core.track import load_track
from tiltyard.judge.episode.log import read_log
from tiltyard.worlds import atari

TRACK_OPTIONS = {"frame_skip": 4, "sticky_actions": 0.25, "noop_max": 30}


def short_track(tmp_path, name, frames):
    path = tmp_path / "short.toml"
    path.write_text(load_track(name).path.read_text().replace("54_000", str(frames)))
    return path


def package(folder, act, options=""):
    folder.mkdir()
    (folder / "submission.toml").write_text(f"[options]\n{options}")
    (folder / "policy.py").write_text(
        "import hashlib\nclass Policy:\n    def __init__(self, *spaces): pass\n"
        f"    def act(self, observation):\n{textwrap.indent(act, ' ' * 8)}"
    )
    return folder


def test_each_game_has_a_track_that_says_how_the_limit_is_scored():
    tracks = tiltyard.tracks()
    for game in atari.GAMES:
        name = f"atari-{game.replace('_', '-')}"
        assert "At 54,000 frames" in tracks[name]
        options = load_track(f"atari-{game}").rules.options
        assert options.items() >= {"game": game, "max_cycles": 54_000, **TRACK_OPTIONS}.items()


def test_the_scripted_player_beats_random_in_both_seats(tmp_path):
    result = evaluate(baseline="scripted", track="atari-pong", limit=3, output_dir=tmp_path)
    assert [episode.seat for episode in result.episodes] == ["first_0", "second_0"] * 3
    assert result.metrics["win"] == 1
    assert len({episode.steps for episode in result.episodes}) > 3, "games differ"


@pytest.mark.parametrize(
    ("first", "second"), [("preprocessed", "ram"), ("rgb_image", "preprocessed")]
)
def test_each_seat_gets_the_bytes_it_trained_on(tmp_path, first, second):
    act = "print(hashlib.md5(observation).hexdigest()); return 3"
    one, two = (package(tmp_path / kind, act, f"obs_type = '{kind}'") for kind in (first, second))
    track = short_track(tmp_path, "atari-boxing", 100)
    result = evaluate(package=one, opponent=two, track=track, limit=1, output_dir=tmp_path)
    assert verify(tmp_path, track=track, opponent=two, limit=1).verified
    log = tmp_path / "output" / result.episodes[0].log
    seed = read_log(log.parent, log.name).open()[0].key.world_seed
    for kind, suffix in ((first, ".txt"), (second, ".second_0.txt")):
        env = atari.parallel_env("boxing", obs_type=kind, **TRACK_OPTIONS)
        seen = [env.reset(seed=seed)[0]] + [
            env.step(dict.fromkeys(env.agents, 3))[0] for _ in range(24)
        ]
        expected = [hashlib.md5(each["first_0"]).hexdigest() for each in seen]
        assert log.with_suffix(suffix).read_text().split() == expected


def test_a_failed_seat_forfeits_and_sends_the_raw_no_op(tmp_path):
    track = short_track(tmp_path, "atari-video-checkers", 400)

    def final_state(opponent):
        run = {"baseline": "random", "track": track, "limit": 1, "overwrite": True}
        result = evaluate(opponent=opponent, output_dir=tmp_path, **run)
        _, records = read_log(tmp_path / "output", result.episodes[0].log).open()
        return list(records)[-1]

    failing = package(tmp_path / "failing", "1 / 0")
    firing = package(tmp_path / "firing", "return 0")  # This game's first action is fire.
    assert final_state(failing) == final_state("idle") != final_state(firing)
    track = short_track(tmp_path, "atari-pong", 200)
    result = evaluate(package=failing, track=track, limit=1, output_dir=tmp_path / "pong")
    assert [(each.status, each.score, each.steps) for each in result.episodes] == [
        ("crashed", -21, 50)
    ] * 2


def test_team_mates_win_together(tmp_path):
    track = short_track(tmp_path, "atari-volleyball-pong", 1500)
    result = evaluate(baseline="random", track=track, limit=1, output_dir=tmp_path)
    first, second, third, fourth = ((each.score, each.metrics["win"]) for each in result.episodes)
    assert (first, second) == (third, fourth)
    teams = [load_track(f"atari-{game}").world.teams for game in ("volleyball-pong", "warlords")]
    assert teams[0] == (("first_0", "third_0"), ("second_0", "fourth_0"))
    assert (len(teams[1]), len(load_track("atari-entombed-cooperative").world.teams)) == (4, 1)
    assert (first[0] + second[0], first[1] + second[1]) == (0, 1)
    rescored = tiltyard.rescore(tmp_path, reward="OwnScore()")
    assert [each.total for each in rescored.episodes] == [each.score for each in result.episodes]
