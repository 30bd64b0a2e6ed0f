"""Plays and replays the episodes of one pairing, in one process."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import msgspec

from tiltyard.core.errors import InputError, JudgeError, MissingExtraError
from tiltyard.core.scripted import Recording, RecordingError, ScriptedWorld
from tiltyard.core.world import AnyWorld, Choices, ForeignWorld, Policy
from tiltyard.judge.failures import PolicyError
from tiltyard.judge.log import MAX_INLINE_TASK_BYTES, Header, LogError, LogFile, current_versions
from tiltyard.judge.match import Match
from tiltyard.judge.play import play
from tiltyard.judge.players import Player, SandboxedPlayer, TrustedPlayer
from tiltyard.judge.replay import Replayed, Voucher, replay
from tiltyard.judge.schedule import Slot, task_hash
from tiltyard.judge.script import ScriptRun, transcribe
from tiltyard.judge.stage import Stage
from tiltyard.judge.submission import Entrant
from tiltyard.judge.track import Limits, Rules, choose
from tiltyard.sandbox import Sandbox

PolicyFactory = Callable[[Any, Any], Policy]


class Side(msgspec.Struct, frozen=True):
    """An entrant, with where a package came from and the name of its stage in the depot."""

    entrant: Entrant
    source: str
    stage: str | None = None


class Setup(msgspec.Struct, frozen=True):
    """What all episodes of a pairing share.

    Attributes:
        offered: The track's choices.
    """

    rules: Rules
    limits: Limits
    offered: dict[str, list[Any]]
    voucher: Voucher | None
    sandbox: Sandbox
    submission: Side
    opponent: Side | None


class Clocked(msgspec.Struct, frozen=True):
    """The measured time of the submission alone, and of its whole episode before the replay."""

    thinking_seconds: float
    play_seconds: float


class Played(msgspec.Struct, frozen=True, tag=True):
    """An episode's log and its replay, what each seat printed, and how long it took."""

    log: bytes
    replayed: Replayed
    printed: dict[str, bytes]
    clocked: Clocked


class Referee:
    """Keeps the world and the policies ready between episodes.

    Args:
        setup: The pairing.
        depot: The folder that holds the stages on this machine.
        policy: Makes the caller's own policy, if that is an entrant.
    """

    def __init__(self, setup: Setup, depot: Path, policy: PolicyFactory | None = None) -> None:
        self.setup, self._depot, self._policy = setup, depot, policy
        self._world = setup.rules.make_world(Path(setup.voucher.folder) if setup.voucher else None)
        self._players: dict[tuple[bool, str], Player] = {}

    def warm_up(self) -> None:
        """Start the first episode's policies, so that a broken one fails the run at once."""
        for seat in () if self.setup.submission.entrant.kind == "script" else self._world.seats:
            judged = seat == self._world.seats[0]
            player = self._player(judged, seat)
            try:
                player.prepare()
            except PolicyError as error:
                printed = player.take_output().decode(errors="replace").strip()[-2000:]
                cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
                raise InputError(
                    f"{self._side(judged).source} cannot start: {cause}"
                    + (f"\nIt printed:\n{printed}" if printed else "")
                ) from None

    def judge(self, slot: Slot, task: bytes, name: str) -> Played:
        """Play an episode, and score it by replay. `name` is its log's path in the run."""
        setup, world = self.setup, self._world
        if setup.submission.entrant.kind == "script":
            return self._judge_script(slot, task, name)
        players = {seat: self._player(seat == slot.seat, seat) for seat in world.seats}
        choices = {seat: self._side(seat == slot.seat).entrant.choices for seat in world.seats}
        began = perf_counter()
        with closing(new_match(setup.rules, world, slot, task, choices)) as match:
            log = LogFile(name, play(match, players, setup.limits.log_mb), task)
        clocked = Clocked(players[slot.seat].thinking_seconds, perf_counter() - began)
        printed = {seat: player.take_output() for seat, player in players.items()}
        try:
            replayed = replay(log, setup.voucher)
        except LogError as error:
            if isinstance(world, ForeignWorld):
                raise InputError(
                    f"{world.label} is not deterministic: in {name}, {error}"
                ) from None
            raise JudgeError(f"it does not replay as it was just played: {error}") from error
        return Played(log.data, replayed, printed, clocked)

    def close(self) -> None:
        """End the policies' processes."""
        for player in reversed(self._players.values()):
            player.close()

    def _judge_script(self, slot: Slot, task: bytes, name: str) -> Played:
        setup, world = self.setup, self._world
        assert isinstance(world, ScriptedWorld)
        run = ScriptRun(self._stage(setup.submission))
        with ExitStack() as files:

            def source() -> Recording:
                text = world.task_to_text(world.decode_task(task))
                return world.read_recording(files.enter_context(run.log_of(text)))

            begin = partial(recorded_match, setup.rules, setup.offered, world, slot, task)
            log, replayed = transcribe(source, begin, name)
        return Played(
            log.data, replayed, {slot.seat: run.printed}, Clocked(run.seconds, run.seconds)
        )

    def _side(self, judged: bool) -> Side:
        side = self.setup.submission if judged else self.setup.opponent
        assert side
        return side

    def _stage(self, side: Side) -> Stage:
        return Stage(self._depot / str(side.stage), self.setup.sandbox, self.setup.limits)

    def _player(self, judged: bool, seat: str) -> Player:
        if (judged, seat) not in self._players:
            self._players[judged, seat] = self._new_player(self._side(judged), seat)
        return self._players[judged, seat]

    def _new_player(self, side: Side, seat: str) -> Player:
        spaces = self._world.spaces(seat, side.entrant.choices)
        if side.stage:
            return SandboxedPlayer(self._stage(side), spaces)
        if side.entrant.kind == "baseline":
            return TrustedPlayer(
                self._world.baselines[side.entrant.name].policy, spaces, uses_globals=False
            )
        assert self._policy
        return TrustedPlayer(self._policy, spaces, uses_globals=True)


def new_match(
    rules: Rules, world: AnyWorld, slot: Slot, task: bytes, choices: dict[str, dict[str, Any]]
) -> Match:
    """Begin an episode, with the header of its log."""
    versions = current_versions(rules.world, world, choices.values())
    inline = task if len(task) <= MAX_INLINE_TASK_BYTES else None
    header = Header(rules, versions, slot, choices, task_hash(task), inline)
    return Match(world, header, world.decode_task(task))


def recorded_match(
    rules: Rules,
    offered: dict[str, list[Any]],
    world: AnyWorld,
    slot: Slot,
    task: bytes,
    recording: Recording | None,
) -> Match:
    """Begin an episode under the choices of a script's log, or without one, under the track's."""
    played: Choices = recording.choices if recording else {}
    # What the track has fixed need not be on offer.
    fixed = msgspec.structs.asdict(world.options).items()
    wanted = dict(item for item in played.items() if item[0] in offered or item not in fixed)
    try:
        return new_match(rules, world, slot, task, {slot.seat: choose(offered, wanted)})
    except MissingExtraError:
        raise
    except InputError as error:
        raise RecordingError(f"the log was not played as the track allows: {error}") from None
