"""How a submission's process can fail, in words."""

from typing import Literal

from tiltyard.core.track import Limits
from tiltyard.sandbox import ConfinedProcess

FailureStatus = Literal[
    "crashed",
    "invalid_action",
    "invalid_log",
    "invalid_message",
    "log_too_large",
    "out_of_memory",
    "out_of_space",
    "timeout",
    "too_many_processes",
]


class PolicyError(Exception):
    """The policy has failed, through its own fault."""

    def __init__(self, status: FailureStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def overspent(process: ConfinedProcess, limits: Limits) -> PolicyError | None:
    """Return the failure of a process that was killed for any limit but time."""
    match process.exceeded:
        case "memory":
            return PolicyError("out_of_memory", f"used more than memory_mb = {limits.memory_mb}")
        case "processes":
            return PolicyError(
                "too_many_processes",
                f"ran more than processes = {limits.processes}, or thousands of threads",
            )
        case "scratch":
            return PolicyError("out_of_space", f"wrote more than scratch_mb = {limits.scratch_mb}")
        case "mount":
            return PolicyError("log_too_large", f"wrote more than log_mb = {limits.log_mb}")
    return None
