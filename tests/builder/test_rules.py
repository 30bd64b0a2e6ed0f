"""Where the default rules part from those of 2022, and what both must do."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard import ResetNeededError
from tiltyard.worlds import builder
from tiltyard.worlds.states import columns_of

NOTHING, JUMP, BLUE, GREEN, RED, PURPLE, DOWN, BREAK, END = 0, 5, 6, 7, 8, 10, 14, 16, 18
# Looking 30 degrees down from the spawn, the agent clicks on this cell.
AHEAD = (0, -1, -2)


def begin(start, target, **options):
    task = builder.Task(dialog="", start=builder.to_grid(start), target=builder.to_grid(target))
    env = builder.BuilderEnv(task, render=False, vector_state=True, **options)
    return env, env.reset()[0]


def play(start, target, actions, **options):
    """Return the rewards of the actions, and whether the last one terminated."""
    env, _ = begin(start, target, **options)
    for _ in range(6):
        env.step(DOWN)
    steps = [env.step(action) for action in actions]
    return [step[1] for step in steps], steps[-1][2]


def test_recolouring_is_paid_and_completes_the_task():
    recolouring = [[*AHEAD, "blue"]], [[*AHEAD, "red"]], [BREAK, RED]
    assert play(*recolouring) == ([1, 1], True)
    assert play(*recolouring, rules="iglu-2022") == ([-0.1, 0], False)


def test_differences_do_not_collide():
    start = builder.to_grid([[*AHEAD, "red"]])
    target = builder.to_grid([[*AHEAD, "purple"]])
    final = builder.to_grid([[*AHEAD, "red"], [3, -1, 3, "green"]])
    score = builder.score(start, target, final)
    assert score.f1 == 0
    assert score.f1_iglu2022 == pytest.approx(1)


def test_the_agent_spawns_above_blocks():
    column = [[0, y, 0, "red"] for y in (-1, 0, 2)]
    assert begin(column, [])[1]["agentPos"].tolist() == [0, 4, 0, 0, 0]
    assert begin(column, [], rules="iglu-2022")[1]["agentPos"].tolist() == [0] * 5
    full = [[0, y, 0, "red"] for y in range(-1, 8)]
    assert begin(full, [])[1]["agentPos"][1] == 9


def test_stock_is_never_negative():
    start = [[x, -1, z, "blue"] for x in range(1, 6) for z in range(5)]
    assert begin(start, [])[1]["inventory"][0] == 0
    assert begin(start, [], rules="iglu-2022")[1]["inventory"][0] == -5


def test_the_compass_is_right_at_reset():
    env, observation = begin([], [[*AHEAD, "red"]])
    assert observation["compass"] == env.step(NOTHING)[0]["compass"] == -180


def test_surplus_blocks_keep_the_task_open():
    scaffolded = [], [[0, -1, -1, "red"]], [BLUE, RED]
    assert play(*scaffolded) == ([-0.1, 1], False)
    assert play(*scaffolded, rules="iglu-2022") == ([-0.1, 1], True)


@pytest.mark.parametrize("rules", ["tiltyard", "iglu-2022"])
def test_reset_keeps_nothing_of_the_last_episode(rules):
    env, _ = begin([], [[5, 7, 5, "red"]], rules=rules)
    fresh = columns_of(env.state)["rise"][0], env.state.colour
    for action in [DOWN] * 6 + [GREEN, JUMP]:
        env.step(action)
    assert env.state.built == 1
    env.reset()
    assert (columns_of(env.state)["rise"][0], env.state.colour) == fresh
    assert (env.state.built, env.state.steps, env.state.grid.any()) == (0, 0, False)


def test_the_limit_truncates_and_the_end_action_terminates():
    env, _ = begin([], [[*AHEAD, "red"]], max_steps=2, end_action=True)
    assert env.step(NOTHING)[2:4] == (False, False)
    assert env.step(NOTHING)[2:4] == (False, True)
    with pytest.raises(ResetNeededError):
        env.step(NOTHING)
    env.reset()
    assert env.step(END)[2:4] == (True, False)


def test_a_dict_action_is_carried_out_before_it_ends_the_episode():
    env, _ = begin([[0, 0, -2, "red"]], [[5, 7, 5, "red"]], action_space="flying", end_action=True)
    action = {"movement": [0, 0, 0], "camera": [0, 0], "inventory": 0, "placement": 2, "end": 1}
    observation, _, terminated, _, info = env.step(action)
    assert terminated
    assert not observation["grid"].any()
    assert info["metrics"]["recall"] == 0.5


def edits(start, grid):
    changed = list(zip(*np.nonzero(start != grid), strict=True))
    removed = {(*cell, -start[cell]) for cell in changed if start[cell]}
    return removed | {(*cell, grid[cell]) for cell in changed if grid[cell]}


def best_match(wanted, made):
    """The definition, by brute force."""
    best = 0
    for _ in range(4):
        wanted = {(y, z, 10 - x, code) for y, x, z, code in wanted}
        for dx, dz in itertools.product(range(-10, 11), repeat=2):
            moved = {(y, x - dx, z - dz, code) for y, x, z, code in wanted}
            if all(0 <= x <= 10 and 0 <= z <= 10 for _, x, z, _ in moved):
                best = max(best, len(moved & made))
    return best


edge = st.sampled_from([-5, -4, -3, 4, 5])
grids = st.dictionaries(
    st.tuples(edge, st.integers(-1, 0), edge), st.integers(1, 2), max_size=8
).map(lambda blocks: builder.to_grid((*cell, colour) for cell, colour in blocks.items()))


@given(grids, grids, grids)
def test_the_score_follows_its_definition(start, target, final):
    wanted, made = edits(start, target), edits(start, final)
    score = builder.score(start, target, final)
    assert builder.score(start, target, target)[:4] == (1, 1, 1, 1)
    if wanted and made:
        matched, size = best_match(wanted, made), len(wanted) + len(made)
        assert score.precision == matched / len(made)
        assert score.recall == matched / len(wanted)
        assert score.f1 == 2 * matched / size
        assert score.f1_exact == 2 * len(wanted & made) / size
    elif wanted or made:
        assert score[:4] == (0, 0, 0, 0)


def test_running_counts_agree_with_scoring_afresh():
    env = builder.BuilderEnv(render=False, max_steps=400)
    generator = np.random.default_rng(0)
    # Mostly clicks and turns, so that many blocks come and go.
    actions = [1, 2, 5, *range(6, 12), 12, 12, 14, 14, 15, *[BREAK] * 7]
    seen = set()
    for seed in range(15):
        env.reset(seed=seed)
        state = env.state
        while not (state.terminated or state.truncated):
            env.step(generator.choice(actions))
            assert state.f1 == builder.score(state.start, state.target, state.grid).f1
            seen.add(state.right_placements)
    assert seen == {-1, 0, 1}
