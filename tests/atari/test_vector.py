import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from tiltyard import ActionError, reward
from tiltyard.worlds import atari
from tiltyard.worlds.atari.rewards import Lives, OthersScore, OwnScore, RamByte

# Warlords at this pace loses its first players within a few dozen steps.
OPTIONS = {"preprocess": True, "frame_skip": 60, "max_cycles": 4800, "noop_max": 10}


def rich_reward():
    # Lives are -1 once a player has left, which the last term could not take twice.
    scalar = reward.from_function(lambda state: state.player + state.ram[5])
    once = 1 / ((Lives() < 0).cumsum() - 2)
    return (
        OwnScore().named("own") + 0.5 * OthersScore() + RamByte(3).diff() + scalar.cumsum() + once
    )


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_game_equals_a_parallel_env(mode):
    options = OPTIONS | {"reward_function": rich_reward(), "player_marker": True}
    envs = atari.vector_env("warlords", 2, num_threads=2, autoreset_mode=mode, **options)
    games = [atari.parallel_env("warlords", **options) for _ in range(2)]
    observations, _ = envs.reset(seed=7)
    for index, game in enumerate(games):
        assert np.array_equal(observations[index], list(game.reset(seed=7 + index)[0].values()))
    envs.action_space.seed(0)
    waited = restarts = 0
    for _ in range(110):
        actions = envs.action_space.sample()
        observations, rewards, terminated, truncated, info = envs.step(actions)
        assert observations in envs.observation_space
        for index, game in enumerate(games):
            seen = observations[index]
            if game.agents:
                step = game.step(dict(zip(envs.seats, actions[index], strict=True)))
                ended_now = mode == "SameStep" and not game.agents
                last = info["final_obs"][index] if ended_now else seen
                own = (info["final_info"] if ended_now else info)["own"][index]
                for port, seat in enumerate(envs.seats):
                    found = rewards[index, port], terminated[index, port], truncated[index, port]
                    if seat in step[0]:
                        assert np.array_equal(last[port], step[0][seat])
                        assert (*found, own[port]) == (
                            *(part[seat] for part in step[1:4]),
                            step[4][seat]["own"],
                        )
                    else:
                        assert found == (0, True, False)
                        waited += 1
                if not ended_now:
                    continue
            else:
                assert not np.any([rewards[index], terminated[index], truncated[index]])
            assert np.array_equal(seen, list(game.reset()[0].values()))
            restarts += 1
    assert waited > 0
    assert restarts >= 2


@pytest.mark.parametrize("seat_major", [False, True])
def test_one_row_for_each_player(seat_major):
    options = OPTIONS | {
        "autoreset_mode": "SameStep",
        "channels_first": True,
        "player_marker": True,
    }
    games = atari.vector_env("warlords", 2, **options)
    view = atari.vector_env("warlords", 2, **options).per_player(seat_major=seat_major)
    view = gymnasium.wrappers.vector.RecordEpisodeStatistics(view)
    order = np.arange(8).reshape(2, 4).T.ravel() if seat_major else np.arange(8)

    def rows(array):
        return array.reshape(8, *array.shape[2:])[order]

    assert view.single_observation_space.shape == (8, 84, 84)
    assert np.array_equal(view.reset(seed=7)[0], rows(games.reset(seed=7)[0]))
    games.action_space.seed(0)
    live, done = [], np.zeros(8, bool)
    while not done.any():
        actions = games.action_space.sample()
        expected, found = games.step(actions), view.step(rows(actions))
        assert np.array_equal(found[0], rows(expected[0]))
        assert np.array_equal(found[1], rows(expected[1]))
        done, info = found[2] | found[3], found[4]
        live.append(info["live"])
    assert np.array_equal(done, rows(expected[4]["_final_obs"][:, None].repeat(4, axis=1)))
    assert np.array_equal(found[2][done], rows(expected[2])[done])
    for row in np.flatnonzero(done):
        game, port = divmod(order[row], 4)
        assert np.array_equal(info["final_obs"][row], expected[4]["final_obs"][game][port])
    assert np.array_equal(info["episode"]["r"], info["final_info"]["total_points"])
    assert (info["episode"]["l"][done] == len(live)).all()
    assert [each[done].all() for each in (live[0], live[-2], live[-1])] == [True, False, True]


def test_a_batch_checks_actions_renders_and_pickles():
    envs = atari.vector_env("pong", 3, preprocess=True, render_mode="rgb_array")
    envs.reset(seed=0)
    with pytest.raises(ActionError, match=r"integers of shape \(3, 2\)"):
        envs.step(np.zeros(6, int))
    with pytest.raises(ActionError, match=r"actions\[2\]\[1\] is 6"):
        envs.step([[0, 0], [0, 0], [0, 6]])
    assert [picture.shape for picture in envs.per_player().render()] == [(210, 160, 3)] * 6
    twin = pickle.loads(pickle.dumps(envs))
    actions = [envs.action_space.sample() for _ in range(30)]
    assert data_equivalence(*([each.step(step) for step in actions] for each in (envs, twin)), True)
