import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard import InputError
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.world import TriFingerWorld

WORLD = TriFingerWorld({})
FIRST, SECOND = "[[0, [0.1, 0, 0.05]], [900, [0, 0, 0.1]]]", "[[0, [0, 0, 0.04]]]"


def load(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return WORLD.load_tasks(tmp_path / name, None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("goals.jsonl", f"{FIRST}\n{SECOND}"),
        ("GOALS.JSONL", f"\ufeff\r\n{FIRST}\r\n \r\n{SECOND}\r\n"),
        ("goals.jsonl", f'{{"Goal": {FIRST}}}\n"{SECOND}"'),
        ("goals.json", f"[{FIRST}, {SECOND}]"),
        ("goals.json", json.dumps([FIRST, SECOND])),
        ("goals.json", f'{{"trajectory-00": {FIRST}, "trajectory-01": {SECOND}}}'),
    ],
)
def test_each_form_of_file_gives_the_same_tasks(tmp_path, name, text):
    assert load(tmp_path, name, text) == [
        ("trajectory-00", ((0, (0.1, 0, 0.05)), (900, (0, 0, 0.1)))),
        ("trajectory-01", ((0, (0, 0, 0.04)),)),
    ]


@pytest.mark.parametrize("text", [SECOND, f'{{"difficulty": 1, "goal": {SECOND}}}'])
def test_a_file_may_hold_one_trajectory(tmp_path, text):
    assert load(tmp_path, "goal.json", text) == [("trajectory-00", ((0, (0, 0, 0.04)),))]


def test_one_of_several_trajectories_may_be_named_goal(tmp_path):
    tasks = load(tmp_path, "goals.json", f'{{"goal": {FIRST}, "other": "{SECOND}"}}')
    assert [task.id for task in tasks] == ["goal", "other"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("test_data.p", "", "must be in a .json or a .jsonl file"),
        ("goals.jsonl", "\n", "holds no trajectory"),
        ("goals.jsonl", f"{FIRST}\n\n[[0, [0, 0, 1]]]", "line 3: goal 0: z is 1.0"),
        ("goals.jsonl", "[[0, [NaN, 0, 0.05]]]", "line 1: goal 0: .* finite numbers"),
        ("goals.json", f"[{FIRST}, [[5, [0, 0, 0.05]]]]", "entry 1: goal 0: it starts at 5"),
        ("goals.json", '{"far": [[0, [0.2, 0, 0.05]]]}', "'far': goal 0: it is 0.2 m from"),
        ("goals.json", f'{{"a": {FIRST}, "a": {SECOND}}}', "'a' .* twice"),
        ("goals.json", "true", "must be a list such as"),
        ("goals.json", "[" * 100_000, "is not JSON"),
        ("goals.json", str([[t, [0, 0, 0.05]] for t in range(1201)]), "The limit is 1,200"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load(tmp_path, name, text)


@given(st.integers(0, 2**64 - 1))
def test_a_drawn_trajectory_is_valid_and_its_text_loses_nothing(seed):
    task = WORLD.generate_task(seed, "drawn")
    assert WORLD.task_from_text(WORLD.task_to_text(task)).trajectory == task.trajectory


@given(
    st.recursive(
        st.none() | st.floats() | st.integers() | st.text(max_size=3), st.lists, max_leaves=6
    )
)
def test_anything_else_is_refused_cleanly(value):
    with pytest.raises(InputError):
        trifinger.validate_trajectory([value, [0, [0, 0, 0.05]]])
