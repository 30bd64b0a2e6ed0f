"""Skips the examples of a page whose extra is not installed."""

import pytest


@pytest.fixture(autouse=True)
def _needs_its_extra(request: pytest.FixtureRequest) -> None:
    if request.path.name == "atari.md":
        pytest.importorskip("multi_agent_ale_py")
    if request.path.name == "milp.md":
        pytest.importorskip("pyscipopt")
    if request.path.name == "trifinger.md":
        pytest.importorskip("mujoco")
