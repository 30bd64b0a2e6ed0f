import subprocess
import sys


def test_importing_tiltyard_loads_no_engine_and_registers_the_ids():
    program = """
import sys, gymnasium, tiltyard, tiltyard.reward
assert "tiltyard/Builder-v0" in gymnasium.registry
print(sorted({"numba", "llvmlite", "tiltyard.worlds", "tiltyard.judge"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
