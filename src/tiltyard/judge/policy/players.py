"""Players: a policy as the judge meets it, in the judge's process or in a sandbox."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any, Protocol

from tiltyard.core.world import Policy, Spaces
from tiltyard.judge.policy.connection import GuestProcess
from tiltyard.judge.policy.failures import PolicyError, overspent
from tiltyard.judge.policy.guest import protocol
from tiltyard.judge.policy.guest.driver import Driver, describe_exception
from tiltyard.judge.policy.guest.spaces import describe
from tiltyard.judge.policy.guest.wire import WireError
from tiltyard.judge.policy.stage import Stage
from tiltyard.sandbox import exit_text


class Player(Protocol):
    """Each method but the last three may raise `PolicyError`.

    Attributes:
        thinking_seconds: The time that the policy has taken in this episode.
    """

    thinking_seconds: float

    def prepare(self) -> None:
        """Construct the policy, unless a sound one is at hand."""

    def begin(self, seed: int, seat: str) -> None:
        """Start an episode."""

    def act(self, observation: Any, reward: float | None) -> Any:
        """Return an unchecked action. `reward` is that of the step before, if there was one."""

    def finish(self, reward: float) -> None:
        """Tell the policy that its episode is over."""

    def take_output(self) -> bytes:
        """Close the episode, and return what the policy has printed since the last."""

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

    def take_output(self) -> bytes:
        return b""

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
        except Exception as error:
            self._driver = None
            raise PolicyError("crashed", describe_exception(error)) from error
        finally:
            self.thinking_seconds += perf_counter() - began


class SandboxedPlayer:
    """A submission in a process of its own, which lasts until it fails or must be fresh."""

    def __init__(self, stage: Stage, spaces: Spaces) -> None:
        self._stage, self._limits = stage, stage.limits
        self._construct = protocol.Construct(*map(describe, spaces))
        self._guest: GuestProcess | None = None
        self._constructed = False
        self._last_words = b""
        self.thinking_seconds = 0.0

    def prepare(self) -> None:
        self._guest = self._guest or GuestProcess(self._stage)
        if not self._constructed:
            self.thinking_seconds = 0.0
            self._ask(self._construct, "start_seconds", self._limits.start_seconds)
            self._constructed = True

    def begin(self, seed: int, seat: str) -> None:
        self.prepare()
        self.thinking_seconds = 0.0
        self._ask(protocol.Begin(seed, seat), "episode_seconds", self._limits.episode_seconds)

    def act(self, observation: Any, reward: float | None) -> Any:
        request = protocol.Act(observation, reward)
        return self._ask(request, "episode_seconds", self._limits.episode_seconds)

    def finish(self, reward: float) -> None:
        self._ask(protocol.Finish(reward), "episode_seconds", self._limits.episode_seconds)

    def take_output(self) -> bytes:
        if self._guest:
            self._last_words += self._guest.flush()
            if self._guest.is_lost or self._limits.fresh_process:
                self.close()
        output, self._last_words = self._last_words, b""
        return output

    def interrupt(self) -> None:
        if guest := self._guest:
            guest.process.stop()

    def close(self) -> None:
        if self._guest:
            self._last_words += self._guest.close()
        self._guest, self._constructed = None, False

    def _ask(self, request: protocol.Request, limit: str, seconds: float) -> Any:
        guest = self._guest
        assert guest
        began = guest.process.clock()
        reply: protocol.Reply | Exception
        try:
            reply = guest.ask(request, began + seconds - self.thinking_seconds)
        except (EOFError, WireError) as broken:
            reply = broken
        self.thinking_seconds += guest.process.clock() - began
        if type(reply) is protocol.Done and self.thinking_seconds <= seconds:
            return reply.action
        if isinstance(reply, protocol.Unsendable):
            raise PolicyError("invalid_action", f"the action cannot be sent: {reply.reason}")
        if isinstance(reply, protocol.Raised):
            self._constructed = False  # The exception may have left the policy in any state.
            if reply.status != "crashed":
                self.close()  # Only a new process has its memory and space back.
            raise PolicyError(reply.status, reply.traceback)
        status = guest.process.stop(patient=isinstance(reply, EOFError))
        self.close()
        if error := overspent(guest.process, self._limits):
            raise error
        if self.thinking_seconds > seconds:
            raise PolicyError("timeout", f"took longer than {limit} = {seconds:g}")
        if isinstance(reply, WireError):
            raise PolicyError("invalid_message", f"the judge cannot read its answer: {reply}")
        raise PolicyError("crashed", f"the process ended {exit_text(status)}")
