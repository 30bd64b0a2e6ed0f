"""Against games recorded from PettingZoo."""

import base64
import gzip
import hashlib
import json
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tiltyard.core.records import convert
from tiltyard.worlds import atari
from tiltyard.worlds.atari.options import Options


@pytest.fixture(scope="module")
def cases(shared):
    with gzip.open(shared / "reference/atari/cases.json.gz") as file:
        return json.load(file)["cases"]


def sha256(array):
    return hashlib.sha256(array.tobytes()).hexdigest()


def play(env, episode, seed, grey):
    """Return what the recorder would have written for this episode."""
    seats = env.possible_agents
    rows = np.frombuffer(zlib.decompress(base64.b64decode(episode["actions"])), np.uint8)
    rows = [dict(zip(seats, row, strict=True)) for row in rows.reshape(-1, len(seats)).tolist()]
    checkpoints = {checkpoint[0] for checkpoint in episode["checkpoints"]}
    found = {"rewards": [], "lives": [], "checkpoints": []}
    found |= {"terminated_at": [None] * len(seats), "truncated_at": [None] * len(seats)}
    ram = hashlib.sha256()
    observations, _ = env.reset(seed=seed)
    for step in range(episode["steps"] + 1):
        if step:
            observations, rewards, *flags, _ = env.step(rows[(step - 1) // episode["hold"]])
            found["rewards"] += [[step, seats.index(s), r] for s, r in rewards.items() if r]
            for key, by_seat in zip(("terminated_at", "truncated_at"), flags, strict=True):
                for seat in filter(by_seat.get, by_seat):
                    found[key][seats.index(seat)] = step
        lives = [env._episode.state(seat).lives for seat in seats]
        if not step or lives != found["lives"][-1][1]:
            found["lives"].append([step, lives])
        ram.update(env.state())
        if step in checkpoints:
            seen = sha256(next(iter(observations.values())))
            found["checkpoints"].append([step, sha256(env.state()), sha256(env.render()), seen])
    column = 3 if grey else 2
    expected = [[*each[:3], each[column]] for each in episode["checkpoints"]]
    return found | {"ram_all": ram.hexdigest()}, episode | {"checkpoints": expected}


def check(index, case):
    grey = index % 2
    obs_type = {"obs_type": "grayscale_image"} if grey else {}
    env = atari.parallel_env(case["game"], render_mode="rgb_array", **obs_type, **case["kwargs"])
    options = convert({"game": case["game"], **case["kwargs"]}, Options)
    dynamics = options.dynamics()
    assert (dynamics.rom.md5, dynamics.mode) == (case["rom_md5"], case["mode"])
    assert (env.possible_agents, list(options.action_codes())) == (
        case["agents"],
        case["action_set"],
    )
    assert env.observation_space("first_0").shape == (*case["screen"], 1 if grey else 3)
    for number, episode in enumerate(case["episodes"]):
        found, expected = play(env, episode, None if number else case["seed"], grey)
        if case["game"] == "flag_capture_v2" and number == 1:
            assert expected["rewards"] == [[142, 0, 5]], "the emulator's payment for one flag"
            expected["rewards"] = [[141, 0, 1]]
        for key, value in found.items():
            assert value == expected[key], f"{case['id']}, episode {number}: {key}"


def test_every_case(cases):
    assert len(cases) == 89
    assert {case["game"].rpartition("_")[0] for case in cases} == set(atari.GAMES)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(check, range(len(cases)), cases))
