"""A person as a policy: the judge's thread waits here for each move that a browser sends."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
from gymnasium.spaces import Discrete

from tiltyard.core.errors import ActionError, InputError
from tiltyard.core.scenes import Controls, Key
from tiltyard.core.world import Episode, world_label
from tiltyard.judge.episode.match import LoggedMatch
from tiltyard.judge.episode.playback import Camera, Moment, Playback
from tiltyard.judge.policy.failures import PolicyError

_DIGITS = 10


class Move(msgspec.Struct, frozen=True):
    """The keys that were down after a turn. If its numbers are stale, the turn is sent again."""

    episode: int = -1
    step: int = -1
    keys: list[str] = []
    gives_up: bool = False


class Turn(msgspec.Struct, frozen=True, kw_only=True):
    """What the person sees before a move. `Controls` describes the keys.

    Attributes:
        episode: Counts from 1.
        notice: How the last episode ended, or why the last move was refused.
    """

    episode: int
    step: int
    playback: Playback
    seat: str
    opponent: str | None
    keys: Sequence[Key]
    is_real_time: bool
    repeats: Sequence[str]
    notice: str = ""


class Person:
    """Plays through `exchange`, from any thread, until `leave` is called."""

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self.on_first_turn: Callable[[], None] = lambda: None
        self._changed = threading.Condition()
        self._turn: Turn | None = None
        self._move: Move | None = None
        self._episodes, self._notice, self._has_left = 0, "", False

    def __call__(self, observation_space: Any, action_space: Any) -> "Person":
        """Stand in for a policy's class."""
        return self

    def exchange(self, move: Move) -> Turn | None:
        """Make a move and wait for the next turn. There is none once the person has left."""
        with self._changed:
            self._changed.wait_for(lambda: self._turn or self._has_left)
            if (turn := self._turn) and (move.episode, move.step) != (turn.episode, turn.step):
                # The page was reloaded, so it needs the whole picture again.
                whole = msgspec.structs.replace(turn.playback, moments=[self._whole])
                return msgspec.structs.replace(turn, playback=whole)
            self._turn, self._move = None, move
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._turn or self._has_left)
            return self._turn

    def leave(self) -> None:
        """End all waiting, and give up whatever is left to play."""
        with self._changed:
            self._turn, self._has_left = None, True
            self._changed.notify_all()

    def watch(self, match: LoggedMatch, seat: str) -> None:
        """Follow a match. The person sees the viewer's panels, not the seat's observations."""
        self._match, self._seat, self._episodes = match, seat, self._episodes + 1
        self._controls = controls_of(
            match.episode, seat, match.spaces[seat].action, world_label(match.world)
        )
        self._camera, self._whole = Camera(match, hides_spoilers=True), Moment(0)
        match.watchers.append(self._camera)
        if self._episodes == 1:
            self.on_first_turn()

    def act(self, observation: Any) -> Any:
        """Wait for a legal move."""
        while True:
            move = self._await_move()
            if move.gives_up:
                self._notice = "You gave up the last episode."
                raise PolicyError("resigned", "the player gave up")
            known = {key.code for key in self._controls.keys}
            keys = [code for code in move.keys if code in known]
            try:
                if keys or self._controls.is_real_time:
                    return self._match.legal(self._seat, self._controls.action(keys))
            except ActionError as error:
                self._notice = f"That move is not allowed: {error}"

    def observe(self, reward: float, done: bool, info: Mapping[str, Any]) -> None:
        """Note how an episode has ended, for the start of the next."""
        if done:
            self._notice = (
                f"You scored {self._match.outcome(self._seat).score:g} in the last episode."
            )

    def _await_move(self) -> Move:
        moment, controls = self._camera.capture(), self._controls
        entrants = self._match.header.entrants.items()
        turn = Turn(
            episode=self._episodes,
            step=self._match.steps,
            playback=self._camera.playback([moment]),
            seat=self._seat,
            opponent=next((each.name for seat, each in entrants if seat != self._seat), None),
            keys=controls.keys,
            is_real_time=controls.is_real_time,
            repeats=controls.repeats,
            notice=self._notice,
        )
        with self._changed:
            self._whole, self._notice, self._move = self._whole.then(moment), "", None
            self._turn = None if self._has_left else turn
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._move or self._has_left)
            return self._move or Move(gives_up=True)


def controls_of(episode: Episode, seat: str, space: Any, label: str) -> Controls:
    """Return a world's own controls, or else a digit for each of a few actions."""
    if own := episode._controls(seat):
        return own  # type: ignore[no-any-return]
    if not isinstance(space, Discrete) or int(space.n) > _DIGITS:
        raise InputError(
            f"a person cannot play {label}. Choose a track of the builder or Atari, or one with "
            f"at most {_DIGITS} discrete actions"
        )
    actions = {f"Digit{at}": int(space.start) + at for at in range(int(space.n))}
    keys = [Key(code, code[-1], f"action {each}") for code, each in actions.items()]
    return Controls(keys, lambda down: actions[down[-1]])
