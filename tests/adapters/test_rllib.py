import json
import math
import random
import sys
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import pytest

from loopback import run_on_loopback
from tiltyard.adapters import network_input
from tiltyard.worlds import atari

needs_rllib = pytest.mark.skipif(
    not (find_spec("tree") and find_spec("multi_agent_ale_py")),
    reason="needs the extras rllib and atari",
)


@needs_rllib
@pytest.mark.slow
def test_ppo_trains_on_pong_warlords_and_the_builder():
    done = run_on_loopback(sys.executable, Path(__file__).with_name("train_rllib.py"))
    reports = json.loads(done.stdout.partition("REPORT")[2].splitlines()[0])
    for report in reports.values():
        assert report["episodes"] >= 2
        assert [math.isfinite(loss) for loss in report["losses"]] == [True]
    assert len(reports["pong"]["steps by seat"]) == 2
    fewest, _, _, most = reports["warlords"]["steps by seat"]
    assert 0 < fewest < most, "players leave early"


@needs_rllib
@pytest.mark.filterwarnings("ignore")  # Importing RLlib gives many.
@pytest.mark.parametrize(("frames", "flag"), [(100_000, 2), (1200, 3)])
def test_agents_are_reported_once_as_they_leave(frames, flag):
    env = atari.multi_agent_env(
        "warlords", frame_skip=60, max_cycles=frames, render_mode="rgb_array"
    )
    from ray.rllib.env import MultiAgentEnv

    assert isinstance(env, MultiAgentEnv)
    playing, left = list(env.reset(seed=1)[0]), []
    source = random.Random(0)
    while playing:
        step = env.step({seat: source.randrange(6) for seat in playing})
        assert list(step[0]) == playing
        assert all(step[0][seat] in env.observation_spaces[seat] for seat in playing)
        left += [seat for seat in playing if step[2][seat] or step[3][seat]]
        playing = [seat for seat in playing if seat not in left]
        assert (step[flag]["__all__"], step[5 - flag]["__all__"]) == (not playing, False)
    assert sorted(left) == sorted(env.possible_agents)
    assert env.render().shape == (210, 160, 3)


def test_network_input_scales_and_joins_the_parts():
    space = gymnasium.spaces.Dict(
        a=gymnasium.spaces.Box(-180, 180, (1,)),
        b=gymnasium.spaces.Box(-math.inf, math.inf, (1,)),
        c=gymnasium.spaces.Discrete(2),
        d=gymnasium.spaces.Text(20),
    )
    box, convert = network_input(space)
    vector = convert({"a": [90], "b": [-7], "c": 1, "d": "red red"})
    assert vector in box
    assert vector[:4].tolist() == [0.75, -7, 0, 1]
    assert vector[4:][vector[4:] > 0].tolist() == [0.5]


@needs_rllib
@pytest.mark.filterwarnings("ignore")
def test_features_replace_the_scaled_observations():
    from tiltyard.adapters.rllib import SingleAgentEnv

    config = {"game": "pong", "obs_type": "ram", "player_marker": True}
    pong = atari.multi_agent_env(config | {"features": lambda ram: ram[128:]})
    observations, _ = pong.reset(seed=1)
    assert [each.tolist() for each in observations.values()] == [[255, 0], [0, 255]]
    assert observations["first_0"] in pong.observation_spaces["first_0"]
    env = SingleAgentEnv({"id": "tiltyard/Builder-v0", "features": lambda seen: seen["compass"]})
    env.reset(seed=1)
    assert env.step(13)[0].tolist() == [-175]
