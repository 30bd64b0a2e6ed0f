"""The agents that play the other seats of a single-agent environment."""

from collections.abc import Callable, Mapping
from typing import Any

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import ActionError, InputError, show, unknown
from tiltyard.core.match import Match
from tiltyard.core.world import Baseline, Policy, Spaces
from tiltyard.reward import RewardLike, bind
from tiltyard.reward.seats import SeatReward

Agent = str | type[Policy] | Policy | Callable[[Any], Any]
"""A baseline's name, a policy or its class, or a function from an observation to an action."""


def agents_by_seat(given: Agent | Mapping[str, Agent], seats: list[str]) -> Mapping[str, Agent]:
    """Return who plays each of the seats, given one agent for all or a dict by seat."""
    by_seat = given if isinstance(given, Mapping) else dict.fromkeys(seats, given)
    if set(by_seat) != set(seats):
        raise InputError(
            f"opponents are given for the seats {show(list(by_seat))}, but are needed for "
            f"{', '.join(seats)}"
        )
    return by_seat


def baseline_of(agent: Agent, baselines: Mapping[str, Baseline]) -> Baseline | None:
    """Return the baseline that an agent names, if it is a name."""
    if isinstance(agent, str) and agent.lower() not in baselines:
        raise InputError(unknown("opponent", agent, baselines))
    return baselines[agent.lower()] if isinstance(agent, str) else None


class Opponent:
    """Calls an agent in one seat as the judge calls a policy."""

    def __init__(
        self, seat: str, agent: Agent | Baseline, spaces: Spaces, reward: RewardLike
    ) -> None:
        self._seat, self._space = seat, spaces.action
        make: Any = agent.policy if isinstance(agent, Baseline) else agent
        self._policy = make(*spaces) if isinstance(agent, Baseline | type) else agent
        self._act: Any = getattr(self._policy, "act", self._policy)
        if not callable(self._act):
            raise InputError(
                f"{show(agent)} is not an opponent. Give a baseline's name, a policy or its "
                "class, or a function from an observation to an action"
            )
        self._check = action_checker(spaces.action, f"the action of the opponent {seat}")
        self._observe = getattr(self._policy, "observe", None)
        self._reward = SeatReward(bind(reward), seat)
        self._is_owed_reward = False

    def begin(self, match: Match[Any], seed: int) -> None:
        """Join a match that has just begun."""
        self._is_owed_reward = False
        self._space.seed(seed)
        if self._observe:
            self._reward.prepare(match.episode)
            self._reward.begin(match)
        if hasattr(self._policy, "reset"):
            self._policy.reset(seed, self._seat)

    def act(self, match: Match[Any]) -> Any:
        """Return a legal action, or raise `ActionError`."""
        action = self._check(self._act(match.episode.observe(self._seat)))
        if refusal := match.episode.refusal(self._seat, action):
            raise ActionError(f"the opponent {self._seat} has made an illegal move: {refusal}")
        self._is_owed_reward = True
        return action

    def tell(self, match: Match[Any]) -> None:
        """Pass it the reward of its last action, once it is to move again or has left."""
        has_left = self._seat not in match.episode.live
        if self._observe and self._is_owed_reward and (has_left or self._seat in match.acting):
            self._is_owed_reward = False
            self._observe(self._reward.collect(), has_left, {})
