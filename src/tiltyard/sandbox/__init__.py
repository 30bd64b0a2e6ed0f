"""Starts a confined process. Knows nothing of reinforcement learning."""

from tiltyard.sandbox.interpreter import describe_python
from tiltyard.sandbox.process import ConfinedProcess
from tiltyard.sandbox.selection import choose_sandbox, missing_program, self_test
from tiltyard.sandbox.settings import BACKENDS, Budget, Confinement, Grants, Mount, Sandbox

__all__ = [
    "BACKENDS",
    "Budget",
    "ConfinedProcess",
    "Confinement",
    "Grants",
    "Mount",
    "Sandbox",
    "choose_sandbox",
    "describe_python",
    "missing_program",
    "self_test",
]
