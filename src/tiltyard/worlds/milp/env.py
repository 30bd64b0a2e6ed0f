"""The Gymnasium environment `tiltyard/Milp-v0`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import (
    ActionError,
    InputError,
    ResetNeededError,
    checked_render_mode,
    show,
    unknown,
)
from tiltyard.core.files import StrPath, read_toml
from tiltyard.core.records import convert
from tiltyard.core.seeds import checked_seed
from tiltyard.reward import Reward, RewardLike, bind, parse
from tiltyard.worlds.milp import reward
from tiltyard.worlds.milp.episode import SEAT, MilpEpisode, new_episode
from tiltyard.worlds.milp.instance.base import RandomFamily
from tiltyard.worlds.milp.instance.files import problem_files
from tiltyard.worlds.milp.options import TRACKS, Options
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.task import check_variable_count
from tiltyard.worlds.milp.views import View, seat_spaces

Instance = Model | StrPath

_MAX_DRAWS = 100


class MilpEnv(gymnasium.Env[View, Any]):
    """The episodes of a track, with its observations and actions.

    A proof terminates the episode, and a limit truncates it. `info` has the `variable_names`, and
    on the last step the judge's `metrics` and `score`. An instance that is over before the first
    decision is passed over.

    Args:
        instances: A file, a folder, a model, a list of files and models, or one of the four random
            generators. Each reset draws one. Any other iterator is followed in its own order.
            By default, the track's generator.
        track: The built-in track whose options to start from.
        reward_function: A reward, or its text.
        render_mode: `"rgb_array"` makes `render` return a chart of the bounds.
        **options: See `docs/milp.md`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        instances: Instance | Iterable[Instance] | None = None,
        *,
        track: str = "milp-branching",
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._options = convert(_track_options(track, options), Options)
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space, self.action_space = seat_spaces(self._options)
        self._check = action_checker(self.action_space)
        self._instances = (
            self._options.make_generator() if instances is None else _source(instances)
        )
        if reward_function is None:
            reward_function = reward.default_reward(self._options.mode)
        elif isinstance(reward_function, str):
            reward_function = parse(reward_function, rewards=reward.BUILT_IN)
        self._reward = bind(reward_function)
        self._episode: MilpEpisode | None = None

    @property
    def reward_function(self) -> Reward:
        """This environment's own copy of the reward."""
        return self._reward.function

    @property
    def model(self) -> Model:
        """The solver of the latest episode, for any observation function to read."""
        return self._begun().model

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[View, dict[str, Any]]:
        """Begin an episode. `options={"instance": ...}` picks a file or a model."""
        super().reset(seed=checked_seed(seed))
        for key in (options or {}).keys() - {"instance"}:
            raise InputError(unknown("option of reset:", key, ["instance"]))
        self.close()
        wanted = (options or {}).get("instance")
        for _ in range(_MAX_DRAWS if wanted is None else 1):
            model = self._draw() if wanted is None else _own_model(wanted)
            check_variable_count(model.as_pyscipopt().getNVars(), self._options.max_variables)
            episode = new_episode(self._options, model, int(self.np_random.integers(2**32)))
            self._reward.before_reset(model)
            episode.begin()
            if episode.live:
                self._reward.extract(model)
                self._episode = episode
                return episode.observe(SEAT), {"variable_names": model.variable_names}
        raise InputError(
            f"SCIP finishes {show(model.name)}, or reaches max_work, before the first decision. "
            "Give harder instances, or raise max_work"
        )

    def step(self, action: Any) -> tuple[View, float, bool, bool, dict[str, Any]]:
        episode = self._begun()
        if not episode.live:
            raise ResetNeededError("no episode is running. Call reset first")
        action = self._check(action)
        if refusal := episode.refusal(SEAT, action):
            raise ActionError(refusal)
        episode.step({SEAT: action})
        done, truncated = not episode.live, episode.truncated(SEAT)
        try:
            paid = self._reward.extract(episode.model, done, truncated)
        except BaseException:
            episode.close()
            raise
        info: dict[str, Any] = {**self._reward.terms(), "variable_names": self.model.variable_names}
        if done:
            info["score"], info["metrics"] = episode.outcome(SEAT)
        return episode.observe(SEAT), paid, done and not truncated, truncated, info

    def action_masks(self) -> Any:
        """Return which actions are legal, under the name that masking learners look for."""
        return self._begun().action_mask().astype(bool)

    def render(self) -> Any:
        return self._begun().picture() if self.render_mode else None

    def close(self) -> None:
        if self._episode:
            self._episode.close()

    def _begun(self) -> MilpEpisode:
        if self._episode is None:
            raise ResetNeededError("no episode has begun. Call reset first")
        return self._episode

    def _draw(self) -> Model:
        source = self._instances
        if isinstance(source, RandomFamily):
            return source.draw(self.np_random).to_model()
        if isinstance(source, list):
            return _own_model(source[self.np_random.integers(len(source))])
        if (instance := next(source, None)) is None:
            raise InputError("the instances have run out. Give a list, or an endless iterator")
        return _own_model(instance)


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


def _own_model(instance: Instance) -> Model:
    return instance.copy_orig() if isinstance(instance, Model) else Model.from_file(instance)
