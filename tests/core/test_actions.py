import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from tiltyard import ActionError, InputError
from tiltyard.core.actions import action_checker
from tiltyard.judge.policy.guest.spaces import describe, rebuild

PAIR = spaces.Box(-1, 1, (2,))
EVERYTHING = spaces.Dict(
    pair=PAIR,
    choice=spaces.Discrete(3, start=-1),
    parts=spaces.Tuple((spaces.MultiDiscrete([2, 5]), spaces.MultiBinary(3))),
    any_number=spaces.Sequence(spaces.Box(0, 9, (1,), np.uint8)),
)


def test_samples_pass_unchanged():
    check = action_checker(EVERYTHING)
    EVERYTHING.seed(0)
    for _ in range(50):
        sample = EVERYTHING.sample()
        assert check(sample) in EVERYTHING
        assert data_equivalence(check(sample), sample | {"choice": int(sample["choice"])})


@pytest.mark.parametrize("action", [1, True, np.True_, np.uint8(1), np.array(1)])
def test_any_kind_of_integer_becomes_an_int(action):
    checked = action_checker(spaces.Discrete(3))(action)
    assert (type(checked), checked) == (int, 1)


def test_the_result_is_a_copy_in_the_dtype_of_the_space():
    action = np.array([0.1, 1.0], np.float32)
    checked = action_checker(PAIR)(action)
    assert not np.shares_memory(checked, action)
    assert action_checker(PAIR)([0.1, 1]).tobytes() == checked.tobytes()


@pytest.mark.parametrize(
    ("space", "action", "message"),
    [
        (spaces.Discrete(3), 3, "action is 3, but must be an integer from 0 to 2"),
        (spaces.Discrete(3), -1, "action is -1"),
        (spaces.Discrete(3), 1.0, "action is 1.0"),
        (spaces.Discrete(3), np.array([1]), r"action is array\(\[1\]\)"),
        (PAIR, [0, float("nan")], r"action\[1\] is nan"),
        (PAIR, [1e300, 0], r"action\[0\] is inf"),
        (PAIR, [0], r"numbers of shape \(2,\)"),
        (PAIR, [[0], 0], r"numbers of shape \(2,\)"),
        (PAIR, ["0", "0"], r"numbers of shape \(2,\)"),
        (spaces.Box(0, 9, (1,), np.uint8), [257], r"action\[0\] is 257"),
        (spaces.MultiDiscrete([2, 2]), [0.5, 0], "integers of shape"),
        (spaces.Dict(a=PAIR), {}, r"lacks \['a'\]"),
        (spaces.Dict(a=PAIR), {"a": [0, 0], "b": 1}, r"unknown \['b'\]"),
        (spaces.Dict(a=PAIR), {"a": [0, 2]}, r"action\['a'\]\[1\] is 2.0"),
        (spaces.Tuple((PAIR, PAIR)), [[0, 0]], "a tuple of 2"),
        (
            spaces.Text(1, charset="ab"),
            "c",
            "'c', but must be a text of 1 to 1 characters from 'ab'",
        ),
        (spaces.Text(1, charset="ab"), ["a"], "must be a text"),
        (spaces.Sequence(spaces.Discrete(3), stack=True), [0, 3], r"action\[1\] is 3"),
        (spaces.Sequence(spaces.Discrete(3), stack=True), [0.5], "integers of shape"),
        (spaces.Sequence(PAIR, stack=True), [[0, 0], [0, 2]], r"action\[1\]\[1\] is 2.0"),
        (spaces.Sequence(PAIR, stack=True), 0, "a sequence"),
    ],
)
def test_a_refusal_names_the_value(space, action, message):
    with pytest.raises(ActionError, match=message):
        action_checker(space)(action)


def test_a_stacked_sequence_becomes_one_array_even_if_empty():
    check = action_checker(spaces.Sequence(PAIR, stack=True))
    assert data_equivalence(check([[0, 1]]), np.array([[0, 1]], np.float32))
    assert data_equivalence(check([]), np.empty((0, 2), np.float32))


def test_keys_may_be_left_out_of_a_dict_that_contains_the_empty_one():
    class AnyKeys(spaces.Dict):
        def contains(self, x):
            return x.keys() <= self.keys()

    space = rebuild(describe(AnyKeys(left=spaces.Discrete(2), right=spaces.Discrete(2))))
    assert {"left": 1} in space
    assert {"left": 2} not in space
    assert action_checker(space)({"right": np.int8(1)}) == {"right": 1}
    with pytest.raises(ActionError, match=r"'lefty'\. Did you mean 'left'"):
        action_checker(space)({"lefty": 1})


def test_an_unsupported_space_is_refused():
    with pytest.raises(InputError, match="cannot judge actions of Sequence"):
        action_checker(spaces.Sequence(spaces.Dict(a=spaces.Discrete(2)), stack=True))
