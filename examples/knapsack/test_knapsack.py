import tiltyard
from tiltyard.testing import WorldConformance


class TestKnapsack(WorldConformance):
    track = "knapsack"


def test_greedy_packs_the_densest_items_that_fit(tmp_path):
    tasks = tmp_path / "tasks.json"
    tasks.write_text('[{"id": "a", "room": 5, "sizes": [4, 3, 2], "values": [5, 6, 1]}]')
    result = tiltyard.evaluate(
        track="knapsack", baseline="greedy", tasks=tasks, output_dir=tmp_path
    )
    assert (result.score, result.metrics) == (7, {"room_left": 0})
