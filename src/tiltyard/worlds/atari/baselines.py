"""The built-in players: `idle`, `random` and, where a game has named state, `scripted`."""

from typing import Any

from gymnasium import spaces

from tiltyard.core.baselines import Random, Repeat
from tiltyard.core.world import Baseline
from tiltyard.worlds.atari.engine.layout import NO_OP
from tiltyard.worlds.atari.games import find_game
from tiltyard.worlds.atari.options import Options
from tiltyard.worlds.atari.scripted.checkers import Checkers
from tiltyard.worlds.atari.scripted.othello import Othello
from tiltyard.worlds.atari.scripted.sports import Boxing, IceHockey, Pong, Tennis
from tiltyard.worlds.atari.scripted.surround import Surround

_SCRIPTED = {
    player.game: player for player in (Pong, Boxing, Tennis, IceHockey, Surround, Othello, Checkers)
}


def idle(observation_space: spaces.Box, action_space: Any) -> Repeat:
    """Send the first action, which in the full action set is the no-op."""
    return Repeat(0)


def baselines_for(options: Options) -> dict[str, Baseline]:
    """Return the baselines that are available for a game."""
    ram, all_actions = {"obs_type": "ram"}, {"obs_type": "ram", "full_action_space": True}
    baselines = {"idle": Baseline(idle, all_actions), "random": Baseline(Random, ram)}
    if options.dynamics().layout:
        game = find_game(options.game)
        choices = ram if NO_OP in game.actions else all_actions
        baselines["scripted"] = Baseline(_SCRIPTED[game.name], choices)
    return baselines
