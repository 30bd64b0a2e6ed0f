"""Plays one episode, and gives its log. It computes no score."""

from collections.abc import Mapping

from tiltyard.core.errors import ActionError
from tiltyard.core.watchdog import watchdog
from tiltyard.judge.episode.match import LoggedMatch
from tiltyard.judge.episode.recorder import Recorder
from tiltyard.judge.policy.failures import PolicyError
from tiltyard.judge.policy.players import Player
from tiltyard.reward.seats import SeatReward


def play(match: LoggedMatch, players: Mapping[str, Player], log_mb: int) -> bytes:
    """Play a match to its end. Unless the rules reveal the reward, policies are told 0."""
    record = Recorder(match, log_mb)
    revealed = players if match.header.rules.reveal_reward else ()
    rewards = {
        seat: SeatReward.following(match.world.default_reward(), match, seat) for seat in revealed
    }
    has_acted: set[str] = set()
    for seat, player in players.items():
        try:
            player.begin(match.header.key.policy_seeds[seat], seat)
        except PolicyError as error:
            record.failure(seat, error.status, str(error))
    while match.acting:
        actions = []
        for seat in match.acting:
            reward = None
            if seat in has_acted:
                reward = rewards[seat].collect() if rewards else 0.0
            else:
                has_acted.add(seat)
            with watchdog:
                observation = match.episode.observe(seat)
            try:
                action = match.legal(seat, players[seat].act(observation, reward))
            except PolicyError as error:
                record.failure(seat, error.status, str(error))
            except ActionError as error:
                record.failure(seat, "invalid_action", str(error))
            else:
                if record.admit(seat, action):
                    actions.append(action)
        if actions:
            record.step(actions)
    for seat, player in players.items():
        try:
            if seat not in match.failures:
                player.finish(rewards[seat].collect() if rewards else 0.0)
        except PolicyError as error:
            record.failure(seat, error.status, str(error))
    return record.end()
