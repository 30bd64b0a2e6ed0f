import itertools

import numpy as np
import pytest

from tiltyard import InputError
from tiltyard.worlds import builder

CUBE = [[*cell, "blue"] for cell in itertools.product((2, 3, 4), (-1, 0, 1), (2, 3, 4))]
HEART = [3, 0, 3]
SHELL = [block for block in CUBE if block[:3] != HEART]


def build(task, **options):
    """Return the grid that the controller leaves."""
    env = builder.BuilderEnv(
        task, action_space="flying", vector_state=True, render=False, max_steps=500, **options
    )
    observation, _ = env.reset()
    controller = builder.Controller(env.action_space)
    controller.start(observation, builder.edits_between(task.start, task.target))
    while (action := controller.act(observation)) is not None:
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            break
    return observation["grid"]


def task_of(start, edits):
    target = builder.to_grid(start).copy()
    for x, y, z, colour in edits:
        target[y + 1, x + 5, z + 5] = colour
    return builder.Task(dialog="", start=builder.to_grid(start), target=target)


@pytest.mark.parametrize(
    "task",
    [
        pytest.param(task_of([], [[-5, 7, -5, 3], [5, 7, 5, 4]]), id="in mid-air"),
        pytest.param(task_of([], [[0, y, 0, 2] for y in range(-1, 8)]), id="where it stands"),
        pytest.param(task_of([*SHELL, [*HEART, 3]], [[*HEART, 0]]), id="a buried block"),
        pytest.param(task_of(SHELL, [[*HEART, 3]]), id="a sealed hole"),
        pytest.param(task_of([], [[*b[:3], 1 + b[1] % 2] for b in CUBE]), id="a solid cube"),
    ],
)
@pytest.mark.parametrize("select_and_place", [True, False])
def test_it_builds_exactly_and_leaves_no_scaffolding(task, select_and_place):
    assert np.array_equal(build(task, select_and_place=select_and_place), task.target)


def test_it_stops_when_the_stock_is_gone():
    assert np.count_nonzero(build(task_of([], [[*block[:3], 1] for block in CUBE]))) == 20


def test_it_builds_generated_tasks():
    for task in builder.generate_tasks(60):
        assert np.array_equal(build(task), task.target)


def test_it_says_what_it_needs():
    with pytest.raises(InputError, match='action_space = "flying"'):
        builder.Controller(builder.BuilderEnv().action_space)
    env = builder.BuilderEnv(action_space="flying")
    with pytest.raises(InputError, match="needs agentPos, grid"):
        builder.Controller(env.action_space).start(env.reset()[0], [])
