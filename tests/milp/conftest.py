import pytest


@pytest.fixture(autouse=True, scope="session")
def _needs_the_solver():
    pytest.importorskip("pyscipopt", reason="needs the extra milp")


@pytest.fixture(scope="session")
def reference(shared):
    return shared / "reference/milp"
