"""PettingZoo parallel environments: their base class, and the one that works for any world."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from gymnasium.utils import seeding

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import (
    ActionError,
    ResetNeededError,
    checked_render_mode,
    needing_extra,
    show,
    unknown,
)
from tiltyard.core.match import NO_FORFEIT, Match
from tiltyard.core.seeds import checked_seed
from tiltyard.core.world import Choices, Episode, Outcome, world_label
from tiltyard.envs.exclusive import Exclusive
from tiltyard.envs.single import Info, InvalidAction, forfeit_for, forfeiture
from tiltyard.envs.source import RESET_OPTIONS, Source, Start
from tiltyard.envs.window import Window
from tiltyard.envs.world_env import METADATA, STEPS_PER_SECOND, first_playable
from tiltyard.reward import Reward, RewardLike, bind
from tiltyard.reward.seats import SeatReward

with needing_extra("pettingzoo"):
    from pettingzoo import ParallelEnv

BySeat = dict[str, Any]


class MatchEnv(ParallelEnv, ABC):  # type: ignore[misc]
    """Controls all seats of a match. It ignores the actions of agents that have left or wait."""

    metadata: dict[str, Any]
    _world: str | None
    _forfeit: Outcome | None = None

    def __init__(
        self,
        match: Match[str],
        reward_function: RewardLike,
        render_mode: str | None,
        steps_per_second: float,
    ) -> None:
        self.metadata = self.metadata | {"render_modes": ["human", "rgb_array"]}
        self._match = match
        self.render_mode = checked_render_mode(render_mode, self.metadata["render_modes"])
        is_human = render_mode == "human"
        self._window = Window(self.metadata["name"], steps_per_second) if is_human else None
        self.possible_agents = list(match.spaces)
        self.agents: list[str] = []
        self.observation_spaces = {seat: each.observation for seat, each in match.spaces.items()}
        self.action_spaces = {seat: each.action for seat, each in match.spaces.items()}
        self.np_random, _ = seeding.np_random()
        self._checks = {
            seat: action_checker(space, f"the action of {seat}", forgives_rounding=True)
            for seat, space in self.action_spaces.items()
        }
        self._rewards = {
            seat: SeatReward(bind(reward_function, self._world), seat) for seat in match.spaces
        }
        self._has_begun, self._exclusive = False, Exclusive()

    @property
    def reward_function(self) -> Reward:
        """The first player's own copy of the reward."""
        return self._rewards[self.possible_agents[0]].bound.function

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    @abstractmethod
    def _restart(self, seed: int | None, options: Mapping[str, Any]) -> Info:
        """Begin the match, with `_prepare_rewards`. Return the info that only a reset gives."""

    @abstractmethod
    def _info(self, seat: str, done: bool) -> Info:
        """Return a seat's info, after a reset or a step."""

    def _observe(self, seats: list[str]) -> BySeat:
        return {seat: self._match.episode.observe(seat) for seat in seats}

    def _prepare_rewards(self, episode: Episode) -> None:
        for reward in self._rewards.values():
            reward.prepare(episode)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[BySeat, BySeat]:
        """Begin an episode. Unknown options are ignored, as PettingZoo requires."""
        with self._exclusive:
            if (seed := checked_seed(seed)) is not None:
                self.np_random, _ = seeding.np_random(seed)
            info = self._restart(seed, options or {})
            self._has_begun, self.agents = True, []
            for reward in self._rewards.values():
                reward.begin(self._match)
            return self._present(info)

    def step(self, actions: Mapping[str, Any]) -> tuple[BySeat, BySeat, BySeat, BySeat, BySeat]:
        """Take one step, with the action of each agent whose turn it is."""
        with self._exclusive:
            match, present = self._match, self.agents
            legal, refusals = self._checked(actions)
            self.agents = []  # An error in a reward ends the episode.
            lost = {seat: self._fail(seat, refusal) for seat, refusal in refusals.items()}
            if legal:
                match.advance(legal)
            episode, live = match.episode, match.episode.live
            rewards, terminations, truncations, infos = {}, {}, {}, {}
            for seat in present:
                reward, done = self._rewards[seat], seat in lost or seat not in live
                truncations[seat] = done and seat not in lost and bool(episode.truncated(seat))
                terminations[seat] = done and not truncations[seat]
                rewards[seat], infos[seat] = reward.collect(), self._info(seat, done)
                if seat in lost:
                    rewards[seat], infos[seat] = lost[seat][0], infos[seat] | lost[seat][1]
                elif reward.bound.names:
                    infos[seat] |= reward.collect_terms()
            self.agents = [seat for seat in live if seat not in match.failures]
            if self._window:
                self.render()
            return self._observe(present), rewards, terminations, truncations, infos

    def render(self) -> Any:
        with self._exclusive:
            if not self._window:
                return self._begun().picture() if self.render_mode else None
            return self._window.show(self._begun().picture())

    def close(self) -> None:
        if self._window:
            self._window.close()

    def _checked(self, actions: Mapping[str, Any]) -> tuple[list[Any], dict[str, str]]:
        """Return the legal actions of the seats to move, and why the others are illegal."""
        if not self.agents:
            raise ResetNeededError("no game is running. Call reset first")
        acting, episode = self._match.acting, self._match.episode
        try:
            checked = {seat: self._checks[seat](actions[seat]) for seat in acting}
        except (LookupError, TypeError):
            raise ActionError(
                f"actions is {show(actions)}, but must be a dict with an action for each of "
                f"{', '.join(acting)}"
            ) from None
        if len(actions) != len(checked):
            for agent in actions.keys() - self._checks.keys():
                raise ActionError(unknown("agent", agent, self._checks))
        refusals = {
            seat: why for seat, each in checked.items() if (why := episode.refusal(seat, each))
        }
        for seat in () if self._forfeit else refusals:
            raise ActionError(f"{seat}: {refusals[seat]}")
        return [each for seat, each in checked.items() if seat not in refusals], refusals

    def _fail(self, seat: str, refusal: str) -> tuple[float, Info]:
        assert self._forfeit
        lost = forfeiture(self._forfeit, self._match.outcome(seat), refusal)
        self._match.forfeit(seat, refusal)
        return lost

    def _present(self, info: Info) -> tuple[BySeat, BySeat]:
        self.agents = list(self._match.episode.live)
        if self._window:
            self.render()
        infos = {seat: self._info(seat, False) | info for seat in self.agents}
        return self._observe(self.agents), infos

    def _begun(self) -> Episode:
        if not self._has_begun:
            raise ResetNeededError("no game has begun. Call reset first")
        return self._match.episode


class WorldParallelEnv(MatchEnv):
    """Plays the same episodes as the judge. See `make_parallel` for the arguments."""

    def __init__(
        self,
        source: Source,
        options: Choices | None,
        reward_function: RewardLike | None,
        invalid_action: InvalidAction,
        render_mode: str | None,
    ) -> None:
        self._source, self._world, world = source, source.name, source.world
        self.metadata = METADATA | {"name": source.name or type(world).__name__}
        self._choices = dict.fromkeys(world.seats, source.choices(options))
        spaces = {seat: world.spaces(seat, each) for seat, each in self._choices.items()}
        match = Match[str](spaces, source.forfeit, world_label(world))
        super().__init__(match, source.reward(reward_function), render_mode, STEPS_PER_SECOND)
        forfeit = forfeit_for(invalid_action, source.forfeit)
        self._forfeit = None if forfeit == NO_FORFEIT else forfeit

    def close(self) -> None:
        with self._exclusive:
            super().close()
            if self._has_begun:
                self._match.episode.close()
            self._has_begun, self.agents = False, []

    def _restart(self, seed: int | None, options: Mapping[str, Any]) -> Info:
        wanted, repeat = map(options.get, RESET_OPTIONS)
        start = first_playable(
            lambda: self._source.draw(self.np_random, wanted, repeat), self._begin, wanted
        )
        return {"task": start.task_id}

    def _begin(self, start: Start) -> bool:
        previous = self._match.episode if self._has_begun else None
        self._has_begun, self.agents = False, []
        episode = self._source.world.restart(
            previous, start.task, start.world_seed, self._choices, self._prepare_rewards
        )
        self._match.begin(episode)
        self._has_begun = True
        return bool(episode.live)

    def _info(self, seat: str, done: bool) -> Info:
        info: Info = {"to_move": seat in self._match.acting}
        if done:
            info["score"], info["metrics"] = self._match.outcome(seat)
        return info
