"""Players: the judge's interface to a policy, in its own process or in a sandbox."""

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any, Protocol

from tiltyard.core.errors import JudgeError
from tiltyard.core.world import Policy, Spaces
from tiltyard.judge.policy.connection import GuestProcess
from tiltyard.judge.policy.failures import PolicyError, limit_error
from tiltyard.judge.policy.guest import protocol
from tiltyard.judge.policy.guest.driver import Driver, describe_exception
from tiltyard.judge.policy.guest.spaces import describe
from tiltyard.judge.policy.guest.wire import WireError
from tiltyard.judge.policy.stage import Stage
from tiltyard.judge.policy.usage import Usage
from tiltyard.sandbox import Budget, exit_text


class Player(Protocol):
    """A policy as the judge drives it. The first four methods may raise `PolicyError`."""

    def prepare(self) -> None:
        """Construct the policy, unless a working one already exists."""

    def begin(self, seed: int, seat: str) -> None:
        """Start an episode."""

    def act(self, observation: Any, reward: float | None) -> Any:
        """Return an unchecked action. `reward` is that of the step before, if there was one."""

    def finish(self, reward: float) -> None:
        """Tell the policy that its episode is over."""

    def end(self) -> tuple[bytes, Usage]:
        """Close the episode, and return what the policy has printed and used in it."""

    def interrupt(self) -> None:
        """From another thread, make the policy fail as soon as it can."""

    def close(self) -> None:
        """Free what the policy holds."""


class TrustedPlayer:
    """A baseline, or a caller's own object. It runs in this process, without limits."""

    def __init__(
        self, make: Callable[[Any, Any], Policy], spaces: Spaces, *, uses_globals: bool
    ) -> None:
        self._make = partial(Driver, make, *spaces, uses_globals)
        self._is_interrupted = False
        self._driver: Any = None
        self.thinking_seconds = 0.0

    def prepare(self) -> None:
        self._driver = self._driver or self._call(self._make)

    def begin(self, seed: int, seat: str) -> None:
        self.prepare()
        self.thinking_seconds = 0.0
        self._call(self._driver.begin, seed, seat)

    def act(self, observation: Any, reward: float | None) -> Any:
        return self._call(self._driver.act, observation, reward)

    def finish(self, reward: float) -> None:
        self._call(self._driver.finish, reward)

    def end(self) -> tuple[bytes, Usage]:
        return b"", Usage(self.thinking_seconds)

    def interrupt(self) -> None:
        self._is_interrupted = True

    def close(self) -> None:
        self._driver = None

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if self._is_interrupted:
            raise PolicyError("timeout", "the judge has interrupted it")
        began = perf_counter()
        try:
            return method(*arguments)
        except PolicyError:
            raise
        except Exception as error:
            self._driver = None
            raise PolicyError("crashed", describe_exception(error)) from error
        finally:
            self.thinking_seconds += perf_counter() - began


class SandboxedPlayer:
    """A submission in its own process, which is reused until it fails or the track forbids that.

    Attributes:
        cores: The cores on which it runs in the next episode.
        shares_cores: Other submissions use those cores too, so it is paused after each answer.
    """

    def __init__(self, stage: Stage, spaces: Spaces) -> None:
        self._stage, self._limits = stage, stage.limits
        is_confined = stage.sandbox.backend != "none"
        self._construct = protocol.Construct(
            describe(spaces.observation), describe(spaces.action), is_confined
        )
        self._guest: GuestProcess | None = None
        self._constructed, self._sandbox_broke, self._output = False, False, b""
        self._thinking = self._slowest_move = 0.0
        self._peak = Budget(0, 0, 0)
        self.cores: Sequence[int] = ()
        self.shares_cores = False

    def prepare(self) -> None:
        self._guest = guest = self._guest or GuestProcess(self._stage, self.cores)
        guest.process.move_to(self.cores)
        if not self._constructed:
            self._thinking = 0.0
            self._ask(self._construct, self._limits.start_seconds)
            self._constructed = True
            guest.process.pause()

    def begin(self, seed: int, seat: str) -> None:
        self._slowest_move = 0.0
        self.prepare()
        self._thinking = 0.0
        self._ask(protocol.Begin(seed, seat), self._limits.episode_seconds)

    def act(self, observation: Any, reward: float | None) -> Any:
        limits, before = self._limits, self._thinking
        try:
            seconds = limits.episode_seconds - before
            if limits.move_seconds and limits.move_seconds < seconds:
                seconds = limits.move_seconds
            return self._ask(protocol.Act(observation, reward), seconds)
        finally:
            if self._thinking - before > self._slowest_move:
                self._slowest_move = self._thinking - before

    def finish(self, reward: float) -> None:
        self._ask(protocol.Finish(reward), self._limits.episode_seconds - self._thinking)

    def end(self) -> tuple[bytes, Usage]:
        if self._guest:
            self._output += self._guest.flush()
            if self._guest.is_lost or self._guest.process.has_broken or self._limits.fresh_process:
                self.close()
        if self._sandbox_broke:
            self._sandbox_broke = False
            raise JudgeError(f"the sandbox {self._stage.sandbox.backend} has crashed")
        peak = self._guest.process.take_peak() if self._guest else self._peak
        output, self._output = self._output, b""
        return output, Usage.of(self._thinking, self._slowest_move, peak)

    def interrupt(self) -> None:
        if guest := self._guest:
            guest.process.stop()

    def close(self) -> None:
        if self._guest:
            self._output += self._guest.close()
            self._peak = self._guest.process.take_peak()
            self._sandbox_broke |= self._guest.process.has_broken
        self._guest, self._constructed = None, False

    def _ask(self, request: protocol.Request, seconds: float) -> Any:
        guest = self._guest
        assert guest
        process = guest.process
        began = process.clock()
        reply: protocol.Reply | Exception
        try:
            reply = guest.ask(request, began + seconds)
            # With one thread and its own cores, it just waits for us, so pausing is not needed.
            if self.shares_cores or process.threads > 1:
                process.pause()
        except (EOFError, WireError) as broken:
            reply = broken
        self._thinking += (spent := process.clock() - began)
        if type(reply) is protocol.Done and spent <= seconds:
            return reply.action
        if isinstance(reply, protocol.Unsendable):
            raise PolicyError("invalid_action", f"the action cannot be sent: {reply.reason}")
        if isinstance(reply, protocol.Raised):
            self._constructed = False  # The exception may have left the policy in any state.
            if reply.status != "crashed":
                self.close()  # Only a new process has its memory and space back.
            raise PolicyError(reply.status, reply.traceback)
        status = process.stop(patient=isinstance(reply, EOFError))
        self.close()
        if error := limit_error(process, self._limits):
            raise error
        if spent > seconds:
            is_move = isinstance(request, protocol.Act) and seconds == self._limits.move_seconds
            limit = "start" if request is self._construct else "move" if is_move else "episode"
            allowed = getattr(self._limits, f"{limit}_seconds")
            raise PolicyError("timeout", f"took longer than {limit}_seconds = {allowed:g}")
        if isinstance(reply, WireError):
            raise PolicyError("invalid_message", f"the judge cannot read its answer: {reply}")
        raise PolicyError("crashed", f"the process ended {exit_text(status)}")
