"""Answers the judge's requests by calling the policy."""

import contextlib
import errno
import os
import sys
from pathlib import Path
from typing import Any

from . import protocol
from .advice import advice
from .driver import Driver, describe_exception
from .seeding import seed_globals
from .spaces import has_tuples, rebuild, with_tuples
from .wire import Channel


class _Server:
    def __init__(self) -> None:
        self._channel = Channel.from_standard_streams(protocol.Request)
        self._output = os.dup(2)
        self._folder = str(Path.cwd())
        self._driver: Any = None
        self._space: Any = None
        self._has_tuples = self._is_confined = False

    def run(self) -> None:
        receive, send = self._channel.receive, self._channel.send
        send(protocol.Done())
        while True:
            request = receive()
            reply: protocol.Reply
            try:
                if type(request) is protocol.Act:
                    seen = request.observation
                    seen = with_tuples(seen, self._space) if self._has_tuples else seen
                    reply = protocol.Done(self._driver.act(seen, request.reward))
                else:
                    self._obey(request)
                    reply = protocol.Done()
            except BaseException as error:
                # The folder's name is random, and a result should not be.
                text = describe_exception(error).replace(self._folder + os.sep, "")
                if self._is_confined and (hint := advice(error, self._folder)):
                    text += f"\n{hint}"
                text = text.encode(errors="backslashreplace").decode()
                reply = protocol.Raised(text[-4000:], _status(error))
            try:
                send(reply)
            except EOFError:
                raise
            except Exception as error:
                send(protocol.Unsendable(ascii(str(error))[1:-1]))

    def _obey(self, request: protocol.Request) -> None:
        if isinstance(request, protocol.Begin):
            self._driver.begin(request.seed, request.seat)
        elif isinstance(request, protocol.Finish):
            self._driver.finish(request.reward)
        elif isinstance(request, protocol.Flush):
            os.write(self._output, protocol.END_OF_OUTPUT)
        elif isinstance(request, protocol.Construct):
            self._construct(request)

    def _construct(self, request: protocol.Construct) -> None:
        self._driver, self._is_confined = None, request.is_confined
        self._space = observation_space = rebuild(request.observation_space)
        self._has_tuples = has_tuples(observation_space)
        seed_globals(0)
        if sys.path[0] != self._folder:
            sys.path.insert(0, self._folder)
        module = __import__("policy")
        if not hasattr(module, "Policy"):
            raise AttributeError("policy.py must define a class named Policy")
        self._driver = Driver(module.Policy, observation_space, rebuild(request.action_space))


def _status(error: BaseException) -> Any:
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "out_of_space"
    return "out_of_memory" if isinstance(error, MemoryError) else "crashed"


def serve() -> None:
    """Serve until the judge goes."""
    # Python reads this by itself from 3.13 on. It decides the size of a default process pool.
    cpus = int(os.environ["PYTHON_CPU_COUNT"])
    os.cpu_count = lambda: cpus
    with contextlib.suppress(EOFError):
        _Server().run()
    os._exit(0)  # The policy's threads must not keep the process alive.
