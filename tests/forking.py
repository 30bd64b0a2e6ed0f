"""Starts the `tiltyard` command by forking a process that has already imported its modules.

Imports take most of a contest command's time, and the server's tests run hundreds of commands.
Each fork is still a process of its own, with its own arguments, variables, output and exit status.
"""

import atexit
import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

PRELOADED = """
tiltyard.cli tiltyard.server.commands cheroot.wsgi django.core.handlers.wsgi markdown_it
django.core.management.commands.migrate django.db.backends.postgresql.base
django.db.backends.sqlite3.base django.contrib.admin.utils django.views.generic pydantic.main
"""


class Fork:
    """The command in a session of its own, with the methods of `Popen` that the tests use."""

    def __init__(self, arguments, environment, stdout, stderr):
        self._reports, writing = os.pipe()
        request = json.dumps([list(map(str, arguments)), environment, str(Path.cwd())]).encode()
        socket.send_fds(_parent(), [request], [stdout.fileno(), stderr.fileno(), writing])
        os.close(writing)
        self.pid, self.returncode = self._read(), None

    def poll(self, seconds=0):
        if self.returncode is None and select.select([self._reports], [], [], seconds)[0]:
            self.returncode = self._read()
            os.close(self._reports)
        return self.returncode

    def wait(self, seconds=60):
        if self.poll(seconds) is None:
            self.kill()
            raise TimeoutError(f"the command has not ended within {seconds} seconds")
        return self.returncode

    def kill(self):
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)

    def _read(self):
        return int(os.read(self._reports, 12))


@cache
def _parent():
    """Return the socket of the process that forks. It ends when this socket closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _fork_on_request():
    """Return only in a fork that is ready to run a command."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=0) as requests:
        while True:
            request, descriptors, *_ = socket.recv_fds(requests, 2**20, 3)
            if not request:
                sys.exit()
            if not os.fork():
                break
            for descriptor in descriptors:
                os.close(descriptor)
    os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)  # It becomes standard input.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    stdout, stderr, reports = descriptors
    if command := os.fork():  # The test is not the command's parent, so this one waits for it.
        os.write(reports, b"%12d" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
        os._exit(0)
    os.setsid()
    os.write(reports, b"%12d" % os.getpid())
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    for descriptor in descriptors:
        os.close(descriptor)
    sys.argv[1:], environment, folder = json.loads(request)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)


if __name__ == "__main__":
    for name in PRELOADED.split():
        import_module(name)
    # A new password would otherwise take 0.3 s to hash. A stored one keeps its own count.
    import_module("django.contrib.auth.hashers").PBKDF2PasswordHasher.iterations = 1000
    gc.freeze()
    _fork_on_request()
    import_module("tiltyard.cli").main()
