"""`instructions.jsonl` is model-written. Its `val` and `test` are only for measuring."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiltyard.worlds import builder
from tiltyard.worlds.builder.follower import Predictor
from tiltyard.worlds.builder.follower.grammar import follow

TASKS = builder.load_tasks(Path(__file__).with_name("instructions.jsonl"), "train")
# The positions of those that the grammar misreads.
NOT_YET = {
    *(89, 140, 164, 235, 242, 251, 256, 284, 292, 296, 297, 304, 310, 314, 366, 369, 382, 384),
    *(399, 402, 413, 416, 420, 430, 435, 444, 454, 460, 489, 492, 510, 525, 531, 538, 543, 546),
}


def is_built(task):
    return np.array_equal(follow(task.instruction, task.start).grid, task.target)


def test_it_builds_plain_instructions_exactly():
    assert {at for at, task in enumerate(TASKS) if not is_built(task)} == NOT_YET


def test_it_builds_generated_tasks_exactly():
    assert [task.instruction for task in builder.generate_tasks(60) if not is_built(task)] == []


def test_the_predictor_builds_the_shared_cases(shared):
    predict = Predictor()
    for task in builder.load_tasks(shared / "cases/instructions.jsonl"):
        edits = predict({"instruction": task.instruction, "grid": task.start})
        assert edits == builder.edits_between(task.start, task.target), task.instruction


@pytest.mark.parametrize(
    ("instruction", "doubts", "failures"),
    [
        ("Remove the red tower.", False, 0),
        ("Remove the red tower with gusto.", True, 0),
        ("Remove the green tower, and the red one too. Remove the red tower.", False, 1),
    ],
)
def test_it_tells_what_it_has_not_understood(instruction, doubts, failures):
    reading = follow(instruction, builder.to_grid([[0, -1, 0, "red"], [0, 0, 0, "red"]]))
    assert (reading.doubts > 0, reading.failures) == (doubts, failures)
    assert not reading.grid.any()


WORDS = sorted({word for task in TASKS for word in task.instruction.split()} | {"0", "999", "0x0"})


@settings(max_examples=100)
@given(st.sampled_from(TASKS), st.integers(0, 20), st.lists(st.sampled_from(WORDS), max_size=6))
def test_garbled_instructions_give_a_grid(task, position, extra):
    words = task.instruction.split()
    words[position : position + 1] = extra
    grid = follow(" ".join(words), task.start).grid
    assert np.array_equal(builder.to_grid(builder.to_blocks(grid)), grid)
