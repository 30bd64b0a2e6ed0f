"""A match that has a log: it begins from the log's header, and can take its blocks of steps."""

from typing import Any

from gymnasium.vector.utils import batch_space

from tiltyard.core.actions import Checker, action_checker
from tiltyard.core.errors import ActionError
from tiltyard.core.match import Match
from tiltyard.core.schedule import task_hash
from tiltyard.core.track import Track
from tiltyard.core.watchdog import watchdog
from tiltyard.core.world import AnyWorld, BulkEpisode, Outcome, world_label
from tiltyard.judge.episode import blocks
from tiltyard.judge.episode.job import EpisodeJob
from tiltyard.judge.episode.log import MAX_INLINE_TASK_BYTES, Failure, Header, current_versions


class LoggedMatch(Match[Failure]):
    """The match that a header describes."""

    def __init__(self, world: AnyWorld, header: Header, task: Any) -> None:
        self.world, self.header, self.task = world, header, task
        spaces = {seat: world.spaces(seat, header.choices[seat]) for seat in world.seats}
        forfeit = Outcome(header.rules.forfeit, world.forfeit_metrics)
        super().__init__(spaces, forfeit, world_label(world))
        self._block_checkers: dict[int, Checker] = {}
        with watchdog:
            self.begin(world.start(task, header.key.world_seed, header.choices))

    def close(self) -> None:
        """Free the episode."""
        with watchdog:
            self.episode.close()

    def legal_block(self, block: Any) -> Any:
        """Return a block in its canonical form, or raise an `ActionError` that names the step."""
        if not isinstance(self.episode, BulkEpisode):
            raise ActionError("this world takes no blocks of actions")
        size, (seat,) = blocks.length(block), self.spaces
        if size not in self._block_checkers:
            space = batch_space(self.spaces[seat].action, size)
            self._block_checkers = {size: action_checker(space)}
        try:
            return self._block_checkers[size](block)
        except ActionError:
            for step, action in enumerate(blocks.rows(block), self.steps):
                try:
                    self.checkers[seat](action)
                except ActionError as error:
                    raise ActionError(f"at step {step}, {error}") from None
            raise

    def advance_block(self, block: Any) -> int:
        """Take the steps of a legal block, and return how many the episode had room for."""
        assert isinstance(self.episode, BulkEpisode)
        size, taken = blocks.length(block), 0
        while self.acting and taken < size:
            pauses = (each.stride - self.steps % each.stride for each in self.watchers)
            count = min((size - taken, *pauses))
            with watchdog:
                count = self.episode.step_many(blocks.part(block, slice(taken, taken + count)))
            self.steps, taken = self.steps + count, taken + count
            for watcher in self.watchers:
                watcher.after_step({self.acting[0]: blocks.part(block, taken - 1)})
            self.acting = self.episode.to_move
        return taken


def new_match(track: Track, job: EpisodeJob, choices: dict[str, dict[str, Any]]) -> LoggedMatch:
    """Begin a job's episode, with the header of its log."""
    world, task = track.world, job.task or b""
    header = Header(
        rules=track.rules,
        versions=current_versions(track.rules.world, world, choices.values()),
        key=job.key,
        choices=choices,
        task_sha256=task_hash(task),
        task=task if len(task) <= MAX_INLINE_TASK_BYTES else None,
        seal=job.seal,
        entrants=job.entrants,
    )
    return LoggedMatch(world, header, world.decode_task(task))
