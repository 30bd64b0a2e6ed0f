"""Plays an organiser's environment at random, to find its faults before any policy does."""

import hashlib
import io
import os
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from tiltyard.core.errors import JudgeError, WorldError
from tiltyard.core.track import Track
from tiltyard.core.world import world_label
from tiltyard.judge.episode.job import EpisodeJob
from tiltyard.judge.episode.match import LoggedMatch, new_match
from tiltyard.judge.policy.guest.spaces import describe

TRIAL_STEPS = 1000
_DRAWS_PER_ACTION = 20


class Trial(NamedTuple):
    """A digest of all states, and the files beside the track that were read but are not sealed."""

    digest: bytes
    unsealed: list[Path]


def run_trial(track: Track, job: EpisodeJob) -> Trial:
    """Play an episode with fixed random actions."""
    from unittest import mock  # It imports asyncio, which would slow the start of every worker.

    opened, real_open = set(), io.open

    def noting_open(file: Any, mode: str = "r", *more: Any, **keywords: Any) -> Any:
        if "r" in mode and not isinstance(file, int):
            opened.add(Path(os.fsdecode(file)).resolve())
        return real_open(file, mode, *more, **keywords)

    with mock.patch("builtins.open", noting_open), mock.patch("io.open", noting_open):
        choices: dict[str, Any] = {seat: {} for seat in track.world.seats}
        with closing(new_match(track, job, choices)) as match:
            digest = _play_at_random(match)
    near = {path for path in opened if path.is_relative_to(track.folder.resolve())}
    unsealed = near - {path.resolve() for path in track.own_files}
    files = (path for path in unsealed if path.is_file() and "site-packages" not in path.parts)
    return Trial(digest, sorted(files))


def _play_at_random(match: LoggedMatch) -> bytes:
    label, episode = world_label(match.world), match.episode
    for seed, spaces in enumerate(match.spaces.values()):
        spaces.action.seed(seed)
        try:
            describe(spaces.observation)
        except TypeError as error:
            raise WorldError(
                f"{label}: {error}. Wrap it in one of Gymnasium's plain spaces"
            ) from None

    def draw(seat: str) -> Any:
        episode.observe(seat)
        for _ in range(_DRAWS_PER_ACTION):
            action = match.checkers[seat](match.spaces[seat].action.sample())
            if not episode.refusal(seat, action):
                return action
        return match.idle_action(seat)

    states = hashlib.sha256(episode.digest())
    while match.acting and match.steps < TRIAL_STEPS:
        try:
            match.advance(list(map(draw, match.acting)))
        except JudgeError as error:
            raise WorldError(f"{label} fails in a trial with random actions.\n{error}") from None
        states.update(episode.digest())
    for seat in match.spaces:
        match.outcome(seat)
    return states.digest()
