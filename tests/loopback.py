"""Runs what starts Ray. Where the tool is at hand, it gets no network but loopback."""

import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).parents[2] / "shared/tools/loopback"


def run_on_loopback(*command, status=0):
    wrapper = [sys.executable, TOOL] if TOOL.exists() else []
    done = subprocess.run([*wrapper, *command], capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr[-5000:]
    return done
