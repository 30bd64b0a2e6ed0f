"""Atari as the judge sees it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.core.records import unpack
from tiltyard.core.world import Choices, Reward, Spaces, TaskInfo, World
from tiltyard.worlds.atari import rewards
from tiltyard.worlds.atari.baselines import baselines_for
from tiltyard.worlds.atari.episode import AtariEpisode, seat_spaces
from tiltyard.worlds.atari.options import Options


class AtariWorld(World[Options, str]):
    """A seat scores the points that the game pays it. A task is only a name for seeds."""

    version = 1
    options_type = Options
    forfeit_metrics = MappingProxyType({"win": 0.0, "draw": 0.0})
    engines = ("multi-agent-ale-py",)
    tracks = Path(__file__).with_name("tracks")
    rewards = rewards.BUILT_IN

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.baselines = baselines_for(self.options)

    @property
    def seats(self) -> tuple[str, ...]:
        return self.options.dynamics().seats

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        return seat_spaces(self.options_with(choices))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[str]:
        raise InputError(f"{path}: Atari has no task files. Set the number of games with --limit")

    def generate_task(self, seed: int, task_id: str) -> str:
        return task_id

    def describe_task(self, task: str) -> TaskInfo:
        return TaskInfo(task, task, 1.0)

    def encode_task(self, task: str) -> bytes:
        return msgspec.msgpack.encode(task)

    def decode_task(self, data: bytes) -> str:
        return unpack(data, str, "an Atari task")

    def start(self, task: str, seed: int, choices: Mapping[str, Choices]) -> AtariEpisode:
        episode = AtariEpisode([self.options_with(choices[seat]) for seat in self.seats])
        episode.restart(seed)
        return episode

    def default_reward(self) -> Reward:
        return rewards.OwnScore()
