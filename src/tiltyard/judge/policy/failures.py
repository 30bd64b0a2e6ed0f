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
    "resigned",
    "timeout",
    "too_many_processes",
]


class PolicyError(Exception):
    """The policy has failed, through its own fault."""

    def __init__(self, status: FailureStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def limit_error(process: ConfinedProcess, limits: Limits) -> PolicyError | None:
    """Return the failure of a process that was killed for any limit but time."""
    match process.exceeded:
        case "memory":
            cause = f"used more than memory_mb = {limits.memory_mb}. Load less, or smaller weights"
            return PolicyError("out_of_memory", cause)
        case "processes":
            cause = f"ran more than processes = {limits.processes}, or thousands of threads"
            return PolicyError("too_many_processes", f"{cause}. Start fewer, or reuse a pool")
        case "scratch":
            cause = f"wrote more than scratch_mb = {limits.scratch_mb}. Delete old temporary files"
            return PolicyError("out_of_space", cause)
        case "mount":
            return PolicyError("log_too_large", f"wrote more than log_mb = {limits.log_mb}")
    return None
