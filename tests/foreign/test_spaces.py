"""Missions, masks in `info`, and the spaces of text, sequences and graphs."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tiltyard
from extras import require
from quick import verify

UNUSUAL = Path(__file__).with_name("unusual.py")


@pytest.fixture
def write_track(tmp_path):
    def write(name, world="gymnasium", more=""):
        path = tmp_path / "track.toml"
        path.write_text(f"world='{world}'\nforfeit=-9\noptions.id='{name}'\ntasks.count=2\n{more}")
        return path

    return write


@pytest.mark.parametrize("kind", ["text", "sequence", "stack", "graph", "bare_graph", "one_of"])
def test_a_space_crosses_both_ways_unchanged(judge, write_track, make_package, output, kind):
    track = write_track(f"{UNUSUAL}:Echo", more=f"options.kind = '{kind}'")
    package = make_package("assert observation in self.observation_space; return observation")
    assert judge(track=track, package=package).score == 3
    tiltyard.export(output, npz=output / "data.npz", track=track)
    with np.load(output / "data.npz") as arrays:
        seen = [name for name in arrays if name.startswith("episode_0/observations")]
        for name in seen:
            done = arrays[name.replace("observations", "actions")]
            assert np.array_equal(arrays[name][: len(done)], done)
    envs = tiltyard.make_vec(track, 2, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=0)
    for _ in range(4):
        observations, rewards, *_ = envs.step(observations)
        assert rewards.tolist() == [1, 1]


def test_a_graph_may_not_link_nodes_that_it_lacks(judge, write_track, make_package):
    track = write_track(f"{UNUSUAL}:Echo", more="options.kind = 'graph'")
    package = make_package("return {'map': ([[0, 0, 0]], [1], [[0, 1]])}")
    message = judge(track=track, package=package).episodes[0].message
    assert message == "action['map'].edge_links[0][1] is 1, but must be from 0 to 0"


@pytest.mark.parametrize("name", ["MiniGrid-Fetch-5x5-N2-v0", "minigrid:BabyAI-GoToLocal-v0"])
def test_a_policy_reads_the_mission(judge, write_track, make_package, output, name):
    require("clients")
    track = write_track(name)
    package = make_package("print(observation['mission']); return self.action_space.sample()")
    result = judge(track=track, package=package)
    assert verify(output, track=track) == result
    env = tiltyard.make_env(track)
    observation, _ = env.reset(options={"task": "generated-0", "repeat": 0})
    assert observation in env.observation_space
    assert isinstance(env.observation_space["mission"], gymnasium.spaces.Text)
    assert any(colour in observation["mission"] for colour in COLOURS)
    printed = (output / result.episodes[0].log).with_suffix(".txt").read_text()
    assert set(printed.splitlines()) == {observation["mission"]}


COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")


def test_a_mask_in_info_joins_the_observation(judge, write_track, make_package):
    track = write_track(f"{UNUSUAL}:Nim", "pettingzoo", "opponent = 'random'")
    assert judge(track=track, baseline="random", episodes=5).statuses == {"ok": 20}
    perfect = make_package("return (observation['observation'] - 1) % 4 % 3")
    assert [each.score for each in judge(track=track, package=perfect).episodes[::2]] == [1, 1]
    env = tiltyard.make_env(track, opponent=lambda _: 1)
    assert env.reset()[0]["action_mask"].tolist() == [1, 1, 1]
    observation, *_ = env.step(2)
    assert (observation["observation"], observation["action_mask"].tolist()) == (2, [1, 1, 0])
    _, reward, terminated, _, info = env.step(2)
    assert (reward, terminated, info["score"]) == (-9, True, -9)
