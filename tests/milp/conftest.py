import pytest

from milp_problems import KNAPSACK, bare, small_cover


@pytest.fixture(autouse=True, scope="session")
def _needs_the_solver():
    pytest.importorskip("pyscipopt", reason="needs the extra milp")


@pytest.fixture(scope="session")
def reference(shared):
    return shared / "reference/milp"


@pytest.fixture
def cover():
    """A problem with the optimum 17, which takes some twenty branchings."""
    return bare(small_cover())


@pytest.fixture
def knapsack(tmp_path):
    path = tmp_path / "knapsack.lp"
    path.write_text(KNAPSACK)
    return path
