"""Starts a confined process. Knows nothing of reinforcement learning."""

from tiltyard.sandbox.cores import THREAD_VARIABLES, core_count, crowding, leased_cores
from tiltyard.sandbox.interpreter import describe_python, python_program
from tiltyard.sandbox.output import OutputReader
from tiltyard.sandbox.process import ConfinedProcess, exit_text
from tiltyard.sandbox.selection import choose_sandbox, missing_program, self_test
from tiltyard.sandbox.settings import BACKENDS, Budget, Confinement, Grants, Mount, Sandbox

__all__ = [
    "BACKENDS",
    "THREAD_VARIABLES",
    "Budget",
    "ConfinedProcess",
    "Confinement",
    "Grants",
    "Mount",
    "OutputReader",
    "Sandbox",
    "choose_sandbox",
    "core_count",
    "crowding",
    "describe_python",
    "exit_text",
    "leased_cores",
    "missing_program",
    "python_program",
    "self_test",
]
