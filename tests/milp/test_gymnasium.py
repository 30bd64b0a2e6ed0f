"""`tiltyard/Milp-v0`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tiltyard import ActionError, InputError, ResetNeededError
from tiltyard.worlds import milp

SMALL = {
    "family": "set_cover",
    "generator": {"n_rows": 150, "n_cols": 60, "density": 0.12, "max_coef": 3},
    "parameters": {"separating/maxroundsroot": 0},
    "heuristics": False,
    "max_variables": 60,
}
LEAVE_TO_SCIP, STRONG_BRANCH = 60, 61


def make(instances=None, **options):
    return gymnasium.make("tiltyard/Milp-v0", instances=instances, **SMALL | options)


@pytest.mark.filterwarnings("ignore:.*infinity", "ignore:.*symmetric and normalized")
def test_gymnasiums_checker():
    check_env(make(track="milp-config").unwrapped)


@pytest.mark.parametrize("observation", ["graph", "features", "none"])
@pytest.mark.parametrize("track", ["milp-branching", "milp-primal", "milp-config"])
def test_observations_are_finite_and_in_their_space(track, observation):
    env = make(track=track, observation=observation, max_trials=2)
    idle = {"milp-branching": LEAVE_TO_SCIP, "milp-primal": ([], []), "milp-config": {}}[track]
    seen, info = env.reset(seed=0)
    observations = [seen]
    while "score" not in info:
        seen, *_, info = env.step(idle)
        observations.append(seen)
    assert all(each in env.observation_space for each in observations)
    assert all(np.isfinite(part).all() for each in observations for part in each.values())
    assert seen | {"progress": np.zeros(4)} not in env.observation_space
    with pytest.raises(ResetNeededError):
        env.step(idle)


def test_masked_sampling_solves_the_instance_and_pays_its_work(cover):
    env = make(cover, render_mode="rgb_array")
    env.action_space.seed(0)
    seen, info = env.reset(seed=0)
    total = -env.unwrapped.model.progress.counts().work
    while "score" not in info:
        assert np.flatnonzero(seen["action_mask"][:60]).tolist() == sorted(seen["action_set"])
        assert env.unwrapped.action_masks().tolist() == (seen["action_mask"] == 1).tolist()
        seen, paid, terminated, truncated, info = env.step(
            env.action_space.sample(seen["action_mask"])
        )
        total += paid
    assert (terminated, truncated) == (True, False)
    assert total == info["score"] == -info["metrics"]["work"]
    assert info["metrics"]["objective"] == pytest.approx(17)
    assert env.render().shape[2] == 3


def test_the_graph_is_ecoles_observation(cover):
    env = make(cover)
    seen, info = env.reset(seed=0)
    graph = milp.observation.NodeBipartite().extract(env.unwrapped.model, False)
    assert info["variable_names"] == graph.variable_names
    assert seen["edge_indices"].T.tolist() == graph.edge_features.indices.tolist()
    np.testing.assert_allclose(seen["variable_features"], np.nan_to_num(graph.variable_features))


def test_strong_branching_is_an_action_that_stays_at_the_node(cover):
    env = make(cover, reward_function="StrongBranchingIterations() + 1e6 * NNodes()")
    before, _ = env.reset(seed=0)
    after, paid, *_ = env.step(STRONG_BRANCH)
    assert 0 < paid < 1e6
    assert (len(before["strong_scores"]), after["action_mask"][STRONG_BRANCH]) == (0, 0)
    assert after["action_set"].tolist() == before["action_set"].tolist()
    assert after["strong_scores"].shape == after["action_set"].shape
    outside = int(np.argmin(after["action_mask"]))
    for action, message in ((STRONG_BRANCH, "already"), (outside, "action_set"), (62, "0 to 61")):
        with pytest.raises(ActionError, match=message):
            env.step(action)
    assert not len(env.step(after["action_set"][0])[0]["strong_scores"])


def test_the_limit_of_work_truncates(cover):
    env = make(cover, max_work=150)
    env.reset(seed=0)
    assert env.step(STRONG_BRANCH)[2:4] == (False, True)


def test_a_seed_picks_the_instance_and_its_shuffling():
    env = make()
    first, again, other = (env.reset(seed=seed)[0]["edge_indices"].tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_gymnasium_batches_it():
    envs = gymnasium.make_vec("tiltyard/Milp-v0", 2, **SMALL)
    seen, _ = envs.reset(seed=1)
    assert seen["edge_indices"][1].tolist() == make().reset(seed=2)[0]["edge_indices"].tolist()
    assert envs.step([each[0] for each in seen["action_set"]])[1].max() < 0
    envs.close()


def test_sources_of_instances(cover, tmp_path):
    cover.write_problem(path := tmp_path / "cover.lp")
    for source in (path, str(tmp_path), [path, cover], iter([cover])):
        env = make(source)
        assert len(env.reset(seed=0)[1]["variable_names"]) > 50
    with pytest.raises(InputError, match="run out"):
        env.reset()
    assert env.reset(options={"instance": path})[0]["action_set"].size
    with pytest.raises(InputError, match="max_variables is 59"):
        make(cover, max_variables=59).reset()
    with pytest.raises(InputError, match="before the first decision"):
        make(max_work=1).reset(options={"instance": cover})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": "branching"}, "Did you mean 'milp-branching'"),
        ({"max_wrok": 1}, "Did you mean 'max_work'"),
        ({"generator": {"rows": 1}}, "Did you mean 'n_rows'"),
        ({"parameters": {"limits/gap": 1}}, "limits/gap"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)
