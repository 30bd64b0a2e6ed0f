"""The Gymnasium environment `tiltyard/Milp-v0`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tiltyard.core.errors import (
    InputError,
    show,
    unknown,
)
from tiltyard.core.files import StrPath, read_toml
from tiltyard.core.records import convert_keywords
from tiltyard.envs.single import Info, InvalidAction, SingleEnv, forfeit_for
from tiltyard.reward import RewardLike
from tiltyard.worlds.milp import rewards
from tiltyard.worlds.milp.episode import MilpEpisode
from tiltyard.worlds.milp.instance.base import RandomFamily
from tiltyard.worlds.milp.instance.files import problem_files
from tiltyard.worlds.milp.modes import new_episode
from tiltyard.worlds.milp.options import TRACKS, Options
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.scip.model import own_model
from tiltyard.worlds.milp.scoring import forfeit
from tiltyard.worlds.milp.task import check_variable_count
from tiltyard.worlds.milp.views import View, seat_spaces

Instance = Model | StrPath

_MAX_DRAWS = 100


class MilpEnv(SingleEnv[View, MilpEpisode]):
    """A Gymnasium environment with the observations and actions that a track gives a submission.

    The episode terminates when the problem is solved, and is truncated at a limit. Instances that
    end before the first decision are skipped. Each `info` has the `variable_names`. To choose a
    file or model for one episode, call `reset(options={"instance": ...})`.

    Args:
        instances: A file, a folder, a model, a list of files and models, or one of the four random
            generators. Each reset draws one instance at random. Any other iterator is read in
            order. The default is the track's generator.
        track: The built-in track that provides the default options.
        reward_function: A reward, as an object or a string.
        invalid_action: With `"raise"`, an action that the mask forbids raises `ActionError`. With
            `"forfeit"`, it ends the episode, as it does in the judge. Use this for training
            libraries that do not support masks.
        render_mode: With `"rgb_array"`, `render` returns a chart of the bounds.
        **options: The track options that `docs/milp.md` lists, such as `max_work`.
    """

    _world = "milp"
    _reset_options = ("instance",)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        instances: Instance | Iterable[Instance] | None = None,
        *,
        track: str = "milp-branching",
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        invalid_action: InvalidAction = "raise",
        **options: Any,
    ) -> None:
        self._options = convert_keywords(_track_options(track, options), Options)
        if reward_function is None:
            reward_function = rewards.default_reward(self._options.seeks_solutions)
        super().__init__(seat_spaces(self._options), reward_function, render_mode)
        self._forfeit = forfeit_for(invalid_action, forfeit(self._options))
        self._instances = (
            self._options.make_generator() if instances is None else _source(instances)
        )

    @property
    def model(self) -> Model:
        """The solver of the latest episode. You can pass it to any observation function."""
        return self._begun().model

    def action_masks(self) -> Any:
        """Return which actions are legal. Libraries such as sb3-contrib look for this method."""
        with self._exclusive:
            return self._begun().action_mask().astype(bool)

    def _restart(self, seed: int | None, options: Info) -> Info:
        wanted = options.get("instance")
        for _ in range(_MAX_DRAWS if wanted is None else 1):
            model = self._draw() if wanted is None else own_model(wanted)
            check_variable_count(model.as_pyscipopt().getNVars(), self._options.max_variables)
            self.close()
            episode = new_episode(self._options, model, int(self.np_random.integers(2**32)))
            self._reward.before_reset(model)
            episode.begin()
            if episode.live:
                self._episode = episode
                return {}
        raise InputError(
            f"SCIP finishes {show(model.name)}, or reaches max_work, before the first decision. "
            "Give harder instances, or raise max_work"
        )

    def _begin_reward(self) -> None:
        self._reward.extract(self.state)  # `_restart` has prepared it, before SCIP began.

    def _advance(self, action: Any) -> tuple[float, bool, bool, Info]:
        self._episode.step({self._seat: action})
        truncated = self._episode.truncated(self._seat)
        return self._paid(not self._episode.live and not truncated, truncated)

    def _running_info(self) -> Info:
        return {"variable_names": self.model.variable_names}

    def _draw(self) -> Model:
        source = self._instances
        if isinstance(source, RandomFamily):
            return source.draw(self.np_random).to_model()
        if isinstance(source, list):
            return own_model(source[self.np_random.integers(len(source))])
        if (instance := next(source, None)) is None:
            raise InputError("the instances have run out. Give a list, or an endless iterator")
        return own_model(instance)


def _track_options(track: str, given: dict[str, Any]) -> dict[str, Any]:
    files = {path.stem: path for path in sorted(TRACKS.glob("*.toml"))}
    if track not in files:
        raise InputError(unknown("track", track, files))
    options: dict[str, Any] = read_toml(files[track])["options"]
    if given.get("family", options["family"]) != options["family"]:
        del options["generator"]
    return options | given


def _source(instances: Any) -> RandomFamily | list[Instance] | Iterator[Instance]:
    if (
        isinstance(instances, str | os.PathLike)
        and (folder := Path(instances).expanduser()).is_dir()
    ):
        return [folder / name for name in problem_files(folder)]
    if isinstance(instances, Model | str | os.PathLike):
        return [instances]
    if isinstance(instances, Iterator):
        return instances
    if not isinstance(instances, Iterable) or not (listed := list(instances)):
        raise InputError(f"instances is {show(instances)}, but must hold files or models")
    return listed
