"""The Gymnasium environment of any world: what `make_env` returns."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from tiltyard.core.actions import action_mask
from tiltyard.core.errors import InputError, unknown
from tiltyard.core.match import NO_FORFEIT, Match
from tiltyard.core.world import Choices, Episode, world_label
from tiltyard.envs.opponents import Agent, Opponent, agents_by_seat, baseline_of
from tiltyard.envs.seated import SeatedEnv
from tiltyard.envs.single import Info, InvalidAction, forfeit_for
from tiltyard.envs.source import RESET_OPTIONS, Source, Start
from tiltyard.reward import RewardLike

STEPS_PER_SECOND = 20
METADATA = {"render_modes": ["rgb_array"], "render_fps": STEPS_PER_SECOND}

_MAX_DRAWS = 100


def first_playable(
    draw: Callable[[], Start], begin: Callable[[Start], bool], wanted: object
) -> Start:
    """Start episodes until one needs an action. A solver may finish an easy task without any."""
    for _ in range(_MAX_DRAWS if wanted is None else 1):
        if begin(start := draw()):
            return start
    raise InputError(f"the task {start.task_id} is over before the first move. Give harder tasks")


class WorldEnv(SeatedEnv[Any, Episode]):
    """One seat's view of the episodes that the judge plays. See `make_env` for the arguments."""

    _reset_options = RESET_OPTIONS
    metadata = METADATA

    def __init__(
        self,
        source: Source,
        options: Choices | None,
        seat: str | None,
        opponent: Agent | Mapping[str, Agent] | None,
        reward_function: RewardLike | None,
        invalid_action: InvalidAction,
        render_mode: str | None,
    ) -> None:
        world, seats = source.world, source.world.seats
        if (seat := seats[0] if seat is None else seat) not in seats:
            raise InputError(unknown("seat", seat, seats))
        if opponent is not None and len(seats) == 1:
            raise InputError("this world has one seat, so it takes no opponent. Leave opponent out")
        others = [each for each in seats if each != seat]
        agents = agents_by_seat(source.opponent if opponent is None else opponent, others)
        named = {each: baseline_of(agents[each], world.baselines) for each in others}
        # An opponent of the user's own, such as an earlier self, sees what the learner sees.
        self._choices = {
            each: source.choices_of(found)
            if (found := named.get(each))
            else source.choices(options)
            for each in seats
        }
        spaces = {each: world.spaces(each, self._choices[each]) for each in seats}
        opponents = {
            each: Opponent(each, named[each] or agents[each], spaces[each], source.told_reward)
            for each in others
        }
        self._source, self._world = source, source.name
        match = Match[str](spaces, source.forfeit, world_label(world))
        super().__init__(match, seat, opponents, source.reward(reward_function), render_mode)
        forfeit = forfeit_for(invalid_action, source.forfeit)
        self._forfeit = None if forfeit == NO_FORFEIT else forfeit
        self._reusable: Episode | None = None

    def action_masks(self) -> NDArray[np.bool_]:
        """Return a boolean mask of the legal actions. `MaskablePPO` calls this method."""
        space, episode = self.action_space, self._begun()
        if not isinstance(space, Discrete):
            raise InputError(f"action_masks needs a Discrete action space, not {space}")
        with self._exclusive:
            if (mask := action_mask(episode.observe(self._seat), space)) is not None:
                return mask.astype(bool)
            actions = range(int(space.start), int(space.start) + int(space.n))
            return np.array([not episode.refusal(self._seat, each) for each in actions])

    def close(self) -> None:
        with self._exclusive:
            super().close()
            self._reusable = None

    def _restart(self, seed: int | None, options: Info) -> Info:
        wanted, repeat = map(options.get, RESET_OPTIONS)
        start = first_playable(
            lambda: self._source.draw(self.np_random, wanted, repeat), self._begin, wanted
        )
        return {"task": start.task_id}

    def _begin(self, start: Start) -> bool:
        previous, self._reusable, self._running, self._has_begun = (
            self._reusable,
            None,
            False,
            False,
        )
        self._reusable = episode = self._source.world.restart(
            previous, start.task, start.world_seed, self._choices, self._earnings.prepare
        )
        drawn = {seat: int(self.np_random.integers(2**32)) for seat in self._opponents}
        self._enter(episode, start.policy_seeds or drawn)
        return self._seat in episode.live
