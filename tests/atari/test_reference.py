"""Against games recorded from PettingZoo."""

import base64
import gzip
import hashlib
import json
import zlib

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
    """Return what the recorder would have written for this episode.

    Where the recording has no event, a frame is stepped without the environment, which would make
    pictures. Its RAM is still hashed, and it must leave the lives, points and flags as they were.
    """
    seats, game = env.possible_agents, env._episode
    rows = np.frombuffer(zlib.decompress(base64.b64decode(episode["actions"])), np.uint8)
    rows = [dict(zip(seats, row, strict=True)) for row in rows.reshape(-1, len(seats)).tolist()]
    checkpoints = {checkpoint[0] for checkpoint in episode["checkpoints"]}
    events = {each[0] for each in episode["rewards"] + episode["lives"]} | checkpoints
    events |= {*episode["terminated_at"], *episode["truncated_at"]}
    found = {"rewards": [], "lives": [], "checkpoints": []}
    found |= {"terminated_at": [None] * len(seats), "truncated_at": [None] * len(seats)}
    record, ram, settled = game._consoles.records[0], hashlib.sha256(), None
    standing, memory = [record[name] for name in ("lives", "total_points", "status")], record["ram"]
    observations, _ = env.reset(seed=seed)
    for step in range(episode["steps"] + 1):
        actions = rows[(step - 1) // episode["hold"]] if step else None
        if step not in events:
            game.step(actions)
            ram.update(memory)
            assert b"".join(standing) == settled, f"an event at step {step}"
            continue
        if step:
            observations, rewards, *flags, _ = env.step(actions)
            found["rewards"] += [[step, seats.index(s), r] for s, r in rewards.items() if r]
            for key, by_seat in zip(("terminated_at", "truncated_at"), flags, strict=True):
                for seat in filter(by_seat.get, by_seat):
                    found[key][seats.index(seat)] = step
        lives, settled = [game.state(seat).lives for seat in seats], b"".join(standing)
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
        if case["game"] == "flag_capture_v2" and number == 1:
            assert episode["rewards"] == [[142, 0, 5]], "the emulator's payment for one flag"
            episode["rewards"] = [[141, 0, 1]]
        found, expected = play(env, episode, None if number else case["seed"], grey)
        for key, value in found.items():
            assert value == expected[key], f"{case['id']}, episode {number}: {key}"


@pytest.mark.parametrize("game", atari.GAMES)
def test_every_case(cases, game):
    names = [case["game"].rpartition("_")[0] for case in cases]
    assert (len(cases), set(names)) == (89, set(atari.GAMES))
    for index, name in enumerate(names):
        if name == game:
            check(index, cases[index])
