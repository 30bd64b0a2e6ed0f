"""Starts a confined process. Knows nothing of reinforcement learning."""

from tiltyard.sandbox.backends import Backend, Confinement, checked_sandbox_name, choose_backend
from tiltyard.sandbox.paths import runtime_paths
from tiltyard.sandbox.process import ConfinedProcess

__all__ = [
    "Backend",
    "ConfinedProcess",
    "Confinement",
    "checked_sandbox_name",
    "choose_backend",
    "runtime_paths",
]
