import copy
import math
import operator
import pickle
import threading

import numpy as np
import pytest

from scripted import A, B, Frame, Frames, run_batched, run_single
from tiltyard import InputError, reward

FRAMES = [Frame(2.0, 1.0), Frame(0.0, 3.0), Frame(4.0, -1.0)]
both_forms = pytest.mark.parametrize("run", [run_single, run_batched])
ALL, NONE = np.ones(3, bool), np.zeros(3, bool)


class Ticks:
    """A user's reward that inherits nothing, and counts its extractions."""

    def before_reset(self, state):
        self.count = 0

    def extract(self, state, done):
        self.count += 1
        return self.count


@both_forms
def test_an_object_used_twice_is_extracted_once(run):
    ticks = Ticks()
    assert run(reward.Constant(0) + ticks + ticks, FRAMES) == [2, 4, 6]
    total = A().cumsum()
    assert run(total + total, FRAMES) == [4, 4, 12]


def test_an_expression_can_be_driven_by_hand():
    ticks = Ticks()
    expression = (ticks * A()).cumsum()
    for _ in range(2):
        expression.before_reset(FRAMES[0])
        assert [expression.extract(frame) for frame in FRAMES] == [2, 2, 14]
    assert ticks.count == 3


@both_forms
def test_numpy_scalars_and_reflected_comparisons(run):
    assert run(np.float32(2) * A() - np.int64(1), FRAMES) == [3, -1, 7]
    assert run(operator.lt(np.float64(1), A()), FRAMES) == [1, 0, 1]


@both_forms
def test_conditions_join_with_bitwise_operators(run):
    assert run((A() > 0).named("a") & (B() > 0), FRAMES) == [1, 0, 0]
    assert run((A() == 0) | reward.IsDone(), FRAMES) == [0, 1, 1]
    assert run(~(A() > 0) ^ (B() > 0), FRAMES) == [1, 0, 0]


def test_a_reward_has_no_truth_value():
    for mistake in (lambda: max(A(), B()), lambda: A() or B(), lambda: bool(A() == 1)):
        with pytest.raises(TypeError, match=r"reward\.where"):
            mistake()
    first, second = A(), A()
    assert first in [second, first]
    assert first not in [second]
    assert len({first, second}) == 2


@both_forms
def test_where_raises_only_for_the_branch_it_takes(run):
    failing = reward.from_function(lambda state: 1 / state.a)
    for inverse in (1 / A(), failing, A().apply(lambda value: 1 / value)):
        assert run(reward.where(A(), inverse, -1), FRAMES) == [0.5, -1, 0.25]
        assert run(reward.where(B() > 0, inverse, -1), FRAMES) == [0.5, ZeroDivisionError]


@both_forms
def test_a_total_goes_on_in_the_branch_not_taken(run):
    assert run(reward.where(reward.IsDone(), B().cumsum(), 0), FRAMES) == [0, 0, 3]


def test_an_error_names_its_term_and_row():
    expression = 3 + (B() / A()).exp()
    with pytest.raises(ZeroDivisionError, match=r"by zero in the reward term `B\(\) / A\(\)`$"):
        reward.bind(expression).extract(FRAMES[1])
    with pytest.raises(ZeroDivisionError, match=r"`B\(\) / A\(\)`, in row 1$"):
        reward.bind_batch(expression, 3).extract(Frames(FRAMES), NONE, ALL)


def test_a_users_exception_keeps_its_type_and_arguments():
    with pytest.raises(KeyError) as caught:
        reward.bind(reward.from_function(lambda state: {}["key"]) + 1).extract(FRAMES[0])
    assert caught.value.args == ("key",)
    assert caught.value.__notes__ == ["in the reward term `from_function(<lambda>)`"]


def test_shaping_sums_to_the_potential_lost():
    bound = reward.bind(reward.shaping(A(), 0.5))
    for truncated, last in ((False, 0.0), (True, 2.0)):
        bound.before_reset(FRAMES[0])
        values = [bound.extract(frame, frame is FRAMES[-1], truncated) for frame in FRAMES]
        assert values == [0, -2, last]


def test_named_terms_are_reported_even_from_a_branch_not_taken():
    expression = reward.where(A(), (1 / A()).named("inverse"), B().named("b")).named("all")
    single, batch = reward.bind(expression), reward.bind_batch(expression, 3)
    single.extract(FRAMES[1])
    assert single.terms() == pytest.approx({"inverse": math.nan, "b": 3, "all": 3}, nan_ok=True)
    rows = np.array([True, True, False])
    batch.extract(Frames(FRAMES), NONE, rows)
    np.testing.assert_equal(batch.terms(rows)["inverse"], [0.5, math.nan, 0])


def test_a_function_gets_done_only_if_it_asks():
    cases = {
        lambda state: state.a: 4,
        lambda state, finished: finished: 1,
        lambda state, done=False: done: 1,
        lambda state, scale=10: scale * state.a: 40,
    }
    for function, last in cases.items():
        assert run_single(reward.from_function(function), FRAMES)[-1] == last


def test_a_batched_function_is_called_once():
    calls = []

    def double(state):
        calls.append(state)
        return 2 * state.a

    batch = reward.bind_batch(reward.from_function(double, batched=True), 3)
    assert batch.extract(Frames(FRAMES), NONE, ALL).tolist() == [4, 0, 8]
    assert len(calls) == 1
    wrong = reward.bind_batch(reward.from_function(lambda state: 1.0, batched=True), 3)
    with pytest.raises(RuntimeError, match=r"shape \(3,\), not float64 of shape \(\)"):
        wrong.extract(Frames(FRAMES), NONE, ALL)


def test_a_reward_is_batched_only_if_all_its_methods_are():
    class Doubled(A):
        def extract(self, state, done=False):
            return 2 * state.a

    class Scaled(A):
        def before_reset(self, state):
            self.scale = 3

        def extract(self, state, done=False):
            return self.scale * state.a

        extract_batch = A.extract_batch

    assert run_batched(Doubled(), FRAMES) == [4, 0, 8]
    assert run_batched(Scaled(), FRAMES) == [6, 0, 12]


@both_forms
def test_a_sum_of_5000_terms(run):
    total = sum(0.5 * A() for _ in range(5000))
    twins = copy.deepcopy(total), pickle.loads(pickle.dumps(total))
    for expression in (total, reward.parse(repr(total), rewards=[A]), *twins):
        assert run(expression, FRAMES) == [5000, 0, 10_000]


def test_sharing_does_not_blow_up():
    expression = A()
    for _ in range(40):
        expression = expression + expression
    assert len(repr(expression)) < 1000
    assert run_single(reward.parse(repr(expression), rewards=[A]), FRAMES)[0] == 2**41


@pytest.mark.parametrize(
    "text",
    [
        "-3.5 * A() ** 2.1 + 4.4",
        "-IsDone() ** abs(A() // 4)",
        "(3 - 2 * A()).exp()",
        "A() - (B() - 1) * (-2) ** A() ** -B()",
        "where((A() < 1) & (B() != 0), minimum(A(), 2), math.floor(B())).named('it')",
        "shaping(-A(), 0.99).clip(-1, inf).cumsum()",
        "(t1 := A().diff()) * t1",
        "Constant(2.0)",
    ],
)
def test_expressions_print_as_they_are_written(text):
    assert repr(reward.parse(text, rewards=[A, B])) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a number or a reward, but found the end"),
        ("IsDon()", "Did you mean 'IsDone'"),
        ("F1Change()", "give its name as `world`"),
        ("IsDone", r"must be called: IsDone\(\)"),
        ("IsDone(3)", r"expected IsDone\(\)"),
        ("2 IsDone()", "at character 3 .* expected an operator"),
        ("(1 + 2", r"expected '\)'"),
        ("1 < IsDone() < 2", "do not chain"),
        ("'text' * 2", "'text' is not a reward"),
        ("IsDone().named('_x')", "cannot be named"),
        ("__import__('os')", "unknown name '__import__'"),
        ("IsDone().__class__", "unknown method '__class__'"),
        ("IsDone().apply(abs)", "unknown method 'apply'"),
        ("[x for x in ()]", "unknown name 'x'"),
        pytest.param("(" * 101 + "1" + ")" * 101, "more than 100 deep", id="brackets"),
        pytest.param("-" * 5000 + "1", "more than 100 deep", id="signs"),
        pytest.param("abs(" * 5000, "more than 100 deep", id="calls"),
        pytest.param("1+" * 500_001, "may have 1,000,000 characters", id="long"),
    ],
)
def test_text_outside_the_grammar_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        reward.parse(text)


def test_huge_numbers_in_text_cost_nothing():
    assert run_single(reward.parse("9 ** 9 ** 9 ** 9"), FRAMES) == [OverflowError]
    assert run_single(reward.parse("9" * 10_000), FRAMES)[0] == math.inf


def test_mistakes_in_building_are_explained():
    class Locked(A):
        def __init__(self):
            self.lock = threading.Lock()

    mistakes = {
        r"Call it: A\(\)": lambda: B() + A,
        "from_function": lambda: reward.bind(lambda state: 0),
        "two terms are named 'x'": lambda: reward.bind(A().named("x") + B().named("x")),
        "low <= high": lambda: A().clip(1, 0),
        "gamma is 2": lambda: reward.shaping(A(), 2),
        "cannot be copied": lambda: reward.bind(Locked()),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(InputError, match=message):
            mistake()
