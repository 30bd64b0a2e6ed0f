"""What version 1 of the world gives for a seed, to the last bit. A change needs a new version."""

import hashlib
import random

import gymnasium
import numpy as np
import pytest

from tiltyard.worlds import builder


def digest(values):
    def parts(value):
        if isinstance(value, dict):
            value = sorted(value.items())
        if isinstance(value, np.ndarray) and value.dtype.kind != "O":
            yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
        elif isinstance(value, list | tuple | np.ndarray):
            for item in value:
                yield from parts(item)
        else:
            yield repr(value).encode()

    hasher = hashlib.blake2b(digest_size=8)
    for value in values:
        hasher.update(b"".join(parts(value)))
    return hasher.hexdigest()


def tasks(max_blocks, max_turns):
    yield from map(vars, builder.generate_tasks(2000, max_blocks=max_blocks, max_turns=max_turns))
    for seed in (0, 2**32 - 1, 2**32, 2**64 - 1):  # Seeds of one word and of two.
        yield vars(builder.TaskGenerator(max_blocks, max_turns).task(seed, "named"))


def some_action(source, space):
    """Draw with Python's generator, whose numbers no version changes."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: some_action(source, part) for key, part in sorted(space.items())}
    shares = np.reshape([source.random() for _ in range(np.prod(space.shape))], space.shape)
    if isinstance(space, gymnasium.spaces.Box):
        return np.rint(4 * shares - 2) * space.high / 2
    return (shares * space.nvec).astype(int)


def rollout(**options):
    everything = {"vector_state": True, "target_in_obs": True, "render_size": (37, 21)}
    envs = gymnasium.make_vec("tiltyard/Builder-v0", 40, max_steps=60, **everything, **options)
    source = random.Random(0)
    yield envs.reset(seed=0)
    for _ in range(200):
        yield envs.step(some_action(source, envs.action_space))
    yield [vars(task) for task in envs.states.task]


TASKS = {(12, 4): "aeb4cec6b8febdff", (1, 40): "0e8ff488b012661c", (100, 12): "edf68fac82ca6294"}
ROLLOUTS = [
    ({}, "9cbf56346189807f"),
    ({"rules": "iglu-2022", "text_form": "tokens"}, "566133977b877525"),
    ({"action_space": "flying", "autoreset_mode": "SameStep"}, "87a3de6370157ef1"),
    ({"discretize": False, "select_and_place": False}, "7e98e8e82fa01ae8"),
]


@pytest.mark.parametrize(("limits", "expected"), TASKS.items())
def test_the_generated_tasks(limits, expected):
    assert digest(tasks(*limits)) == expected


@pytest.mark.parametrize(("options", "expected"), ROLLOUTS)
def test_observations_rewards_and_infos(options, expected):
    assert digest(rollout(**options)) == expected
