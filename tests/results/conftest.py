from pathlib import Path

import pytest

AUCTION = Path(__file__).parents[1] / "plugin/auction.toml"


@pytest.fixture
def auction(tmp_path):
    (tmp_path / "auction.toml").write_text(AUCTION.read_text().replace("count = 3", "count = 12"))
    return tmp_path / "auction.toml"
