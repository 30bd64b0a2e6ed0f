"""Starts a confined process. Knows nothing of reinforcement learning."""

from tiltyard.sandbox.interpreter import describe_python
from tiltyard.sandbox.output import OutputReader
from tiltyard.sandbox.process import ConfinedProcess, exit_text
from tiltyard.sandbox.selection import choose_sandbox, missing_program, self_test
from tiltyard.sandbox.settings import BACKENDS, Budget, Confinement, Grants, Mount, Sandbox

__all__ = [
    "BACKENDS",
    "Budget",
    "ConfinedProcess",
    "Confinement",
    "Grants",
    "Mount",
    "OutputReader",
    "Sandbox",
    "choose_sandbox",
    "describe_python",
    "exit_text",
    "missing_program",
    "self_test",
]
