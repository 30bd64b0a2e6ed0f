"""The generators' structure, seeding and limits. `test_reference.py` has their statistics."""

import copy
import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiltyard import InputError
from tiltyard.worlds.milp import RandomGenerator
from tiltyard.worlds.milp.instance import (
    CapacitatedFacilityLocationGenerator,
    CombinatorialAuctionGenerator,
    FileGenerator,
    IndependentSetGenerator,
    SetCoverGenerator,
)
from tiltyard.worlds.milp.observation import MilpBipartite
from tiltyard.worlds.milp.scip import Model

SMALL = {
    "SetCover-40-30": (SetCoverGenerator, 40, 30, 0.2),
    "CombinatorialAuction-20-30": (CombinatorialAuctionGenerator, 20, 30),
    "CapacitatedFacilityLocation-5-5": (CapacitatedFacilityLocationGenerator, 5, 5),
    "IndependentSet-30": (IndependentSetGenerator, 30),
}


def arrays(model):
    """Return the objective to minimise, and A and b of `A x <= b`."""
    graph = MilpBipartite().extract(model, False)
    matrix = np.zeros(graph.edge_features.shape)
    np.add.at(matrix, tuple(graph.edge_features.indices), graph.edge_features.values)
    return graph.variable_features[:, 0], matrix, graph.constraint_features[:, 0]


def content(model):
    return [each.tolist() for each in arrays(model)]


@pytest.mark.parametrize("name", SMALL)
def test_seeds_copies_and_pickles_give_the_same_instances(name):
    family, *sizes = SMALL[name]
    rng = RandomGenerator(5)
    generator = family(*sizes, rng=rng)
    first = next(generator)
    twins = copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))
    second = content(next(generator))
    assert (first.name, rng) == (name, RandomGenerator(5))
    assert [content(next(twin)) for twin in twins] == [second] * 2
    generator.seed(5)
    assert content(next(generator)) == content(first) != second
    made = [content(family.generate_instance(*sizes, rng=rng)) for _ in range(2)]
    assert made == [content(first), second]
    first.solve()
    assert first.as_pyscipopt().getStatus() == "optimal"


def test_parameters_are_read_only():
    generator = SetCoverGenerator(n_rows=60)
    with pytest.raises(dataclasses.FrozenInstanceError):
        generator.n_rows = 1
    assert (generator.n_rows, generator.density) == (60, 0.05)


@settings(max_examples=25)
@given(st.integers(8, 40), st.integers(4, 40), st.floats(0.3, 1), st.integers(0, 99))
def test_set_cover_has_its_exact_density(rows, columns, density, seed):
    costs, matrix, sides = arrays(
        next(SetCoverGenerator(rows, columns, density, 7, RandomGenerator(seed)))
    )
    assert set(matrix.flat) <= {0, -1}
    assert -matrix.sum() == int(rows * columns * density)
    assert matrix.sum(axis=0).max() <= -2
    assert sides.tolist() == [-1] * rows
    assert set(costs) <= set(range(1, 8))


@settings(max_examples=25)
@given(st.integers(1, 20), st.integers(1, 40), st.floats(0, 1), st.integers(0, 99))
def test_an_auction_has_its_exact_number_of_bids(items, bids, chance, seed):
    model = CombinatorialAuctionGenerator.generate_instance(
        items, bids, add_item_prob=chance, integers=True, rng=RandomGenerator(seed)
    )
    prices, matrix, sides = arrays(model)
    assert len(prices) == bids
    assert np.all((prices <= 0) & (prices % 1 == 0))
    assert matrix.any(axis=0).all()
    assert set(matrix.flat) | set(sides) <= {0, 1}


def test_the_rows_of_an_independent_set_hold_each_edge_once():
    _, matrix, _ = arrays(next(IndependentSetGenerator(40, affinity=3, rng=RandomGenerator())))
    together = np.triu(matrix.T @ matrix, 1)
    assert together.max() == 1
    assert together.sum() == 3 + 3 * 36
    complete = IndependentSetGenerator(6, "Erdos_Renyi", edge_probability=1)
    assert arrays(next(complete))[1].tolist() == [[1] * 6]


def test_facility_location_with_its_defaults_and_with_whole_assignments():
    names = next(CapacitatedFacilityLocationGenerator()).variable_names
    assert (len(names), names[99], names[-1]) == (10_100, "f_99", "s_99_99")
    solver = next(CapacitatedFacilityLocationGenerator(3, 2, False)).as_pyscipopt()
    assert (solver.getNBinVars(), solver.getNConss()) == (2 + 6, 3 + 2 + 1 + 6)


@pytest.mark.parametrize(
    ("family", "arguments", "message"),
    [
        (SetCoverGenerator, {"density": 0.001}, "Raise the density"),
        (SetCoverGenerator, {"n_rows": 2.5}, "n_rows is 2.5"),
        (SetCoverGenerator, {"n_rows": 30_000, "n_cols": 30_000, "density": 1}, "over the limit"),
        (CombinatorialAuctionGenerator, {"max_value": 0}, "max_value is 0"),
        (CapacitatedFacilityLocationGenerator, {"demand_interval": (5, 5)}, r"interval\[1\]"),
        (IndependentSetGenerator, {"affinity": 500}, "from 1 to 499"),
        (IndependentSetGenerator, {"graph_type": "erdos"}, "erdos_renyi"),
        (IndependentSetGenerator, {"rng": 3}, "RandomGenerator"),
        (FileGenerator, {"directory": "no/such"}, "no such folder"),
    ],
)
def test_wrong_parameters_are_refused_at_once(family, arguments, message):
    with pytest.raises(InputError, match=message):
        family(**arguments)


@pytest.fixture
def folder(knapsack, tmp_path):
    (tmp_path / "deep").mkdir()
    for name in ("a.LP", "deep/b.lp.gz"):
        Model.from_file(knapsack).write_problem(tmp_path / name)
    (tmp_path / "README.txt").write_text("Three problems")
    return tmp_path


def names(generator, count):
    return [model.name for model in itertools.islice(generator, count)]


def test_files_are_drawn_in_each_mode(folder):
    everything = ["a.LP", "b.lp.gz", "knapsack.lp"]
    once = FileGenerator(folder, sampling_mode="remove", rng=RandomGenerator(1))
    drawn = names(once, 9)
    assert sorted(drawn) == everything
    once.seed(1)
    assert names(once, 9) == drawn
    rounds = names(FileGenerator(str(folder)), 6)
    assert sorted(rounds[:3]) == sorted(rounds[3:]) == everything
    replaced = names(FileGenerator(folder, False, "replace", RandomGenerator(1)), 9)
    assert set(replaced) == {"a.LP", "knapsack.lp"}
    assert any(replaced[i] == replaced[i + 1] for i in range(0, 8, 2))
