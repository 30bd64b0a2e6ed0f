"""Observations and generators against what Ecole gave, and against corrected values."""

import gzip
import json

import numpy as np
import pytest

from milp_problems import bare
from tiltyard.worlds import milp
from tiltyard.worlds.milp import observation

SOLVED_AT_ROOT = [
    *(f"setcover_{name}.gz" for name in ("232.lp", "234.lp", "1077.mps", "1091.mps")),
    *(f"cauction_{seed}.lp.gz" for seed in (2006, 2011)),
    *(f"mixed_{name}.mps.gz" for name in ("min_3000", "min_3002", "max_4000", "max_4001")),
]
DEGENERATE = ["facility_5000.mps.gz", "indset_6000.lp.gz"]
LP_SLACKS = [18, 19, 20]


@pytest.fixture(scope="module")
def recorded(reference):
    return json.loads(gzip.decompress((reference / "observations.json.gz").read_bytes()))


@pytest.fixture(scope="module")
def corrected(reference):
    return json.loads(gzip.decompress((reference / "corrected.json.gz").read_bytes()))


def assert_close(actual, expected, skipping=()):
    actual, expected = (
        np.delete(np.array(each, float), skipping, -1) for each in (actual, expected)
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-8)


def dense(values, indices, shape):
    matrix = np.zeros(shape)
    np.add.at(matrix, tuple(np.array(indices, int)), values)
    return matrix


def assert_same_graph(actual, expected):
    for name, value in expected.items():
        if name == "edge_features":
            assert_close(dense(**vars(actual.edge_features)), dense(**value))
        else:
            assert_close(getattr(actual, name), value)


def test_every_recorded_instance_is_listed(recorded):
    has_root = {name: "root" in each for name, each in recorded["instances"].items()}
    assert has_root == dict.fromkeys(SOLVED_AT_ROOT, True) | dict.fromkeys(DEGENERATE, False)


@pytest.mark.parametrize("name", SOLVED_AT_ROOT + DEGENERATE)
def test_before_solving(name, reference, recorded, corrected):
    expected = recorded["instances"][name]
    model = milp.scip.Model.from_file(reference / "instances" / name)
    for key, normalize in (("milp_bipartite", False), ("milp_bipartite_normalized", True)):
        graph = observation.MilpBipartite(normalize).extract(model, False)
        assert list(graph.variable_names) == expected["variables"]
        assert_same_graph(graph, expected[key])
    features = observation.Hutter2011().extract(model, False).features
    assert_close(features, expected["hutter2011"], recorded["defective_columns"]["hutter2011"])
    assert_close(features, corrected[name]["hutter2011"], LP_SLACKS if name in DEGENERATE else [])


class UnshuffledBranching(milp.environment.Branching):
    class __Dynamics__(milp.dynamics.BranchingDynamics):
        def set_dynamics_random_state(self, model, rng):
            bare(model)


@pytest.mark.parametrize("name", SOLVED_AT_ROOT)
def test_at_the_root(name, reference, recorded, corrected):
    expected = recorded["instances"][name]["root"]
    functions = {
        "node_bipartite": observation.NodeBipartite(),
        "cached": observation.NodeBipartite(cache=True),
        "khalil2016": observation.Khalil2016(),
        "pseudocosts": observation.Pseudocosts(),
        "strong_branching_scores": observation.StrongBranchingScores(),
        "strong_branching_scores_pseudo": observation.StrongBranchingScores(True),
    }
    env = UnshuffledBranching(functions, scip_params=recorded["root_params"])
    seen, action_set, *_ = env.reset(reference / "instances" / name)
    assert sorted(action_set) == expected["action_set"]
    for graph in seen["node_bipartite"], seen["cached"]:
        assert list(graph.variable_names) == expected["variables"]
        assert_same_graph(graph, expected["node_bipartite"])
    for key in ("pseudocosts", "strong_branching_scores", "strong_branching_scores_pseudo"):
        assert_close(seen[key], expected[key])
    khalil = dict(zip(seen["khalil2016"].variable_names, seen["khalil2016"].features, strict=True))
    described = {variable for variable, row in khalil.items() if not np.isnan(row).all()}
    assert described == expected["khalil2016"].keys()
    for variable in described:
        defective = recorded["defective_columns"]["khalil2016"]
        assert_close(khalil[variable], expected["khalil2016"][variable], defective)
        assert_close(khalil[variable], corrected[name]["khalil2016"][variable])


def statistics_of(model):
    graph = observation.MilpBipartite().extract(model, False)
    solver, edges = model.as_pyscipopt(), graph.edge_features
    objective = np.array([variable.getObj() for variable in solver.getVars()])
    rows, columns = map(np.bincount, edges.indices.astype(int))
    statistics = {
        "n_vars": len(objective),
        "n_binary": graph.variable_features[:, 1].sum(),
        "n_rows": edges.shape[0],
        "nnz": edges.nnz,
        "obj_mean": objective.mean(),
        "obj_std": objective.std(),
        "row_deg_std": rows.std(),
        "row_deg_max": rows.max(),
        "col_deg_std": columns.std(),
        "col_deg_min": columns.min(),
        "col_deg_max": columns.max(),
        "abs_coef_mean": np.abs(edges.values).mean(),
    }
    solver.relax()
    model.disable_presolve()
    model.solve()
    return statistics | {"lp_value": model.primal_bound}


@pytest.mark.parametrize("case", range(8))
def test_generator_statistics(case, reference):
    cases = json.loads((reference / "generator_stats.json").read_text())
    assert len(cases) == 8
    expected = cases[case]
    generator = getattr(milp.instance, expected["generator"])(**expected["kwargs"])
    generator.seed(0)
    assert next(generator).name == expected["model_name"]
    samples = [statistics_of(next(generator)) for _ in range(20)]
    for name, theirs in expected["samples"].items():
        ours = [sample[name] for sample in samples]
        standard_error = np.sqrt((np.var(ours, ddof=1) + np.var(theirs, ddof=1)) / 20)
        # There are 104 comparisons, so one in 30 runs of a right generator would exceed 4.
        assert abs(np.mean(ours) - np.mean(theirs)) <= 4 * standard_error + 1e-6, name
