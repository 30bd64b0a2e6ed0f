"""Turns the log of a submission's own script into an ordinary log."""

from collections.abc import Callable
from contextlib import closing

import msgspec

from tiltyard.core.errors import ActionError, InputError, MissingExtraError
from tiltyard.core.scripted import Recording, RecordingError
from tiltyard.core.track import Track
from tiltyard.core.world import BulkEpisode, Choices
from tiltyard.judge.episode import blocks
from tiltyard.judge.episode.job import EpisodeJob
from tiltyard.judge.episode.match import LoggedMatch, new_match
from tiltyard.judge.episode.recorder import Recorder
from tiltyard.judge.episode.replay import EpisodeResult, summarise
from tiltyard.judge.policy.failures import PolicyError


def transcribe(
    source: Callable[[], Recording], track: Track, job: EpisodeJob
) -> tuple[bytes, EpisodeResult]:
    """Follow a script's log on the judge's own task and options, and return it in our format.

    Its result comes with it. `source` gives the script's log, or raises `PolicyError` or
    `RecordingError`.
    """
    recording, failure = None, None
    try:
        match = _begin(track, job, (recording := source()).choices)
    except (PolicyError, RecordingError) as error:
        match, failure = _begin(track, job, {}), error
    with closing(match):
        record = Recorder(match, log_mb=0)
        try:
            if failure:
                raise failure
            assert recording
            _follow(recording, match, record)
        except PolicyError as error:
            record.failure(job.key.seat, error.status, str(error))
        except (RecordingError, ActionError) as error:
            record.failure(job.key.seat, "invalid_log", str(error))
        drifted = bool(recording and recording.drifted and not match.failures)
        return record.end(drifted=drifted), summarise(match, job.log, inexact=drifted)


def _begin(track: Track, job: EpisodeJob, played: Choices) -> LoggedMatch:
    # What the track has fixed need not be on offer.
    fixed = msgspec.structs.asdict(track.world.options).items()
    wanted = dict(item for item in played.items() if item[0] in track.choices or item not in fixed)
    try:
        return new_match(track, job, {job.key.seat: track.choose(wanted)})
    except MissingExtraError:
        raise
    except InputError as error:
        raise RecordingError(f"the log was not played as the track allows: {error}") from None


def _follow(recording: Recording, match: LoggedMatch, record: Recorder) -> None:
    assert isinstance(match.episode, BulkEpisode)
    for block in map(match.legal_block, recording.follow(match.episode)):
        if record.block(block) < blocks.length(block):
            raise RecordingError(f"the log goes on after step {match.steps}, the episode's last")
    if match.acting:
        raise RecordingError(f"the log is short: it ends at step {match.steps}")
