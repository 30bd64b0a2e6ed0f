"""Plays and replays the episodes of one run, in one process."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from tiltyard.core.errors import InputError, JudgeError
from tiltyard.core.world import Policy
from tiltyard.judge.log import MAX_INLINE_TASK_BYTES, Header, LogError, LogWriter, current_versions
from tiltyard.judge.match import Match
from tiltyard.judge.play import play
from tiltyard.judge.players import Player, PolicyError, SandboxedPlayer, TrustedPlayer
from tiltyard.judge.replay import EpisodeResult, replay
from tiltyard.judge.schedule import Slot, task_hash
from tiltyard.judge.submission import Entrant
from tiltyard.judge.track import Limits, Rules
from tiltyard.sandbox import Backend

PolicyFactory = Callable[[Any, Any], Policy]


class Side(msgspec.Struct, frozen=True):
    """An entrant, with where a package came from and where it is staged."""

    entrant: Entrant
    source: str
    stage: str | None = None


class Setup(msgspec.Struct, frozen=True, tag=True):
    """What all episodes of a run share."""

    rules: Rules
    limits: Limits
    backend: Backend
    folder: str
    submission: Side
    opponent: Side | None


class Play(msgspec.Struct, frozen=True, tag=True):
    """One episode to play, and the path of its log within the run's folder."""

    slot: Slot
    task: bytes
    log: str


class Played(msgspec.Struct, frozen=True, tag=True):
    """An episode's result, and how long its policy was measured to think."""

    result: EpisodeResult
    thinking_seconds: float


class Referee:
    """Keeps the world and the policies ready between episodes."""

    def __init__(self, setup: Setup, policy: PolicyFactory | None = None) -> None:
        self._setup, self._policy = setup, policy
        self._world = setup.rules.make_world()
        self._versions = current_versions(setup.rules.world)
        self._players: dict[tuple[bool, str], Player] = {}

    def warm_up(self) -> None:
        """Start the first episode's policies, so that a broken one fails the run at once."""
        for seat in self._world.seats:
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

    def judge(self, job: Play) -> Played:
        """Play an episode, and score it by replay."""
        setup, world, slot = self._setup, self._world, job.slot
        players = {seat: self._player(seat == slot.seat, seat) for seat in world.seats}
        header = Header(
            setup.rules,
            self._versions,
            slot,
            {seat: self._side(seat == slot.seat).entrant.choices for seat in world.seats},
            task_hash(job.task),
            job.task if len(job.task) <= MAX_INLINE_TASK_BYTES else None,
        )
        match = Match(world, header, world.decode_task(job.task))
        reward = world.default_reward() if setup.rules.reveal_reward else None
        path = Path(setup.folder, job.log)
        with path.open("wb") as stream:
            log = LogWriter(stream)
            log.write(header)
            play(match, players, slot.policy_seeds, reward, log)
        for seat, player in players.items():
            if output := player.take_output():
                path.with_suffix(".txt" if seat == slot.seat else f".{seat}.txt").write_bytes(
                    output
                )
        try:
            result = replay(Path(setup.folder), job.log).result
        except LogError as error:
            raise JudgeError(f"{job.log} does not replay as it was just played: {error}") from error
        return Played(result, players[slot.seat].thinking_seconds)

    def close(self) -> None:
        """End the policies' processes."""
        for player in reversed(self._players.values()):
            player.close()

    def _side(self, judged: bool) -> Side:
        side = self._setup.submission if judged else self._setup.opponent
        assert side
        return side

    def _player(self, judged: bool, seat: str) -> Player:
        if (judged, seat) not in self._players:
            self._players[judged, seat] = self._new_player(self._side(judged), seat)
        return self._players[judged, seat]

    def _new_player(self, side: Side, seat: str) -> Player:
        spaces = self._world.spaces(seat, side.entrant.choices)
        if side.stage:
            return SandboxedPlayer(
                Path(side.stage), spaces, self._setup.backend, self._setup.limits
            )
        if side.entrant.kind == "baseline":
            return TrustedPlayer(self._world.baselines[side.entrant.name].policy, spaces)
        assert self._policy
        return TrustedPlayer(self._policy, spaces)
