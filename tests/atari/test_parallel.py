import copy
import ctypes
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from tiltyard import ActionError, InputError, ResetNeededError, reward
from tiltyard.worlds import atari
from tiltyard.worlds.atari.emulator import Emulator, library
from tiltyard.worlds.atari.rewards import Lives, OthersScore, OwnScore, RamByte
from tiltyard.worlds.atari.roms import ROMS, find_rom

ONE_GAME_PER_ROM = {atari.games.find_game(name).rom.name: name for name in atari.GAMES}


def play(env, steps, seed=0):
    generator = np.random.default_rng(seed)
    return [
        env.step({seat: generator.integers(env.action_space(seat).n) for seat in env.agents})
        for _ in range(steps)
        if env.agents
    ]


def same(first, second):
    return data_equivalence(first, second, exact=True)


@pytest.mark.parametrize("game", atari.GAMES)
def test_pettingzoo_accepts_it(game):
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(atari.parallel_env(game, frame_skip=4, max_cycles=300), 100)
    parallel_seed_test(lambda: atari.parallel_env(game, preprocess=True, noop_max=5), 100)


def test_players_leave_one_by_one():
    from pettingzoo.test import parallel_api_test

    env = atari.parallel_env("warlords_v3", obs_type="ram", frame_skip=8)
    parallel_api_test(env, 5000)
    env.reset(seed=1)
    steps = play(env, 5000)
    assert not env.agents
    assert len({len(step[0]) for step in steps}) > 1
    totals = [sum(step[1].get(seat, 0) for step in steps) for seat in env.possible_agents]
    assert sorted(totals) == [-1, -1, -1, 1]


@pytest.mark.parametrize("rom", ONE_GAME_PER_ROM)
def test_a_seeded_reset_equals_a_fresh_load(rom, monkeypatch):
    used, fresh = (atari.parallel_env(ONE_GAME_PER_ROM[rom]) for _ in range(2))
    used.reset(seed=1)
    play(used, 60, seed=1)
    loads = []
    load = Emulator.load
    monkeypatch.setattr(Emulator, "load", lambda self, seed: loads.append(seed) or load(self, seed))
    runs = [
        [env.reset(seed=2), play(env, 60), env.reset(), play(env, 60), env.state()]
        for env in (used, fresh)
    ]
    assert same(*runs)
    assert same(used.reset(seed=2), runs[0][0])
    assert loads == ([2, 2] if ROMS[rom].start_varies else [2])


def test_every_seed_is_reproducible_and_its_own():
    def start(seed):
        return (
            atari.parallel_env("maze_craze", obs_type="ram")
            .reset(seed=seed)[0]["first_0"]
            .tobytes()
        )

    seeds = (0, 1, 1 + 2**32, 2**80)
    assert list(map(start, seeds)) == list(map(start, seeds))
    assert len(set(map(start, seeds))) == len(seeds)


def test_players_get_their_own_arrays_and_plain_values():
    env = atari.parallel_env("joust", player_marker=True)
    env.reset(seed=1)
    observations, rewards, terminations, _, infos = env.step({"first_0": 0, "second_0": 0})
    first, second = observations.values()
    assert not np.shares_memory(first, second)
    assert np.array_equal(first[..., :3], second[..., :3])
    assert (first[..., 3:] == [255, 0]).all()
    assert (second[..., 3:] == [0, 255]).all()
    assert (type(rewards["first_0"]), type(terminations["first_0"])) == (float, bool)
    assert infos["first_0"] == {"lives": 4, "total_points": 0}


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"first_0": 0}, "an action for each of first_0, second_0"),
        ([0, 0], "must be a dict"),
        ({"first_0": 0, "second_0": -1}, "the action of second_0 is -1"),
        ({"first_0": 6, "second_0": 0}, "from 0 to 5"),
        ({"first_0": 0, "second_0": 0, "third_0": 0}, "unknown agent 'third_0'"),
    ],
)
def test_a_bad_action_changes_nothing(actions, message):
    env, untouched = (atari.parallel_env("pong", obs_type="ram") for _ in range(2))
    with pytest.raises(ResetNeededError):
        env.step(actions)
    env.reset(seed=1), untouched.reset(seed=1)
    with pytest.raises(ActionError, match=message):
        env.step(actions)
    assert same(play(env, 5), play(untouched, 5))


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("pnog", {}, "Did you mean 'pong'"),
        ("pong_v2", {}, "which is pong_v3"),
        ("pong", {"num_players": 3}, "num_players for classic: 3.* 2, 4"),
        ("pong", {"game_version": "quadrapong"}, "num_players for quadrapong: 2"),
        ("pong", {"game_version": "squash"}, "unknown game_version 'squash'"),
        ("boxing", {"has_maze": True}, "unknown option of boxing: 'has_maze'"),
        ("maze_craze", {"visibilty_level": 4}, "unknown visibilty_level 4"),
        ("maze_craze", {"visibility_level": 1}, "Did you mean 'visibilty_level'"),
        ("pong", {"obs_type": "rgb"}, "unknown obs_type 'rgb'"),
        ("pong", {"obs_type": "ram", "screen_size": 84}, "screen_size is for images"),
        ("pong", {"frame_skip": 0}, "frame_skip = 0"),
        ("pong", {"sticky_actions": 25}, "sticky_actions = 25"),
        ("pong", {"render_mode": "ansi"}, "unknown render_mode 'ansi'"),
        ("pong", {"reward_function": "RamByte(128)"}, "address is 128"),
    ],
)
def test_bad_options_never_reach_the_emulator(game, options, message):
    for make in (atari.parallel_env, atari.vector_env, atari.single_agent_env):
        with pytest.raises(InputError, match=message):
            make(game, **options)


def test_roms_are_checked_by_hash(tmp_path):
    with pytest.raises(InputError, match=r"has no pong\.bin"):
        atari.parallel_env("pong", rom_dir=tmp_path)
    for content in (b"", b"junk" * 512, find_rom(ROMS["boxing"], None).read_bytes()):
        (tmp_path / "Pong.BIN").write_bytes(content)
        with pytest.raises(InputError, match=r"Pong\.BIN: its MD5 is"):
            atari.parallel_env("pong", auto_rom_install_path=tmp_path)
    shutil.copy(find_rom(ROMS["pong"], None), tmp_path / "Pong.BIN")
    own, usual = (atari.parallel_env("pong", rom_dir=folder) for folder in (tmp_path, None))
    assert same([own.reset(seed=1), play(own, 80)], [usual.reset(seed=1), play(usual, 80)])


def test_a_stray_configuration_changes_nothing(tmp_path, monkeypatch):
    def run():
        env = atari.parallel_env("boxing")
        return [env.reset(seed=1), play(env, 30)]

    clean = run()
    (tmp_path / "ale.cfg").write_text("frame_skip=4\ncolor_averaging=true\nmax_num_frames=5\n")
    monkeypatch.chdir(tmp_path)
    assert same(run(), clean)


def test_flag_capture_pays_one_point_a_flag_and_ends_at_99():
    env = atari.parallel_env("flag_capture", obs_type="ram", frame_skip=4)
    env.reset(seed=1)
    handle = ctypes.c_void_p(env._episode._consoles.handles.item(0))
    library().setRAM(handle, ctypes.c_size_t(0x6A), 0x97)
    steps = play(env, 20_000)
    assert [step[1]["first_0"] for step in steps if step[1]["first_0"]] == [97, 1, 1]
    assert all(steps[-1][2].values())


@pytest.mark.parametrize("rom", ONE_GAME_PER_ROM)
def test_a_saved_game_goes_on_as_it_would_have(rom):
    paid = RamByte(0).cumsum()
    env = atari.parallel_env(ONE_GAME_PER_ROM[rom], preprocess=True, reward_function=paid)
    env.reset(seed=1)
    observations = play(env, 20)[-1][0]
    snapshot, pickled = env.save(), pickle.dumps(env)
    expected = [play(env, 20, seed=1), env.reset()]
    assert same(env.restore(pickle.loads(pickle.dumps(snapshot)))[0], observations)
    for twin in (env, pickle.loads(pickled)):
        assert same([play(twin, 20, seed=1), twin.reset()], expected)


def test_a_wrong_snapshot_never_reaches_the_emulator():
    pong, boxing = atari.parallel_env("pong"), atari.parallel_env("boxing")
    pong.reset(), boxing.reset()
    saved = pong.save()
    damaged = [replace(saved.game, machine=machine) for machine in (b"", saved.game.machine[:-9])]
    damaged += [boxing.save().game, replace(saved.game, history=b"")]
    for snapshot in (b"", boxing.save(), *(replace(saved, game=game) for game in damaged)):
        with pytest.raises(InputError, match=r"snapshot from save|damaged"):
            pong.restore(snapshot)
    assert same(copy.deepcopy(atari.parallel_env("pong")).restore(saved), pong.restore(saved))


def test_one_expression_makes_a_game_cooperative():
    shared = (OwnScore().named("own") + OthersScore()) + 0 * Lives().diff().named("lives lost")
    env = atari.parallel_env("space_invaders", obs_type="ram", frame_skip=4, reward_function=shared)
    env.reset(seed=1)
    steps = play(env, 5000)
    assert all(len(set(rewards.values())) == 1 for _, rewards, *_ in steps)
    own = [sum(step[4][seat]["own"] for step in steps) for seat in env.possible_agents]
    assert sum(step[1]["first_0"] for step in steps) == sum(own) > max(own)
    assert sum(step[4]["first_0"]["lives lost"] for step in steps) == -3
    assert repr(reward.parse("-abs(OwnScore()) + RamByte(5)", "atari")) == (
        "-abs(OwnScore()) + RamByte(address=5)"
    )


def test_the_single_agent_view():
    env = gymnasium.make("tiltyard/Atari-v0", game="pong", preprocess=True, render_mode="rgb_array")
    check_env(env.unwrapped)
    seen = []
    env = atari.single_agent_env(
        "pong", lambda ram: seen.append(ram) or 1, seat="second_0", obs_type="ram"
    )
    both = atari.parallel_env("pong", obs_type="ram")
    env.reset(seed=1), both.reset(seed=1)
    for _ in range(300):
        by_seat = both.step({"first_0": 1, "second_0": 4})
        assert same(env.step(4), tuple(part["second_0"] for part in by_seat))
    assert len(seen) == 300


def test_the_scripted_opponent_reads_ram_whatever_the_learner_sees():
    env = atari.single_agent_env("pong", "scripted", preprocess=True, player_marker=True)
    env.reset(seed=1)
    terminated = False
    while not terminated:
        _, _, terminated, _, info = env.step(1)
    assert info["total_points"] < -10


def test_without_the_extra_the_message_gives_the_command():
    program = """
import sys, tiltyard
sys.modules["pettingzoo"] = None
from tiltyard.worlds import atari
assert "atari-pong" in tiltyard.tracks()
try:
    atari.parallel_env("pong")
except ImportError as error:
    print(error)
"""
    assert 'pip install ".[atari]"' in subprocess.check_output(
        [sys.executable, "-c", program], text=True
    )


@pytest.mark.parametrize("rom", [name for name, rom in ROMS.items() if not rom.start_varies])
def test_a_restored_start_equals_a_real_reset(rom):
    env = atari.parallel_env(ONE_GAME_PER_ROM[rom], frame_skip=7)
    env.reset(seed=1)
    play(env, 100)
    without_saved_start = copy.deepcopy(env)
    assert same(
        *([each.reset(), play(each, 100), each.state()] for each in (env, without_saved_start))
    )


def test_an_opponent_is_told_its_points_as_a_submission_is():
    told = []

    class Listener:
        def act(self, observation):
            return 1

        def observe(self, reward, done, info):
            told.append((reward, done))

    env = atari.single_agent_env("pong", Listener(), obs_type="ram", frame_skip=50, max_cycles=500)
    env.reset(seed=1)
    steps = [env.step(1) for _ in range(10)]
    assert told == [(-reward, truncated) for _, reward, _, truncated, _ in steps]
    assert any(reward for reward, _ in told)


def test_a_baseline_keeps_its_own_action_set_whatever_the_learner_chooses():
    def final_ram(**options):
        env = atari.single_agent_env("pong", "random", obs_type="ram", frame_skip=4, **options)
        env.reset(seed=1)
        return [env.step(0)[0] for _ in range(50)][-1].tolist()

    assert final_ram(full_action_space=True) == final_ram()


def test_one_seat_has_nothing_to_render_before_a_reset():
    with pytest.raises(ResetNeededError):
        atari.single_agent_env("pong", render_mode="rgb_array").render()
