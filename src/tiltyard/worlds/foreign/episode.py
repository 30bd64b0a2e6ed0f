"""One episode of someone else's environment, whichever of the three interfaces it has."""

import copy
import hashlib
import os
import sys
import traceback
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tiltyard.core.actions import action_mask, plain_action
from tiltyard.core.errors import InputError, JudgeError, WorldError
from tiltyard.core.world import NO_PICTURE, Episode, Outcome, Panels, Spaces
from tiltyard.worlds.foreign.observations import MaskedObservation, misfit

# pygame and MuJoCo would look for a screen, which a server lacks.
_NO_DEVICES = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
_NO_DEVICES |= {"MUJOCO_GL": "egl"} if sys.platform == "linux" else {}


@dataclass
class SeatState:
    """What a reward reads. `reward` is the environment's own, for the last step."""

    observation: Any = None
    info: dict[str, Any] = field(default_factory=dict)
    reward: float = 0.0
    total: float = 0.0
    terminated: bool = False
    truncated: bool = False


class ForeignEpisode(Episode):
    """An episode whose score is the sum of its rewards, and whose digest hashes its observations.

    Args:
        label: What to call the environment in a message.
        make: Makes the environment, with further keyword arguments.
        seat_spaces: By seat.
        reset: The keyword arguments of `reset`.
        max_steps: When to truncate, if the environment has not ended.
    """

    def __init__(
        self,
        label: str,
        make: Callable[..., Any],
        seat_spaces: Mapping[str, Spaces],
        reset: Mapping[str, Any],
        max_steps: int,
    ) -> None:
        self._label, self._make, self._spaces = label, make, seat_spaces
        self._reset, self._max_steps = reset, max_steps
        self._states = {seat: SeatState() for seat in seat_spaces}
        self._history: list[Mapping[str, Any]] = []
        self._hash = hashlib.blake2b(digest_size=8)
        self._drawn_copy: ForeignEpisode | None = None
        self._can_draw = True
        self._env = make()
        self._begin(copy.deepcopy(dict(reset)))
        self._settle()

    @abstractmethod
    def _begin(self, arguments: dict[str, Any]) -> None:
        """Reset the environment, and fill in the states."""

    @abstractmethod
    def _advance(self, actions: dict[str, Any]) -> None:
        """Step the environment, and fill in the states."""

    @property
    def live(self) -> tuple[str, ...]:
        return self._live

    def idle_action(self, seat: str) -> Any:
        return plain_action(self._spaces[seat].action, self._states[seat].observation)

    def step(self, actions: Mapping[str, Any]) -> None:
        self._history.append(actions)
        for state in self._states.values():
            state.reward = 0.0
        try:
            self._advance({seat: _own_copy(action) for seat, action in actions.items()})
        except Exception as error:
            cause = traceback.format_exc(limit=-3).rstrip()
            step = len(self._history) - 1
            raise JudgeError(f"{self._label} failed at step {step}:\n{cause}") from error
        self._settle()

    def observe(self, seat: str) -> Any:
        observation, space = self._states[seat].observation, self._spaces[seat].observation
        if seat in self._live and (fault := misfit(observation, space)):
            raise WorldError(
                f"{self._label} is faulty: after {len(self._history)} steps, {fault}. "
                "Correct the observation or its space"
            )
        return _own_copy(observation)

    def state(self, seat: str) -> SeatState:
        return self._states[seat]

    def truncated(self, seat: str) -> bool:
        return self._states[seat].truncated and not self._states[seat].terminated

    def digest(self) -> bytes:
        return self._hash.digest()

    def outcome(self, seat: str) -> Outcome:
        return Outcome(self._states[seat].total, {})

    def picture(self) -> NDArray[np.uint8]:
        # Drawing might disturb the environment, so a copy is brought to the same step and drawn.
        if self._can_draw:
            with suppress(Exception), mock.patch.dict(os.environ, _NO_DEVICES | os.environ):
                return self._draw_copy()
        self._can_draw = False
        return NO_PICTURE

    def panels(self, seat: str) -> Panels:
        picture = self.picture()
        totals = {name: state.total for name, state in self._states.items()}
        if self._can_draw:
            return Panels({"Environment": picture}, charts={"Return": totals})
        shown = str(self._states[seat].observation)
        return Panels(texts={"Observation": shown}, charts={"Return": totals})

    def close(self) -> None:
        self._env.close()
        if self._drawn_copy:
            self._drawn_copy.close()

    def _mask(self, seat: str) -> Any:
        return action_mask(self._states[seat].observation, self._spaces[seat].action)

    def _settle(self) -> None:
        for state in self._states.values():
            state.total += state.reward
            state.truncated |= len(self._history) >= self._max_steps
            self._absorb((state.observation, state.reward, state.terminated, state.truncated))
        self._live = tuple(
            seat
            for seat, state in self._states.items()
            if not (state.terminated or state.truncated)
        )

    def _absorb(self, value: Any) -> None:
        if isinstance(value, np.ndarray):
            self._hash.update(value.tobytes())
        elif isinstance(value, tuple | list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self._absorb(item)
        else:
            self._hash.update(
                ascii(value.item() if isinstance(value, np.generic) else value).encode()
            )

    def _draw_copy(self) -> NDArray[np.uint8]:
        def make() -> Any:
            return self._make(render_mode="rgb_array")

        self._drawn_copy = drawn = self._drawn_copy or type(self)(
            self._label, make, self._spaces, self._reset, self._max_steps
        )
        for actions in self._history[len(drawn._history) :]:
            drawn.step(actions)
        return np.array(drawn._env.render(), np.uint8)[:, :, :3]


def _own_copy(value: Any) -> Any:
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)


class GymnasiumEpisode(ForeignEpisode):
    """An episode of a `gymnasium.Env`."""

    def _begin(self, arguments: dict[str, Any]) -> None:
        (state,) = self._states.values()
        state.observation, state.info = self._env.reset(**arguments)

    def _advance(self, actions: dict[str, Any]) -> None:
        (state,) = self._states.values()
        state.observation, reward, terminated, truncated, state.info = self._env.step(
            *actions.values()
        )
        state.reward, state.terminated, state.truncated = (
            float(reward),
            bool(terminated),
            bool(truncated),
        )


class _PettingZooEpisode(ForeignEpisode):
    def refusal(self, seat: str, action: Any) -> str | None:
        space, mask = self._spaces[seat].action, self._mask(seat)
        if mask is None or not mask.any() or not isinstance(space, spaces.Discrete):
            return None
        return None if mask[action - space.start] else f"action_mask rules out the action {action}"

    def _show(self, seat: str, observation: Any, info: dict[str, Any]) -> None:
        """Keep what a seat is shown. A mask in its info joins it, as policies get no info."""
        space = self._spaces[seat].observation
        if isinstance(space, MaskedObservation):
            mask = info.get("action_mask")
            mask = np.zeros(space["action_mask"].shape or ()) if mask is None else mask
            mask = (np.asarray(mask) != 0).astype(np.int8)
            observation = {"observation": observation, "action_mask": mask}
        self._states[seat].observation, self._states[seat].info = observation, info

    def _name_agents(self) -> None:
        self._agents = {str(agent): agent for agent in self._env.possible_agents}
        if set(self._env.agents) != set(self._agents.values()):
            raise InputError("every one of possible_agents must be in the game from its start")


class ParallelEpisode(_PettingZooEpisode):
    """An episode of a PettingZoo `ParallelEnv`."""

    def _begin(self, arguments: dict[str, Any]) -> None:
        observations, infos = self._env.reset(**arguments)
        self._name_agents()
        for seat, agent in self._agents.items():
            self._show(seat, observations[agent], infos.get(agent, {}))

    def _advance(self, actions: dict[str, Any]) -> None:
        by_agent = {self._agents[seat]: action for seat, action in actions.items()}
        observations, rewards, terminations, truncations, infos = self._env.step(by_agent)
        for seat in actions:
            state, agent = self._states[seat], self._agents[seat]
            state.reward, state.info = float(rewards.get(agent, 0)), infos.get(agent, {})
            if agent in observations:
                self._show(seat, observations[agent], state.info)
            state.truncated = bool(truncations.get(agent))
            has_gone = agent not in self._env.agents and not state.truncated
            state.terminated = bool(terminations.get(agent)) or has_gone


class TurnBasedEpisode(_PettingZooEpisode):
    """An episode of a PettingZoo `AECEnv`. A step is one seat's move."""

    @property
    def to_move(self) -> tuple[str, ...]:
        return (str(self._env.agent_selection),) if self.live else ()

    def _begin(self, arguments: dict[str, Any]) -> None:
        self._env.reset(**arguments)
        self._name_agents()
        self._look()

    def _advance(self, actions: dict[str, Any]) -> None:
        env = self._env
        env.step(*actions.values())
        for seat in self.live:
            state, agent = self._states[seat], self._agents[seat]
            state.reward = float(env.rewards.get(agent, 0))
            state.terminated = bool(env.terminations.get(agent, True))
            state.truncated = bool(env.truncations.get(agent))
        self._look()
        # An agent that has ended must take one more, empty turn.
        while env.agents and any(env.last(observe=False)[2:4]):
            env.step(None)

    def _look(self) -> None:
        for agent in self._env.agents:
            self._show(str(agent), self._env.observe(agent), self._env.infos.get(agent, {}))
