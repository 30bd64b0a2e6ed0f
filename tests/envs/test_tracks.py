"""`make_env`, `make_vec` and `make_parallel` give what the judge plays."""

import copy
import pickle
import threading
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import tiltyard
from extras import require
from tiltyard import ActionError, InputError, InUseError
from tiltyard.core.actions import action_mask
from tiltyard.core.schedule import episode_key
from tiltyard.core.track import builtin_tracks
from tiltyard.judge.policy.guest.wire import encode

TESTS = Path(__file__).parents[1]
FILES = {
    "auction": TESTS / "plugin/auction.toml",
    "cartpole": TESTS / "foreign/cartpole.toml",
    "connect-four": TESTS / "foreign/connect-four.toml",
    "milp": TESTS / "milp/tracks/branching.toml",
}
SHORTENED = {
    "builder": ("builder-state", "max_steps = 500", "max_steps = 30"),
    "atari": ("atari-boxing", "54_000", "120"),
    "trifinger": (
        "trifinger",
        "[options]",
        "[options]\nepisode_length = 200\ncube_mass = [0.05, 0.2]",
    ),
}


@pytest.fixture(params=[*FILES, *SHORTENED])
def any_track(request, tmp_path):
    require(request.param)
    if request.param in FILES:
        return FILES[request.param]
    name, old, new = SHORTENED[request.param]
    text = builtin_tracks()[name].read_text()
    assert old in text
    (tmp_path / "short.toml").write_text(text.replace(old, new))
    return tmp_path / "short.toml"


class Diarist:
    """Plays at random, within the mask or the purse, and keeps all that it sees."""

    def __init__(self, observation_space, action_space):
        self.space = copy.deepcopy(action_space)

    def reset(self, seed, seat):
        self.space.seed(seed)
        DIARIES.append([])

    def act(self, observation):
        DIARIES[-1].append(encode(observation))
        return draw(self.space, observation)


DIARIES = []


def draw(space, observation):
    action = space.sample(action_mask(observation, space))
    return min(action, observation[0]) if isinstance(observation, tuple) else action


def test_an_environment_plays_the_judges_episodes(any_track, judge):
    DIARIES.clear()
    result = judge(track=any_track, policy=Diarist, limit=2, episodes=1)
    judged, seats = list(DIARIES), list(dict.fromkeys(each.seat for each in result.episodes))
    envs = {seat: tiltyard.make_env(any_track, seat=seat) for seat in seats}
    for episode, diary in zip(result.episodes, judged, strict=True):
        env = envs[episode.seat]
        player = Diarist(env.observation_space, env.action_space)
        key = episode_key(episode.task, 0, episode.seat, seats, result.seed)
        player.reset(key.policy_seeds[episode.seat], episode.seat)
        observation, info = env.reset(options={"task": episode.task, "repeat": 0})
        while "score" not in info:
            assert observation in env.observation_space
            observation, *_, info = env.step(player.act(observation))
        assert DIARIES[-1] == diary
        assert (info["score"], info["metrics"]) == (episode.score, episode.metrics)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_a_batch_equals_single_environments(any_track, mode):
    ours = tiltyard.make_vec(any_track, 2, limit=3, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: tiltyard.make_env(any_track, limit=3)] * 2, autoreset_mode=mode)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    found, expected = ours.reset(seed=3), theirs.reset(seed=3)
    ours.action_space.seed(0)
    ends = 0
    while ends < 3:
        assert data_equivalence(found[:-1], expected[:-1], exact=True)
        for key in ("task", "score", "final_obs"):
            given, due = (list(each[-1].get(key, ())) for each in (found, expected))
            assert data_equivalence(given, due, exact=True)
        if len(found) > 2 and (done := found[2] | found[3]).any():
            ends += 1
            for each in (ours, theirs) * (mode is AutoresetMode.DISABLED):
                each.reset(options={"reset_mask": done})
        actions = ours.action_space.sample()
        found, expected = ours.step(actions), theirs.step(actions)


@pytest.mark.filterwarnings("ignore:.*(Box|symmetric|infinity|unwrapped).*")
def test_gymnasium_and_pettingzoo_accept_them(any_track):
    from pettingzoo.test import parallel_api_test

    check_env(tiltyard.make_env(any_track), skip_render_check=True)
    parallel_api_test(tiltyard.make_parallel(any_track), num_cycles=40)


def test_all_seats_play_the_judges_episode(judge):
    result = judge(track=FILES["auction"], baseline="steady", opponent="miser", limit=1)
    env = tiltyard.make_parallel(FILES["auction"], reward_function="Gain().named('gain')")
    env.reset(options={"task": "generated-0", "repeat": 0})
    total = 0
    while env.agents:
        _, rewards, _, truncations, infos = env.step({"north": 1, "south": 0})
        total += infos["north"]["gain"]
        assert rewards["south"] == -1
    assert all(truncations.values())
    assert total == infos["north"]["score"] == result.episodes[0].score
    assert infos["south"]["score"] == result.episodes[0].opponent_score


def test_only_the_movers_action_counts_and_an_illegal_one_forfeits():
    env = tiltyard.make_parallel(FILES["connect-four"])
    _, infos = env.reset(seed=0)
    for _ in range(6):
        (mover,) = (seat for seat, info in infos.items() if info["to_move"])
        observations, *_, infos = env.step({mover: 0})
    assert observations["player_0"]["observation"].sum() == 6
    _, _, terminations, _, infos = env.step({"player_0": 0, "player_1": 3})
    assert (terminations, env.agents) == ({"player_0": True, "player_1": False}, ["player_1"])
    assert "rules out the action 0" in infos["player_0"]["invalid_action"]


def test_an_illegal_move_can_raise_and_change_nothing():
    env = tiltyard.make_env(FILES["auction"], invalid_action="raise")
    (purse, _), _ = env.reset(seed=0)
    (purse, _), *_ = env.step(min(purse - 1, 10))
    assert env.action_masks().tolist() == [bid <= purse for bid in range(11)]
    with pytest.raises(ActionError, match="more than the purse"):
        env.step(purse + 1)
    assert env.step(0)[0][0] == purse


def test_an_opponent_is_told_what_the_judge_would_tell_it(judge, make_package, output):
    told = []

    class Listener:
        def act(self, observation):
            return 1

        def observe(self, reward, done, info):
            told.append((reward, done))

    judge(track=FILES["auction"], policy=Listener(), opponent="miser", limit=1, episodes=1)
    judged = told[len(told) // 2 :]
    told.clear()
    env = tiltyard.make_env(FILES["auction"], opponent=Listener())
    _, info = env.reset(options={"task": "generated-0", "repeat": 0})
    while "score" not in info:
        *_, info = env.step(0)
    assert told == judged
    assert told[-1][1]


def test_tasks_are_the_tracks_unless_new_ones_are_asked_for():
    def drawn(**arguments):
        env = tiltyard.make_env("builder-state", **arguments)
        return {env.reset(seed=seed)[1]["task"] for seed in range(30)}

    assert drawn(limit=2) == {"generated-0", "generated-1"}
    assert drawn(split="train", limit=1) == {"train-0"}
    assert len(drawn(generate=True)) == 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"track": "bilder"}, "Did you mean 'builder'"),
        ({"track": 3}, "track is 3"),
        ({"options": {"render": False}}, "unknown choice of the track"),
        ({"seat": "north"}, "unknown seat"),
        ({"opponent": "random"}, "takes no opponent"),
        ({"generate": True, "limit": 1}, "Leave out tasks"),
        ({"invalid_action": "skip"}, "Choose from: raise, forfeit"),
        ({"tasks": []}, "at least one"),
    ],
)
def test_wrong_arguments_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        tiltyard.make_env(**{"track": "builder"} | arguments)


@pytest.mark.parametrize("name", ["builder-state", FILES["auction"]])
def test_a_copy_plays_on_alike(name):
    env = tiltyard.make_env(name)
    env.reset(seed=0)
    env.step(1)
    twins = [pickle.loads(pickle.dumps(env)), copy.deepcopy(env), env]
    first, second, third = ([each.step(1)[:4] for _ in range(3)] for each in twins)
    assert data_equivalence(first, third, exact=True)
    assert data_equivalence(second, third, exact=True)


def _shared_environments(name):
    from tiltyard.worlds import atari, milp

    class Solving(milp.environment.Configuring):
        def reset(self):
            return super().reset(next(milp.instance.SetCoverGenerator(50, 100, 0.1)))

    return {
        "builder": lambda reward: [
            gymnasium.make("tiltyard/Builder-v0", reward_function=reward).unwrapped,
            gymnasium.make_vec("tiltyard/Builder-v0", 2, reward_function=reward),
            tiltyard.make_env("builder", reward_function=reward),
            tiltyard.make_parallel("builder", reward_function=reward),
        ],
        "atari": lambda reward: [
            atari.single_agent_env("pong", reward_function=reward),
            atari.parallel_env("pong", reward_function=reward),
            atari.vector_env("pong", reward_function=reward).per_player(),
            tiltyard.make_vec("atari-pong", 1, reward_function=reward),
        ],
        "trifinger": lambda reward: [
            gymnasium.make("tiltyard/TriFinger-v0", reward_function=reward).unwrapped,
            gymnasium.make_vec("tiltyard/TriFinger-v0", 2, reward_function=reward),
        ],
        "milp": lambda reward: [
            tiltyard.make_env(FILES["milp"], reward_function=reward),
            Solving(reward_function=reward),
        ],
    }[name]


@pytest.mark.parametrize("name", ["builder", "atari", "trifinger", "milp"])
def test_a_second_thread_gets_an_error_and_the_first_goes_on(name):
    require(name)
    errors = []

    def intrude():
        action = env.action_space.sample() if hasattr(env, "num_envs") else 0
        for call in (env.reset, lambda: env.step(action)):
            with pytest.raises(InUseError, match="another thread"):
                call()
            errors.append(call)

    def while_inside(state):
        if not errors:
            (thread := threading.Thread(target=intrude)).start()
            thread.join()
        return 0

    for env in _shared_environments(name)(tiltyard.reward.from_function(while_inside)):
        errors.clear()
        env.reset()
        assert len(errors) == 2
        env.reset()
        env.close()
