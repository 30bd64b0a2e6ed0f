"""Rebuilds what a policy saw and did, and writes it as a dataset that loses nothing."""

import dataclasses
import re
import shutil
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import iterate

from tiltyard.core.errors import InputError, needing_extra, show
from tiltyard.core.track import Track
from tiltyard.core.world import Spaces
from tiltyard.judge.episode.log import LogFile
from tiltyard.judge.episode.match import LoggedMatch
from tiltyard.judge.episode.replay import replaying
from tiltyard.results.records import Result
from tiltyard.reward.seats import SeatReward

_MINARI_ID = re.compile(r"(\w[\w-]+/)*[\w-]+-v[0-9]+", re.ASCII)
_FIXED_SHAPES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass
class Trajectory:
    """The judged seat's part in an episode. There is one observation more than of the rest."""

    task: str
    spaces: Spaces
    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    is_terminated: bool = False

    def flags(self) -> dict[str, Any]:
        """Return `terminations` and `truncations`. A policy's failure truncates."""
        is_last = np.arange(len(self.actions)) == len(self.actions) - 1
        return {
            "terminations": is_last & self.is_terminated,
            "truncations": is_last & (not self.is_terminated),
        }


class _Collector:
    stride = 1

    def __init__(self, match: LoggedMatch) -> None:
        self._match, self._seat = match, match.header.key.seat
        self._reward = SeatReward.following(match.world.default_reward(), match, self._seat)
        self.trajectory = Trajectory(match.header.key.task, match.spaces[self._seat])
        match.watchers.append(self)
        self.after_step({})

    def after_step(self, actions: Mapping[str, Any]) -> None:
        episode, seat, trajectory = self._match.episode, self._seat, self.trajectory
        if seat in actions and seat not in self._match.failures:
            trajectory.actions.append(actions[seat])
        is_due = seat in episode.to_move or seat not in episode.live
        if is_due and len(trajectory.observations) == len(trajectory.actions):
            trajectory.observations.append(episode.observe(seat))
            trajectory.is_terminated = seat not in episode.live and not episode.truncated(seat)
            if trajectory.actions:
                trajectory.rewards.append(self._reward.collect())


def rebuild(log: LogFile, track: Track | None) -> Trajectory:
    """Replay a log for its observations, and the world's default reward."""
    with replaying(log, track) as run:
        trajectory = _Collector(run.match).trajectory
        run.finish()
        if run.has_drifted:
            raise InputError("it drifts in replay here, so its observations cannot be rebuilt")
        if len(trajectory.observations) == len(trajectory.actions):  # It failed out of turn.
            trajectory.observations.append(run.match.episode.observe(run.match.header.key.seat))
            trajectory.rewards += [0.0] * (len(trajectory.actions) - len(trajectory.rewards))
    return trajectory


def write_npz(path: Path, trajectories: Iterable[Trajectory]) -> None:
    """Write arrays with names such as `episode_0/observations/pov`, an episode at a time."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, each in enumerate(trajectories):
            arrays = {
                "task": np.array(each.task),
                "rewards": np.array(each.rewards),
                **each.flags(),
            }
            arrays |= _arrays("observations", each.spaces.observation, each.observations)
            arrays |= _arrays("actions", each.spaces.action, each.actions)
            for name, array in arrays.items():
                with archive.open(f"episode_{number}/{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def _arrays(
    name: str, space: spaces.Space[Any], values: Sequence[Any]
) -> Iterator[tuple[str, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _arrays(f"{name}/{key}", part, [each[key] for each in values])
    elif isinstance(space, spaces.Sequence):
        if space.stack and isinstance(space.feature_space, _FIXED_SHAPES):
            items: Any = np.concatenate(values) if values else []
        else:
            values = (
                [list(iterate(space.stacked_feature_space, each)) for each in values]
                if space.stack
                else values
            )
            items = list(chain.from_iterable(values))
        yield f"{name}/lengths", np.array([len(each) for each in values], np.int64)
        yield from _arrays(f"{name}/items", space.feature_space, items)
    elif isinstance(space, spaces.Graph):
        links = spaces.Box(0, np.iinfo(np.int32).max, (2,), np.int32)
        parts = {"nodes": space.node_space, "edges": space.edge_space, "edge_links": links}
        for at, (key, item) in enumerate(parts.items()):
            if item is not None:
                empty = np.empty((0, *(item.shape or ())), item.dtype)
                stacks = [empty if each[at] is None else each[at] for each in values]
                yield from _arrays(f"{name}/{key}", spaces.Sequence(item, stack=True), stacks)
    elif isinstance(space, spaces.OneOf):
        yield f"{name}/index", np.array([index for index, _ in values], np.int64)
        for at, part in enumerate(space.spaces):
            yield from _arrays(
                f"{name}/{at}", part, [each for index, each in values if index == at]
            )
    else:
        yield name, np.array(values, space.dtype).reshape(len(values), *space.shape or ())


def write_minari(
    dataset_id: str,
    trajectories: Iterator[Trajectory],
    result: Result,
    track: Track | None,
    *,
    overwrite: bool,
) -> Path:
    """Add a dataset to Minari's local folder, and return where it lies."""
    with needing_extra("minari"):
        minari, _ = import_module("minari"), import_module("h5py")
    if not _MINARI_ID.fullmatch(dataset_id):
        raise InputError(f"{show(dataset_id)} is not a Minari id. Give one such as builder/mine-v0")
    path: Path = minari.storage.get_dataset_path(dataset_id)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Pass --overwrite, or another version in the id")
    first = next(trajectories)
    for space, values in zip(first.spaces, (first.observations, first.actions), strict=True):
        _nested(space, values[:1])
    shutil.rmtree(path, ignore_errors=True)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of optional fields.
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                [],
                env=_environment(result, track),
                algorithm_name=result.submission.name,
                observation_space=first.spaces.observation,
                action_space=first.spaces.action,
                jpeg_encoding=False,
            )
        for each in filter(lambda each: each.actions, chain([first], trajectories)):
            if each.spaces != first.spaces:
                raise InputError(
                    "the episodes have different spaces, which Minari cannot hold. Use --npz"
                )
            buffer = minari.data_collector.EpisodeBuffer(
                observations=_nested(each.spaces.observation, each.observations),
                actions=_nested(each.spaces.action, each.actions),
                rewards=each.rewards,
                **each.flags(),
            )
            dataset.update_dataset_from_buffer([buffer])
    except BaseException:
        shutil.rmtree(path, ignore_errors=True)
        raise
    return path


def _environment(result: Result, track: Track | None) -> EnvSpec:
    """Return what makes the run's environment again. It holds no secret of a hidden track."""
    rules, entrant, opponent = result.rules, result.submission, result.opponent
    table: dict[str, Any] = {"name": rules.track, "world": rules.world, "options": rules.options}
    table |= {"forfeit": rules.forfeit, "reveal_reward": rules.reveal_reward}
    # A script's choices are a list where its logs differ.
    choices = {} if entrant.kind == "script" else entrant.choices
    table["choices"] = result.choices or {key: [value] for key, value in choices.items()}
    arguments: dict[str, Any] = {"track": table, "options": choices, "generate": True}
    if track and not rules.hidden and track.path.is_file():
        has_own_tasks = bool(track.tasks_path or track.task_count)
        arguments |= {"track": str(track.path), "generate": not has_own_tasks}
    if opponent and opponent.kind == "baseline":
        arguments["opponent"] = opponent.name
    return dataclasses.replace(gymnasium.spec("tiltyard/Track-v0"), kwargs=arguments)


def _nested(space: spaces.Space[Any], values: Sequence[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _nested(part, [each[key] for each in values]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_nested(part, [each[i] for each in values]) for i, part in enumerate(space))
    if isinstance(space, spaces.Text):
        return list(values)
    if not isinstance(space, _FIXED_SHAPES):
        raise InputError(f"Minari cannot hold a {type(space).__name__} space. Use --npz")
    return np.array(values, space.dtype)
