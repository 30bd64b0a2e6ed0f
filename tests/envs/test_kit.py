"""A world that defines only what it must."""

import dataclasses
import json
from typing import NamedTuple

import msgspec
import numpy as np
import pytest
from gymnasium import spaces

import tiltyard
from tiltyard import InputError
from tiltyard.core import Episode, Outcome, Spaces, World
from tiltyard.core.match import NO_FORFEIT, Match


class Walk(Episode):
    """Each of three steps adds its action to the score."""

    def __init__(self, task):
        self.task, self.position, self.steps = task, 0, 0

    @property
    def live(self):
        return ("agent",) if self.steps < 3 else ()

    def step(self, actions):
        self.position, self.steps = self.position + actions["agent"], self.steps + 1

    def observe(self, seat):
        return self.steps

    def digest(self):
        return bytes([self.position, self.steps])

    def outcome(self, seat):
        return Outcome(self.position, {"steps": self.steps})


class WalkWorld(World):
    def spaces(self, seat, choices):
        return Spaces(spaces.Discrete(4), spaces.Discrete(3))

    def start(self, task, seed, choices):
        return Walk(task)


@dataclasses.dataclass
class Maze:
    id: str
    walls: np.ndarray
    weight: float = 1.0


class Pair(NamedTuple):
    id: str
    size: int
    group: str = ""


def world_of(kind):
    return type("Tasked", (WalkWorld,), {"task_type": kind})({})


def test_an_author_defines_at_most_nine_members():
    assert len(World.__abstractmethods__) + len(Episode.__abstractmethods__) <= 9


def test_an_unregistered_world_trains_on_the_change_in_its_score():
    env = tiltyard.make_env(WalkWorld)
    env.reset(seed=0)
    steps = [env.step(action) for action in (2, 0, 1)]
    assert [each[1] for each in steps] == [2, 0, 1]
    assert steps[-1][2:] == (True, False, {"score": 3, "metrics": {"steps": 3}})
    assert "random" in WalkWorld.baselines


def test_rewards_read_the_score_the_metrics_and_the_episode():
    own = tiltyard.reward.from_function(lambda state: 100 * state.position)
    for reward, expected in (("10 * Score() - Metric('steps')", 19), (own, 200)):
        envs = tiltyard.make_vec(WalkWorld, 2, reward_function=reward)
        envs.reset(seed=0)
        assert envs.step([2, 2])[1].tolist() == [expected] * 2
    with pytest.raises(InputError, match="Did you mean 'steps'"):
        tiltyard.make_env(WalkWorld, reward_function="Metric('step')").reset()


def test_a_seat_without_a_policy_takes_the_first_legal_action():
    episode = Walk("task")
    episode.refusal = lambda seat, action: "no" if action == 0 else None
    match = Match({"agent": WalkWorld({}).spaces("agent", {})}, NO_FORFEIT, "walk")
    match.begin(episode)
    assert match.idle_action("agent") == 1
    assert episode.panels("agent").texts == {"Observation": "0"}


def test_a_task_with_an_array_is_read_and_encoded_from_its_type(tmp_path):
    world, path = world_of(Maze), tmp_path / "tasks.jsonl"
    lines = [{"Walls": [[0, 1]], "weight": 2, "split": "Test"}, {"id": 7, "walls": [0.5]}]
    path.write_text("\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-8-sig")
    tasks = world.load_tasks(path, None)
    assert list(map(world.describe_task, tasks)) == [("task-0", "task-0", 2), ("7", "7", 1)]
    assert [each.id for each in world.load_tasks(path, "test")] == ["task-0"]
    task = Maze("a", np.eye(2, dtype=np.int8))
    again = world.decode_task(world.encode_task(task))
    assert (again.walls.tolist(), again.walls.dtype) == ([[1, 0], [0, 1]], np.int8)


def test_a_named_tuple_is_read_from_objects(tmp_path):
    (path := tmp_path / "tasks.json").write_text('[{"size": 3}, {"size": 4, "group": "big"}]')
    assert world_of(Pair).load_tasks(path, None) == [("task-0", 3, ""), ("task-1", 4, "big")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"wals": []}', "line 1: unknown key 'wals'. Did you mean 'walls'"),
        ('{"walls": ["a"]}', "walls = .*array of numbers"),
        ('{"walls": [[1], []]}', "walls = "),
        ("{}", "missing key `walls`"),
        ("3", "3 is not a task"),
        ("walls", "not JSON.*object with: id, walls, weight"),
        ("", "holds no task"),
    ],
)
def test_a_wrong_task_is_explained(tmp_path, text, message):
    (path := tmp_path / "tasks.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        world_of(Maze).load_tasks(path, None)


@pytest.mark.parametrize(
    "walls",
    [
        {"dtype": "O", "shape": [1], "data": bytes(8)},
        {"dtype": "<i8", "shape": [2**40], "data": b""},
        {"dtype": "nonsense", "shape": [], "data": b""},
    ],
)
def test_a_forged_array_is_refused(walls):
    with pytest.raises(InputError, match="not a task of"):
        world_of(Maze).decode_task(msgspec.msgpack.encode({"id": "a", "walls": walls}))
