"""Skips the examples of a world's page if its extra is not installed."""

import pytest

from extras import require


@pytest.fixture(autouse=True)
def _needs_its_extra(request: pytest.FixtureRequest) -> None:
    require(request.path.stem)
