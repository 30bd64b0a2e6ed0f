import math

import gymnasium
import numpy as np
import pytest

from tiltyard import ResetNeededError, reward
from tiltyard.worlds import builder
from tiltyard.worlds.builder import rewards

BLUE, RED, DOWN, BREAK = 6, 8, 14, 16
TASK = builder.Task(dialog="", target=builder.to_grid([[0, -1, -2, "red"], [0, -1, -1, "red"]]))


def test_each_reward_over_a_build_with_one_mistake():
    named = [cls().named(cls.__name__) for cls in rewards.BUILT_IN]
    env = builder.BuilderEnv(TASK, reward_function=sum(named))
    env.reset()
    for _ in range(6):
        env.step(DOWN)
    infos = [env.step(action)[-1] for action in (BLUE, BREAK, RED, RED)]
    values = {cls.__name__: [info[cls.__name__] for info in infos] for cls in rewards.BUILT_IN}
    near = math.hypot(0.75, 1)
    block, far_floor, near_floor = abs(np.degrees(np.arctan([0.75 / 2, 1.25 / 2, 1.25])) - 30)
    assert values == {
        "RightPlacements": [0, 0, 1, 1],
        "WrongPlacements": [1, -1, 0, 0],
        "F1Change": pytest.approx([0, 0, 2 / 3, 1 / 3]),
        "Completion": [0, 0, 0, 1],
        "Steps": [1, 1, 1, 1],
        "Distance": pytest.approx([near, near, near, 0]),
        "Angle": pytest.approx([block, far_floor, near_floor, 0]),
        "InPlace": [0, 0, 1, 2],
    }


def test_the_default_reward_is_shown_and_follows_the_scales():
    for make in (gymnasium.make, gymnasium.make_vec):
        env = make("tiltyard/Builder-v0", right_placement_scale=2, wrong_placement_scale=0.5)
        assert (
            repr(env.unwrapped.reward_function) == "2 * RightPlacements() - 0.5 * WrongPlacements()"
        )


@pytest.mark.parametrize("cls", rewards.BUILT_IN)
def test_built_in_rewards_round_trip_through_text(cls):
    assert type(reward.parse(repr(cls()), "builder")) is cls


def test_a_reward_may_be_text():
    env = builder.BuilderEnv(TASK, reward_function="3 * Steps()")
    env.reset()
    assert env.step(0)[1] == 3


class Counter:
    def before_reset(self, state):
        self.count = 0

    def extract(self, state, done):
        self.count += 1
        return self.count


def test_environments_never_share_a_reward():
    counter = Counter()
    first, second = (builder.BuilderEnv(TASK, reward_function=counter) for _ in range(2))
    first.reset(), second.reset()
    assert [first.step(0)[1], first.step(0)[1], second.step(0)[1]] == [2, 3, 2]
    assert first.reward_function.count == 3
    assert not hasattr(counter, "count")


def test_a_reward_reads_the_state_but_cannot_change_it():
    def vandal(state):
        assert state.task is TASK
        assert np.array_equal(state.target, TASK.target)
        state.grid[0, 0, 0] = 1

    with pytest.raises(ValueError, match=r"read-only.*from_function\(vandal\)"):
        builder.BuilderEnv(TASK, reward_function=reward.from_function(vandal)).reset()


def test_an_error_in_the_reward_ends_the_episode():
    failing = 1 / (rewards.Steps().cumsum() - 2)
    single = builder.BuilderEnv(TASK, reward_function=failing)
    batched = builder.BuilderVectorEnv(2, TASK, reward_function=failing)
    for env, action in ((single, 0), (batched, [0, 0])):
        env.reset()
        env.step(action)
        with pytest.raises(ZeroDivisionError, match=r"1 / \(Steps\(\).cumsum\(\) - 2\)"):
            env.step(action)
        with pytest.raises(ResetNeededError):
            env.step(action)
