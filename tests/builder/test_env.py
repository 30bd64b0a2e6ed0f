import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from tiltyard import ActionError, InputError, ResetNeededError, reward
from tiltyard.worlds import builder
from tiltyard.worlds.builder import rewards

ID = "tiltyard/Builder-v0"
SPACES = [{}, {"discretize": False}, {"action_space": "flying"}]
SPACES += [{"text_form": "tokens"}, {"text_form": "counts"}]
SPACES += [{"frame_skip": 4}, {"flat_actions": True, "action_space": "flying"}]
EVERYTHING = {"vector_state": True, "target_in_obs": True, "render_size": (24, 16)}


def assert_same(first, second):
    assert data_equivalence(first, second, exact=True)


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("options", SPACES)
def test_gymnasium_accepts_it(options):
    env = gymnasium.make(ID, render_mode="rgb_array", end_action=True, **options, **EVERYTHING)
    check_env(env.unwrapped)
    assert env.reset()[0]["pov"].shape == (16, 24, 3)
    assert env.render().shape == (256, 256, 3)


def test_options_choose_the_observation():
    always = {"compass", "dialog", "instruction", "inventory"}
    assert set(gymnasium.make(ID).reset()[0]) == always | {"pov"}
    env = gymnasium.make(ID, render=False, vector_state=True, target_in_obs=True)
    assert set(env.reset()[0]) == always | {"agentPos", "grid", "target_grid"}


def test_the_view_shows_what_is_ahead():
    task = builder.Task(
        dialog="", start=builder.to_grid([[0, 0, -2, "red"]]), target=np.zeros((9, 11, 11))
    )
    view = gymnasium.make(ID, tasks=task).reset()[0]["pov"]
    assert view[0, 0].tolist() == [128, 176, 255]
    assert view[32, 32].tolist() == [165, 19, 25]
    assert view[60, 32].tolist() == [255, 255, 255]


def test_reset_picks_a_task_by_itself_its_id_or_its_position():
    tasks = builder.generate_tasks(3)
    env = gymnasium.make(ID, tasks=tasks, target_in_obs=True)
    for wanted in (tasks[2], tasks[2].id, 2):
        observation, info = env.reset(options={"task": wanted})
        assert info == {"task": tasks[2].id}
        assert observation["instruction"] == tasks[2].instruction
        assert np.array_equal(observation["target_grid"], tasks[2].target)
    assert {env.reset(seed=seed)[1]["task"] for seed in range(30)} == {task.id for task in tasks}


def test_a_dialog_may_be_in_any_script():
    env = gymnasium.make(ID, tasks=builder.Task(dialog="赤い塔 🧱", target=np.zeros((9, 11, 11))))
    assert env.reset()[0] in env.observation_space


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_step": 5}, "Did you mean 'max_steps'"),
        ({"max_steps": 0}, "max_steps = 0: expected `int` >= 1"),
        ({"frame_skip": 0}, "frame_skip = 0: expected `int` >= 1"),
        ({"action_space": "fly"}, "unknown action_space 'fly'.*walking"),
        ({"render_size": 64}, "render_size = 64: expected `array`"),
        ({"right_placement_scale": np.nan}, "must be finite"),
        ({"tasks": []}, "tasks is empty"),
        ({"tasks": [{"dialog": ""}]}, "is not a task"),
        ({"tasks": "nowhere.zip"}, "nowhere.zip: no such file"),
        ({"reward_function": rewards.Steps}, r"Call it: Steps\(\)"),
    ],
)
def test_bad_options_name_the_value(options, message):
    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(InputError, match=message):
            make(ID, **options)


def test_a_refused_action_changes_nothing():
    env = builder.BuilderEnv()
    with pytest.raises(ResetNeededError):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(ActionError, match="action is 18"):
        env.step(18)
    env.step(0)
    assert env.state.steps == 1


def rich_reward():
    scalar = reward.from_function(lambda state: state.grid.sum() / 10).diff().named("colours")
    shaped = reward.shaping(-rewards.Distance(), 0.9) + rewards.Steps().cumsum().log().clip(0, 1)
    return (
        rewards.F1Change().named("f1")
        + rewards.Completion()
        + scalar
        + reward.where(rewards.Steps(), shaped, 0)
    )


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("space", [*SPACES, {"channels_first": True, "flat_actions": True}])
def test_the_batch_equals_single_environments(space, mode):
    tasks = builder.generate_tasks(20, max_blocks=1) if space else None
    options = {"tasks": tasks, "max_steps": 30, "end_action": not space, **space, **EVERYTHING}
    options["reward_function"] = rich_reward()
    batched = gymnasium.make_vec(ID, 6, autoreset_mode=mode, **options)
    singles = gymnasium.make_vec(ID, 6, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(batched, builder.BuilderVectorEnv)
    assert batched.observation_space == singles.observation_space
    assert batched.action_space == singles.action_space
    assert_same(batched.reset(seed=5), singles.reset(seed=5))
    batched.action_space.seed(0)
    ended = 0
    for _ in range(100):
        actions = batched.action_space.sample()
        ours, theirs = batched.step(actions), singles.step(actions)
        assert_same(ours, theirs)
        assert ours[0] in batched.observation_space
        done = ours[2] | ours[3]
        ended += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            assert_same(*(envs.reset(options={"reset_mask": done}) for envs in (batched, singles)))
    assert ended >= 18


def test_tasks_made_ahead_follow_each_rows_seed():
    batched, singles = (
        gymnasium.make_vec(ID, 40, mode, max_steps=2, **EVERYTHING) for mode in (None, "sync")
    )
    first, others = np.arange(40) < 1, np.arange(40) % 3 > 0
    resets = [(0, {}), *[(None, {"reset_mask": first})] * 2, (7, {"reset_mask": others})]
    resets += [(None, {"task": builder.generate_tasks(1)[0]}), (None, {}), ([1, None] * 20, {})]
    for seed, options in resets:
        assert_same(*(envs.reset(seed=seed, options=dict(options)) for envs in (batched, singles)))
        assert batched.states.task == [env.unwrapped.state.task for env in singles.envs]


def test_an_observation_is_the_callers_own():
    envs, twin = (gymnasium.make_vec(ID, 3, max_steps=3, **EVERYTHING) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    kept = [envs.step(np.full(3, 6 + step))[0] for step in range(9)]
    for step, observation in enumerate(kept):
        expected = twin.step(np.full(3, 6 + step))[0]
        assert_same(observation, expected)
        expected["grid"][:] = expected["pov"][:] = expected["inventory"][:] = 5


def test_threads_change_nothing():
    runs = []
    for threads in (1, 3):
        envs = gymnasium.make_vec(
            ID, 3100, tasks=builder.generate_tasks(9), num_threads=threads, render_size=(8, 8)
        )
        envs.reset(seed=0)
        envs.action_space.seed(0)
        runs.append([envs.step(envs.action_space.sample()) for _ in range(20)][-1])
        envs.close()
    assert_same(*runs)


def test_gymnasium_vector_wrappers_work():
    envs = gymnasium.make_vec(ID, 3, max_steps=4, reward_function=1, render_mode="rgb_array")
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(9):
        info = envs.step(np.zeros(3, int))[-1]
    assert info["episode"]["r"].tolist() == [4, 4, 4]
    assert [picture.shape for picture in envs.render()] == [(256, 256, 3)] * 3


def test_the_batch_checks_its_input():
    tasks = builder.generate_tasks(2)
    envs = builder.BuilderVectorEnv(2, tasks, max_steps=1, autoreset_mode="Disabled")
    with pytest.raises(ResetNeededError):
        envs.step([0, 0])
    assert envs.reset(options={"task": [1, 0]})[1]["task"].tolist() == [tasks[1].id, tasks[0].id]
    with pytest.raises(ActionError, match=r"actions\[1\] is 18"):
        envs.step([0, 18])
    for wrong in (-1, 18):
        with pytest.raises(ActionError, match=rf"actions\[0\] is {wrong}"):
            envs.step(np.array([wrong, 0]))
    envs.step([0, 0])
    with pytest.raises(ResetNeededError, match=r"environments \[0, 1\] have ended"):
        envs.step([0, 0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make", [builder.BuilderEnv, lambda **kw: builder.BuilderVectorEnv(2, **kw)]
)
def test_a_copy_goes_on_by_itself(make, duplicate):
    env = make(reward_function=rewards.Distance().diff().cumsum(), max_steps=15, **EVERYTHING)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(15)]
    for action in actions[:5]:
        env.step(action)
    twin = duplicate(env)
    assert_same(*([each.step(action) for action in actions[5:]] for each in (env, twin)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_dialogs_cross_the_shared_memory_of_an_async_batch():
    tasks = [
        builder.Task(dialog=text, target=np.ones((9, 11, 11))) for text in ("赤い塔", "", "abc")
    ]
    envs = gymnasium.make_vec(ID, 2, "async", tasks=tasks, render=False)
    seen = [envs.reset(options={"task": index})[0]["dialog"] for index in range(3)]
    envs.close()
    assert seen == [(task.dialog,) * 2 for task in tasks]


def test_the_numeric_forms_of_text():
    task = builder.Task(
        dialog="Blue. " * 200 + "red", instruction="RED, red", target=np.ones((9, 11, 11))
    )
    tokens = builder.BuilderEnv(task, text_form="tokens").reset()[0]
    red, blue = tokens["instruction"][0], tokens["dialog"][0]
    assert tokens["instruction"].tolist() == [red, red] + [0] * 126
    assert tokens["dialog"].tolist() == [blue] * 127 + [red]
    counts = builder.BuilderEnv(task, text_form="counts").reset()[0]
    assert sorted(counts["dialog"][counts["dialog"] > 0]) == [1, 4]
