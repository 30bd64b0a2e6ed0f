"""What fuzzing has found, and a quick, seeded fuzz of the records inside a log."""

import copy
import random
from typing import Any

import numpy as np
import pytest
from gymnasium import spaces

from fuzz import targets
from tiltyard import ActionError
from tiltyard.core.actions import action_checker
from tiltyard.judge.policy.guest.wire import Decoder, encode

ODD_VALUES = [None, True, -1, 0, 2**63, 2**64 - 1, 1e308, float("nan"), "", "x", b"", [], [[]], {}]
ODD_VALUES += [{"a": 1}, np.zeros(0), np.zeros((2, 2)), np.array(1)]


def test_a_signalling_nan_is_refused_without_a_warning():
    action = np.frombuffer(bytes.fromhex("010000000000f07f") * 2)
    with pytest.raises(ActionError, match="is nan"):
        action_checker(spaces.Box(-1, 1, (2,)))(action)


def places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 3)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_no_odd_value_in_a_log_escapes_as_another_error(tmp_path):
    source = random.Random(0)
    for data in targets.first_inputs(tmp_path)["log"]:
        sound = list(map(Decoder(Any), data.split(targets.BETWEEN_RECORDS)))
        assert targets.log(data), "the sound log must replay"
        refused = 0
        for number in range(len(list(places(sound)))):
            for value in source.sample(ODD_VALUES, 6):
                holder, key = list(places(records := copy.deepcopy(sound)))[number]
                holder[key] = value
                refused += not targets.log(targets.BETWEEN_RECORDS.join(map(encode, records)))
        assert refused > 200
