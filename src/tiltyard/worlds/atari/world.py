"""Atari as the judge sees it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from tiltyard.core.errors import InputError
from tiltyard.core.world import Choices, Episode, Reward, Spaces, World
from tiltyard.worlds.atari import rewards
from tiltyard.worlds.atari.baselines import baselines_for
from tiltyard.worlds.atari.episode import AtariEpisode, seat_spaces
from tiltyard.worlds.atari.options import Options


class AtariWorld(World[Options, str]):
    """A seat's score is the points that it earns. A task holds no data, and only selects a seed."""

    version = 1
    options_type = Options
    forfeit_metrics = MappingProxyType({"win": 0.0, "draw": 0.0})
    engines = ("multi-agent-ale-py",)
    tracks = Path(__file__).with_name("tracks")
    rewards = rewards.BUILT_IN
    _later_options = ("referee", "own_side")
    _releases_gil = True

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.baselines = baselines_for(self.options)

    @property
    def seats(self) -> tuple[str, ...]:
        return self.options.dynamics().seats

    @property
    def teams(self) -> tuple[tuple[str, ...], ...]:
        return self.options.dynamics().teams

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        return seat_spaces(self.options_with(choices))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[str]:
        raise InputError(f"{path}: Atari has no task files. Set the number of games with --limit")

    def start(self, task: str, seed: int, choices: Mapping[str, Choices]) -> Episode:
        return self.restart(None, task, seed, choices, lambda _: None)

    def restart(
        self,
        previous: Any,
        task: str,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> Episode:
        episode = previous or AtariEpisode(
            [self.options_with(choices[each]) for each in self.seats]
        )
        episode.restart(seed)
        prepare(episode)
        return episode

    def default_reward(self) -> Reward:
        return rewards.OwnScore()
