import pytest

import tiltyard
from tiltyard.testing import WorldConformance


class TestKnapsack(WorldConformance):
    track = "knapsack"


def test_greedy_packs_the_densest_items_that_fit(tmp_path):
    tasks = tmp_path / "tasks.json"
    tasks.write_text('[{"id": "a", "room": 5, "items": [[4, 5], [3, 6], [2, 1]]}]')
    result = tiltyard.evaluate(
        track="knapsack", baseline="greedy", tasks=tasks, output_dir=tmp_path
    )
    assert (result.score, result.metrics) == (7, {"room_left": 0})
    assert "data:image/webp" in (tmp_path / "output/report.html").read_text()


def test_an_agent_trains_and_is_judged(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3", reason="needs the extra sb3")
    from tiltyard.adapters.sb3 import vec_env

    class Learned:
        def act(self, observation):
            return model.predict(observation)[0]

    def score():
        arguments = {"output_dir": tmp_path, "overwrite": True, "playback": False}
        return tiltyard.evaluate(track="knapsack", policy=Learned(), **arguments).score

    envs = vec_env(
        tiltyard.make_vec("knapsack", 32, generate=True, reward_function="Score().diff() / 100")
    )
    model = sb3.PPO("MultiInputPolicy", envs, 3e-3, 64, 512, seed=0, device="cpu")
    untrained = score()
    model.learn(30_000)
    assert score() > 1.4 * untrained
