"""Judges on a real cluster, whose nodes share none of the judge's files. It asserts as it goes."""

import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import nodes

import tiltyard
from tiltyard.core.local_ray import import_ray

ENV = """
from gymnasium.envs.classic_control import CartPoleEnv
from own_rules import GRAVITY

def make():
    env = CartPoleEnv()
    env.gravity = GRAVITY
    return env
"""
POLICY = """
import time
class Policy:
    def __init__(self, observation_space, action_space):
        self.action_space = action_space
    def reset(self, seed, seat):
        time.sleep(0.1)
        self.action_space.seed(seed)
    def act(self, observation):
        return self.action_space.sample() % 2
"""


def logs(run):
    return {path.name: path.read_bytes() for path in run.glob("output/*/*.tlog")}


def main(folder):
    judge, fake = folder / "judge", folder / "fake"
    files = {
        judge / "agent/policy.py": POLICY,
        judge / "env.py": ENV,
        judge / "own_rules.py": "GRAVITY = 5",
        judge
        / "own.toml": "world='gymnasium'\nforfeit=0\ntasks.count=30\noptions.id='env.py:make'",
        fake / "numpy-0.1.dist-info/METADATA": "Name: numpy\nVersion: 0.1",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    track = judge / "own.toml"
    evaluate = partial(
        tiltyard.evaluate,
        package=judge / "agent",
        track=track,
        sandbox="bubblewrap",
        playback=False,
    )
    here = evaluate(output_dir=judge / "here")
    with nodes.cluster(hidden=judge) as cluster:
        tempfile.tempdir = str(judge)
        cluster.add("head")
        doomed = cluster.add("doomed")
        outdated = cluster.add("outdated", PYTHONPATH=fake)
        bare = cluster.add("bare", PATH=fake)
        done = []

        def kill_a_node(count, _):
            done.append(count)
            if count == 8:
                actors = import_ray()._private.state.actors().values()
                relays = [each for each in actors if each["ActorClassName"] == "_WorkerActor"]
                assert len({each["Address"]["NodeID"] for each in relays}) == 2
                for node in (doomed, outdated, bare):
                    nodes.kill(node)

        with warnings.catch_warnings(record=True, action="always") as caught:
            there = evaluate(output_dir=judge / "there", ray=cluster.address, progress=kill_a_node)
        refusals = sorted(str(each.message) for each in caught if "refused" in str(each.message))
        assert [text.split()[2] for text in refusals] == ["bare", "outdated"], refusals
        assert "bwrap is not installed" in refusals[0]
        assert "its numpy is 0.1" in refusals[1]
        assert done == list(range(31))
        assert there == here
        assert logs(judge / "there") == logs(judge / "here")
        assert tiltyard.verify(judge / "there", track=track, ray=cluster.address) == here

        auction = Path(__file__).parents[1] / "plugin/auction.toml"
        hold = partial(tiltyard.tournament, [judge / "agent"], baselines=["steady"], track=auction)
        assert hold(output_dir=judge / "a", ray=cluster.address) == hold(output_dir=judge / "b")


if __name__ == "__main__":
    os.environ.update(nodes.SETTINGS)
    main(Path(sys.argv[1]))
