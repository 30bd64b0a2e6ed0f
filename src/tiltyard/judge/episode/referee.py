"""Plays episodes in one process, and keeps their policies ready in between."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from msgspec.structs import replace

from tiltyard.core.errors import InputError
from tiltyard.core.scripted import Recording, ScriptedWorld
from tiltyard.core.track import Track
from tiltyard.judge.entrants.entrant import Entrant, PolicyFactory
from tiltyard.judge.entrants.requirements import REQUIREMENTS_FILE
from tiltyard.judge.episode.job import EpisodeJob, Played
from tiltyard.judge.episode.match import new_match
from tiltyard.judge.episode.person import Person
from tiltyard.judge.episode.play import play
from tiltyard.judge.episode.script import transcribe
from tiltyard.judge.policy.failures import PolicyError
from tiltyard.judge.policy.players import Player, SandboxedPlayer, TrustedPlayer
from tiltyard.judge.policy.script import ScriptRun
from tiltyard.judge.policy.stage import Stage
from tiltyard.sandbox import Sandbox, leased_cores

MAX_READY_POLICIES = 8


class Context(NamedTuple):
    """What all jobs of one batch share.

    Attributes:
        folder: Holds each of its packages, in a subfolder named by the package's hash.
        track: Without one, only the logs of installed worlds can be replayed.
    """

    folder: Path
    track: Track | None
    sandbox: Sandbox

    @property
    def known_track(self) -> Track:
        """The track, for a job that plays."""
        assert self.track
        return self.track

    def stage(self, entrant: Entrant) -> Stage:
        """Return where a submission is unpacked, and how it is confined."""
        return Stage(self.folder / str(entrant.sha256), self.sandbox, self.known_track.limits)


class Referee:
    """Plays episodes, and keeps recent policies running. `policy` makes the caller's own."""

    def __init__(self, policy: PolicyFactory | None = None) -> None:
        self._policy, self._cores = policy, list[int]()
        self._players: dict[tuple[Path, str, str], Player] = {}

    def start(self, context: Context, entrant: Entrant, seats: Iterable[str]) -> None:
        """Raise `InputError`, with the traceback, unless the policy starts in those seats."""
        for seat in () if entrant.kind == "script" else seats:
            player = self._player(context, entrant, seat)
            try:
                with self._on_cores(context, [player]):
                    player.prepare()
            except PolicyError as error:
                printed = player.end()[0].decode(errors="replace").strip()[-2000:]
                cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
                listing = context.stage(entrant).package / REQUIREMENTS_FILE
                is_ignored = listing.is_file() and not context.known_track.limits.requirements
                raise InputError(
                    f"(whose {listing.name} this track does not install) " * is_ignored
                    + f"cannot start: {cause}"
                    + f"\nIt printed:\n{printed}" * bool(printed)
                ) from None

    def play(self, context: Context, job: EpisodeJob) -> Played:
        """Play an episode, and return its log."""
        began, track, seat = perf_counter(), context.known_track, job.key.seat
        if job.entrants[seat].kind == "script":
            with leased_cores(track.limits.cpus) as cores:
                run = ScriptRun(context.stage(job.entrants[seat]), cores)
                log, ends = _run_script(run, track, job), {seat: (run.printed, run.usage)}
        else:
            log, ends = self._play_policies(context, job)
        usage = replace(ends[seat][1], play_seconds=perf_counter() - began)
        return Played(log, {seat: printed for seat, (printed, _) in ends.items()}, usage)

    def release(self, folder: Path | None = None, entrant: Entrant | None = None) -> None:
        """End the policies of one entrant, of one batch, or else all."""
        for key in list(self._players):
            if folder in (None, key[0]) and (not entrant or key[1] == repr(entrant)):
                self._players.pop(key).close()

    def interrupt(self) -> None:
        """From another thread, end the current episode as soon as possible."""
        for player in list(self._players.values()):
            player.interrupt()

    def _play_policies(self, context: Context, job: EpisodeJob) -> tuple[bytes, dict[str, Any]]:
        track, seated = context.known_track, job.entrants.items()
        players = {seat: self._player(context, each, seat) for seat, each in seated}
        while len(self._players) > max(MAX_READY_POLICIES, 2 * len(players)):
            self._players.pop(next(iter(self._players))).close()
        try:
            match = new_match(track, job, {seat: each.choices for seat, each in seated})
            with closing(match), self._on_cores(context, players.values()):
                if isinstance(self._policy, Person):
                    self._policy.watch(match, job.key.seat)
                log = play(match, players, track.limits.log_mb)
                return log, {seat: player.end() for seat, player in players.items()}
        except Exception:
            self.release(context.folder)  # Its policies were left in mid-episode.
            raise

    @contextmanager
    def _on_cores(self, context: Context, players: Iterable[Player]) -> Iterator[None]:
        """Reserve cores for an episode's submissions, which take turns on them."""
        packages = [each for each in players if isinstance(each, SandboxedPlayer)]
        if not packages:
            yield
            return
        with leased_cores(context.known_track.limits.cpus, self._cores) as self._cores:
            for each in packages:
                each.cores, each.shares_cores = self._cores, len(packages) > 1
            yield

    def _player(self, context: Context, entrant: Entrant, seat: str) -> Player:
        """Return a policy that is ready, or a new one. It counts as the last to have played."""
        key = context.folder, repr(entrant), seat
        player = self._players.pop(key, None) or self._new_player(context, entrant, seat)
        self._players[key] = player
        return player

    def _new_player(self, context: Context, entrant: Entrant, seat: str) -> Player:
        world = context.known_track.world
        spaces = world.spaces(seat, entrant.choices)
        if entrant.sha256:
            return SandboxedPlayer(context.stage(entrant), spaces)
        if entrant.kind == "baseline":
            return TrustedPlayer(world.baselines[entrant.name].policy, spaces, uses_globals=False)
        assert self._policy
        return TrustedPlayer(self._policy, spaces, uses_globals=True)


def _run_script(run: ScriptRun, track: Track, job: EpisodeJob) -> bytes:
    world = track.world
    assert isinstance(world, ScriptedWorld)
    with ExitStack() as files:

        def source() -> Recording:
            text = world.task_to_text(world.decode_task(job.task or b""))
            return world.read_recording(files.enter_context(run.log_of(text)))

        return transcribe(source, track, job)[0]
