"""A script that runs inside a sandbox, and keeps a command to some cores and one process group.

    python -c SOURCE CORES COMMAND...

One signal to that group then pauses all that the command has started. A seccomp filter makes the
calls that would leave the group or the cores succeed without effect, so that ordinary code goes on.
"""

import contextlib
import os
import struct
import sys

# Each machine's audit number; then its setpgid, setsid and sched_setaffinity; then timer_create,
# which could wake a paused process, and io_uring_setup, whose threads the kernel places.
_MACHINES = {
    "x86_64": (0xC000003E, (109, 112, 203), (222, 425)),
    "aarch64": (0xC00000B7, (154, 157, 122), (107, 425)),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _SUCCEED, _NOT_IMPLEMENTED = 0x7FFF0000, 0x50000, 0x50000 | 38
_X32_CALLS = 0x40000000
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _FILTER_MODE, _SIGKILL = 1, 22, 38, 2, 9


def _install_filter() -> None:
    import ctypes

    machine, ignored, refused = _MACHINES[os.uname().machine]
    refuse = (_RETURN, 0, 0, _NOT_IMPLEMENTED)
    code = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, machine), refuse]
    code += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for call in (*ignored, *refused):
        code += [(_IF_EQUAL, 0, 1, call), (_RETURN, 0, 0, _SUCCEED) if call in ignored else refuse]
    code.append((_RETURN, 0, 0, _ALLOW))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in code))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    prctl(_PR_SET_PDEATHSIG, word(_SIGKILL))  # While paused, it would not see its pipes close.
    prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0))
    description = struct.pack("HP", len(code), ctypes.addressof(program))
    prctl(_PR_SET_SECCOMP, word(_FILTER_MODE), description, word(0), word(0))


def main(cores: str, *command: str) -> None:
    """Become the command."""
    with contextlib.suppress(PermissionError):  # It leads a session, and so a group, already.
        os.setpgid(0, 0)
    os.sched_setaffinity(0, map(int, cores.split(",")))
    with contextlib.suppress(ImportError, KeyError):  # An image without ctypes, or a rare machine.
        _install_filter()
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
