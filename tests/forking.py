"""Starts commands and workers by forking a process that has already imported their modules.

Imports take most of such a process's time, and the tests start more than a thousand. Each fork is
still a process of its own, with its own arguments, variables, hash seed, output and exit status.
"""

import atexit
import gc
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

COMMAND_SETUP = """
import tiltyard.cli, tiltyard.server.commands, cheroot.wsgi, markdown_it, pydantic.main
import django.core.handlers.wsgi, django.core.management.commands.migrate, django.views.generic
import django.db.backends.postgresql.base, django.db.backends.sqlite3.base
from django.contrib.auth.hashers import PBKDF2PasswordHasher
# A new password would otherwise take 0.3 s to hash. A stored one keeps its own count.
PBKDF2PasswordHasher.iterations = 1000
"""
WORKER_SETUP = """
import tiltyard.judge.workers.process, tiltyard.worlds.foreign.world, unittest.mock
from numba.core.registry import cpu_target
cpu_target.target_context.refresh()  # Numba does this before it loads its first kernel.
"""


class Fork:
    """A Python program in a session of its own, with the methods of `Popen` that are needed.

    `setup` runs once, in the parent of all forks that have the same setup and PYTHON variables.
    """

    def __init__(self, setup, program, arguments, environment, streams):
        fixed = sorted(item for item in environment.items() if item[0].startswith("PYTHON"))
        request = json.dumps([program, list(map(str, arguments)), environment, str(Path.cwd())])
        reading, writing = os.pipe()
        socket.send_fds(_parent(setup, *fixed), [request.encode()], [*streams, writing])
        os.close(writing)
        reports = os.fdopen(reading)
        self.pid, self.returncode = int(reports.readline()), None
        self._waiter = threading.Thread(target=self._read_status, args=(reports,), daemon=True)
        self._waiter.start()

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._waiter.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
        return self.returncode

    def terminate(self):
        self._signal(signal.SIGTERM)

    def kill(self):
        self._signal(signal.SIGKILL)

    def _signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _read_status(self, reports):
        with reports:
            self.returncode = int(reports.readline())


def fork_command(arguments, environment, stdout, stderr):
    """Start the `tiltyard` command."""
    with Path(os.devnull).open() as stdin:
        streams = [each.fileno() for each in (stdin, stdout, stderr)]
        return Fork(COMMAND_SETUP, "tiltyard.cli.main()", arguments, environment, streams)


class ForkedWorker(Fork):
    """Takes the place of the `Popen` with which the judge starts a worker."""

    def __init__(self, command, env, **_):
        program, *arguments = command[command.index("-c") + 1 :]
        # A worker ends when it loses its parent, which here is not the judge.
        program = f"import os, sys; sys.argv[2] = str(os.getppid()); {program}"
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        super().__init__(WORKER_SETUP, program, arguments, env, [its_input, its_output, 2])
        os.close(its_input)
        os.close(its_output)
        self.stdin, self.stdout = os.fdopen(our_output, "wb"), os.fdopen(our_input, "rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.stdin.close()
        self.wait()


@cache
def _parent(setup, *python_variables):
    """Return the socket of a process that forks. That process ends when the socket closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", __file__, setup]
        process = subprocess.Popen(command, stdin=theirs, env=os.environ | dict(python_variables))
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _fork_on_request():
    """Return only in a fork, with the program that it is to run."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=0)
    while True:
        request, descriptors, *_ = socket.recv_fds(requests, 2**20, 4)
        if not request:
            os._exit(0)
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)
    requests.detach()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    *streams, reports = descriptors
    if child := os.fork():  # The test is not its parent, so this process waits for it.
        os.write(reports, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    os.setsid()
    os.write(reports, b"%d\n" % os.getpid())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in descriptors:
        os.close(descriptor)
    program, sys.argv[1:], environment, folder = json.loads(request)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    tempfile.tempdir = None
    np.random.seed()  # noqa: NPY002 (in a new process, the global generator differs each time)
    return program


if __name__ == "__main__":
    exec(sys.argv[1], names := {})
    gc.freeze()
    exec(_fork_on_request(), names)
