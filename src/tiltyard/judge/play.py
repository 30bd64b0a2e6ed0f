"""Plays one episode, and writes its log. It computes no score."""

from collections.abc import Mapping
from typing import Any

import msgspec

from tiltyard.core.errors import ActionError
from tiltyard.core.files import MEGABYTE
from tiltyard.core.world import Reward
from tiltyard.judge.guest.wire import encode
from tiltyard.judge.log import End, Failure, FailureStatus, LogWriter, Steps
from tiltyard.judge.match import Match, SeatReward
from tiltyard.judge.players import Player, PolicyError

STEPS_PER_DIGEST = 1000
MAX_MESSAGE_CHARACTERS = 8000


def play(
    match: Match,
    players: Mapping[str, Player],
    seeds: Mapping[str, int],
    reward: Reward | None,
    log: LogWriter,
) -> None:
    """Play a match to its end. Without a `reward`, policies are told 0 at every step."""
    record = _Recorder(match, log)
    followers = {seat: SeatReward(reward, match, seat) for seat in players if reward is not None}
    rewards: dict[str, float | None] = dict.fromkeys(players)
    for seat, player in players.items():
        try:
            player.begin(seeds[seat], seat)
        except PolicyError as error:
            record.failure(seat, error.status, str(error))
    while match.acting:
        actions = []
        for seat in match.acting:
            observation = match.episode.observe(seat)
            try:
                actions.append(match.legal(seat, players[seat].act(observation, rewards[seat])))
            except PolicyError as error:
                record.failure(seat, error.status, str(error))
            except ActionError as error:
                record.failure(seat, "invalid_action", str(error))
        if acted := match.acting:
            record.step(actions)
        for seat in acted:
            rewards[seat] = followers[seat].after_step() if followers else 0.0
    for seat, player in players.items():
        try:
            if seat not in match.failures:
                player.finish(rewards[seat] or 0.0)
        except PolicyError as error:
            record.failure(seat, error.status, str(error))
    record.end()


class _Recorder:
    """Does to the log whatever it does to the match."""

    def __init__(self, match: Match, log: LogWriter) -> None:
        self._match, self._log = match, log
        self._steps: list[Any] = []
        self._size = 0

    def step(self, actions: list[Any]) -> None:
        encoded = encode(actions)
        self._steps.append(msgspec.Raw(encoded))
        self._size += len(encoded)
        self._match.advance(actions)
        if len(self._steps) == STEPS_PER_DIGEST or self._size > MEGABYTE:
            self._flush()

    def failure(self, seat: str, status: FailureStatus, message: str) -> None:
        self._flush()
        failure = Failure(seat, status, message[-MAX_MESSAGE_CHARACTERS:])
        self._log.write(failure)
        self._match.forfeit(failure)

    def end(self) -> None:
        self._flush()
        self._log.write(End(self._match.steps, self._match.episode.digest()))

    def _flush(self) -> None:
        if self._steps:
            self._log.write(Steps(self._steps, self._match.episode.digest()))
            self._steps, self._size = [], 0
