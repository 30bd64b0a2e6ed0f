"""The built-in agents. Those that read language are imported only when they play."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.baselines import Random, Repeat
from tiltyard.core.errors import InputError
from tiltyard.core.world import Baseline
from tiltyard.worlds.builder.actions import no_op, without_end
from tiltyard.worlds.builder.controller import SkipGuard, controller_for
from tiltyard.worlds.builder.grids import edits_between
from tiltyard.worlds.builder.options import Options


def idle(observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> Repeat:
    """Do nothing until the step limit. Block actions have no no-op, so there it finishes."""
    return Repeat(no_op(action_space))


def random_until_limit(observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> Random:
    """Act uniformly at random, but never end the episode."""
    return Random(observation_space, without_end(action_space))


class Oracle:
    """Sees the target, and builds it."""

    def __init__(self, observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> None:
        if not {"target_grid", "grid"} <= observation_space.keys():
            raise InputError(
                "the oracle must see the grid and the target. Use the track builder-oracle"
            )
        self._guard = SkipGuard("the oracle", action_space)
        self._controller = controller_for(action_space)
        self.reset()

    def reset(self, seed: int | None = None, seat: str | None = None) -> None:
        self._started = False
        self._guard.reset()

    def act(self, observation: dict[str, Any]) -> Any:
        if not self._started:
            edits = edits_between(observation["grid"], observation["target_grid"])
            self._controller.start(observation, edits)
            self._started = True
        action = self._controller.act(observation)
        action = self._controller.final_action if action is None else action
        self._guard.check(observation, action)
        return action


class Guesser:
    """Asks with a given probability, and ranks the questions at random."""

    def __init__(self, observation_space: spaces.Dict, action_space: Any, chance: float) -> None:
        if not isinstance(observation_space["questions"], spaces.Text):
            raise InputError('this baseline needs the questions as text. Set text_form="text"')
        self._chance = chance
        self.reset()

    def reset(self, seed: int | None = None, seat: str | None = None) -> None:
        self._generator = np.random.default_rng(seed)

    def act(self, observation: dict[str, Any]) -> Any:
        ranking = self._generator.permutation(len(observation["questions"].splitlines()))
        return {"ask": int(self._generator.random() < self._chance), "ranking": ranking}


def _imported(module: str, name: str, *spaces: Any, **keywords: Any) -> Any:
    return getattr(import_module(f"{__package__}.{module}"), name)(*spaces, **keywords)


_FLYING = {"action_space": "flying", "flat_actions": False, "frame_skip": 1}
BASELINES = {
    "idle": Baseline(idle),
    "random": Baseline(random_until_limit),
    "oracle": Baseline(Oracle, _FLYING),
    "follower": Baseline(partial(_imported, "follower", "Follower"), _FLYING),
}
_FOR_BLOCKS = {"listener": Baseline(partial(_imported, "listener.agent", "listener"))}
_FOR_ASKING = {
    "asker": Baseline(partial(_imported, "clarifying.asker", "Asker")),
    "always-asker": Baseline(partial(_imported, "clarifying.asker", "Asker", always=True)),
}
_FOR_QUESTIONS = {
    "idle": Baseline(partial(Guesser, chance=0.0)),
    "random": Baseline(partial(Guesser, chance=0.5)),
    "asker": Baseline(partial(_imported, "clarifying.classifier", "Classifier")),
}


def baselines_for(options: Options) -> dict[str, Baseline]:
    """Return the agents that can play under some options."""
    if options.action_space == "questions":
        return _FOR_QUESTIONS
    asking = {} if options.question_cost is None else _FOR_ASKING
    return BASELINES if options.embodied else BASELINES | _FOR_BLOCKS | asking
