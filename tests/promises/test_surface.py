import subprocess
import sys
from pathlib import Path

import pytest

from extras import require

HERE = Path(__file__).parent


def test_the_public_surface_is_the_promised_one():
    require("atari", "milp", "rllib", "sb3", "trifinger")
    listed = subprocess.check_output([sys.executable, HERE / "surface.py"], text=True).splitlines()
    promised = (HERE / "surface.txt").read_text().splitlines()
    if lost := [line for line in promised if line not in listed]:
        pytest.fail("\n".join(["Programs rely on these, which have changed or gone:", *lost]))
    assert listed == promised, "make what is new private, or promise it in surface.txt"
