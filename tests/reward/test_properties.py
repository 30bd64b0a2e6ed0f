"""Random expressions against plain Python arithmetic."""

import math
import operator
import pickle

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scripted import A, B, Frame, Frames, exactly, run_batched, run_single
from tiltyard import reward
from tiltyard.reward.operations import MATH_FUNCTIONS, OPERATIONS

EDGES = [sign * x for x in (0.0, 5e-324, 0.5, 1.0, 2.0, 2.5, 1e308, math.inf) for sign in (1, -1)]
EDGES += [math.nan]
numbers = st.sampled_from(EDGES) | st.floats(-10, 10) | st.integers(-3, 3).map(float)
episodes = st.lists(st.builds(Frame, numbers, numbers), min_size=1, max_size=4)

OPERATORS = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
]
METHODS = [*MATH_FUNCTIONS, "isfinite", "isinf", "isnan"]
# Each entry is the same function for rewards and for floats.
UNARY = [
    (f, f) for f in (operator.neg, operator.pos, abs, round, math.trunc, math.floor, math.ceil)
]
UNARY += [(operator.methodcaller(name), getattr(math, name)) for name in METHODS]
BINARY = [(getattr(operator, name),) * 2 for name in OPERATORS]
BINARY += [(reward.minimum, min), (reward.maximum, max)]


def leaf(term, read):
    return term, lambda frames, step: read(frames[step])


def constant(value):
    return leaf(reward.Constant(value), lambda frame: value)


def applied(functions, *parts):
    on_rewards, on_floats = functions

    def oracle(frames, step):
        value = on_floats(*(part[1](frames, step) for part in parts))
        if isinstance(value, complex):
            raise RuntimeError
        return float(value)

    return on_rewards(*(part[0] for part in parts)), oracle


def chosen(condition, first, second):
    def oracle(frames, step):
        return (first if condition[1](frames, step) else second)[1](frames, step)

    return reward.where(condition[0], first[0], second[0]), oracle


def history(part, frames, step):
    """Return the values so far, without the earlier steps on which the part failed."""
    values = []
    for earlier in range(step):
        try:
            values.append(part[1](frames, earlier))
        except (ArithmeticError, ValueError, RuntimeError):
            continue
    return [*values, part[1](frames, step)]


def summed(part):
    def oracle(frames, step):
        total = 0.0
        for value in history(part, frames, step):
            total += value
        return total

    return part[0].cumsum(), oracle


def differenced(part):
    def oracle(frames, step):
        values = history(part, frames, step)
        return values[-1] - values[-2] if values[1:] else 0.0

    return part[0].diff(), oracle


# The + keeps constant bounds in the wrong order from being refused.
CLIP = (lambda x, low, high: x.clip(+low, high), lambda x, low, high: min(max(x, low), high))


terms = st.recursive(
    st.builds(lambda: leaf(A(), lambda frame: frame.a))
    | st.builds(lambda: leaf(B(), lambda frame: frame.b))
    | st.builds(constant, numbers),
    lambda parts: st.one_of(
        st.builds(applied, st.sampled_from(UNARY), parts),
        st.builds(applied, st.sampled_from(BINARY), parts, parts),
        st.builds(lambda pair, part: applied(pair, part, part), st.sampled_from(BINARY), parts),
        st.builds(applied, st.just(CLIP), parts, parts, parts),
        st.builds(chosen, parts, parts, parts),
        st.builds(summed, parts),
        st.builds(differenced, parts),
    ),
    max_leaves=8,
)


def run_oracle(oracle, frames):
    values = []
    for step in range(len(frames)):
        try:
            values.append(oracle(frames, step))
        except Exception as error:
            return [*values, type(error)]
    return values


@settings(max_examples=600)
@given(terms, episodes)
def test_single_and_batched_agree_with_python(term, frames):
    expression, oracle = term
    expected = exactly(run_oracle(oracle, frames))
    assert exactly(run_single(expression, frames)) == expected
    assert exactly(run_batched(expression, frames)) == expected


@settings(max_examples=300)
@given(terms, episodes)
def test_text_and_pickle_keep_an_expression(term, frames):
    expression, oracle = term
    parsed = reward.parse(repr(expression), rewards=[A, B])
    for twin in (parsed, pickle.loads(pickle.dumps(expression))):
        assert repr(twin) == repr(expression)
        assert exactly(run_single(twin, frames)) == exactly(run_oracle(oracle, frames))


def test_each_operation_on_every_pair_of_edge_values():
    first, second = leaf(A(), lambda frame: frame.a), leaf(B(), lambda frame: frame.b)
    cases = [applied(each, first) for each in UNARY] + [
        applied(each, first, second) for each in BINARY
    ]
    for expression, oracle in cases:
        for frames in (
            [Frame(a, b)] for a in EDGES for b in (EDGES if expression.operands[1:] else [0])
        ):
            assert exactly(run_batched(expression, frames)) == exactly(run_oracle(oracle, frames))


def test_array_functions_have_the_bits_of_python_floats():
    values = np.random.default_rng(0).uniform(0.01, 0.99, 2000)
    for name in MATH_FUNCTIONS:
        operands = values + (name == "acosh")
        assert OPERATIONS[name].vector(operands).tolist() == list(
            map(getattr(math, name), operands)
        )
    powers = OPERATIONS["pow"].vector(values * 9, values[::-1] * 3).tolist()
    assert powers == list(map(pow, (values * 9).tolist(), (values[::-1] * 3).tolist()))


def test_rows_that_reset_and_leave_at_different_times():
    expression = (A() + B()).cumsum() * A().diff() + reward.shaping(B(), 0.9) + reward.IsDone()
    generator = np.random.default_rng(0)
    batch, singles = reward.bind_batch(expression, 5), [reward.bind(expression) for _ in range(5)]
    for step in range(200):
        states = Frames([Frame(*pair) for pair in generator.normal(size=(5, 2)).tolist()])
        starting, rows, done, truncated = generator.random((4, 5)) < [[0.1], [0.8], [0.2], [0.5]]
        starting |= step == 0
        batch.before_reset(states, starting)
        expected = np.zeros(5)
        for row, single in enumerate(singles):
            if starting[row]:
                single.before_reset(states[row])
            if rows[row]:
                expected[row] = single.extract(states[row], done[row], truncated[row])
        assert batch.extract(states, done, rows, truncated).tolist() == expected.tolist()
