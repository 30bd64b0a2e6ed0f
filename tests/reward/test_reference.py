"""The algebra against values recorded from Ecole."""

import builtins
import json
import math

import pytest

from scripted import A, B, Frame, exactly, run_batched, run_single
from tiltyard import reward

NAMES = {"A": A, "B": B, "IsDone": reward.IsDone, "Constant": reward.Constant, "math": math}


@pytest.fixture
def cases(shared):
    data = json.loads((shared / "reference/milp/rewards.json").read_text())
    frames = list(map(Frame, data["scripts"]["A"], data["scripts"]["B"]))
    return [(case["expr"], frames, list(map(expected, case["values"]))) for case in data["cases"]]


def expected(value):
    return getattr(builtins, value["error"]) if isinstance(value, dict) else float(value)


@pytest.mark.parametrize("run", [run_single, run_batched])
def test_every_case(cases, run):
    assert len(cases) > 250
    for text, frames, values in cases:
        assert exactly(run(eval(text, NAMES), frames)) == exactly(values), text


def test_every_case_without_a_function_parses_and_prints(cases):
    for text, frames, values in cases:
        if "lambda" not in text:
            parsed = reward.parse(text, rewards=[A, B])
            assert repr(parsed) == repr(eval(text, NAMES))
            assert exactly(run_single(parsed, frames)) == exactly(values), text
