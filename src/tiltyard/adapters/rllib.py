"""Adapters for RLlib's default networks, and a way to run Ray on this machine only.

Importing this module turns off Ray's usage reports, unless `RAY_USAGE_STATS_ENABLED` is set.
"""

import os
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium

from tiltyard.adapters.observations import Features, Floats, feature_input, network_input
from tiltyard.core.errors import InputError, needing_extra
from tiltyard.core.local_ray import local_ray

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

with needing_extra("rllib"):
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

__all__ = ["MultiAgentAdapter", "SingleAgentEnv", "local_ray"]


class MultiAgentAdapter(MultiAgentEnv):  # type: ignore[misc]
    """Wraps any PettingZoo `ParallelEnv` as an RLlib `MultiAgentEnv`.

    An agent that leaves the game is reported once, with its last observation, and then omitted.

    Args:
        parallel_env: The environment to wrap.
        features: A function that turns one agent's observation into the network's input. By
            default, the conversion of `network_input`.

    Attributes:
        parallel_env: The wrapped environment.
    """

    def __init__(self, parallel_env: Any, features: Features | None = None) -> None:
        self.parallel_env = parallel_env
        self.possible_agents = list(parallel_env.possible_agents)
        self.agents = list(self.possible_agents)
        inputs = {
            seat: _input(parallel_env.observation_space(seat), features) for seat in self.agents
        }
        self.observation_spaces = {seat: space for seat, (space, _) in inputs.items()}
        self.action_spaces = {seat: parallel_env.action_space(seat) for seat in self.agents}
        self._converters = {seat: convert for seat, (_, convert) in inputs.items()}
        self.render_mode = getattr(parallel_env, "render_mode", None)
        super().__init__()

    @property
    def reward_function(self) -> Any:
        """The reward of the wrapped environment."""
        return self.parallel_env.reward_function

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        observations, infos = self.parallel_env.reset(seed=seed, options=options)
        self.agents = list(self.parallel_env.agents)
        return self._convert(observations), infos

    def step(self, action_dict: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        observations, rewards, terminateds, truncateds, infos = self.parallel_env.step(action_dict)
        # RLlib expects the agents that leave on this step to still be listed.
        self.agents = list(observations)
        over = not self.parallel_env.agents
        cut_short = over and any(truncateds.values())
        terminateds = {**terminateds, "__all__": over and not cut_short}
        truncateds = {**truncateds, "__all__": cut_short}
        return self._convert(observations), rewards, terminateds, truncateds, infos

    def render(self) -> Any:
        return self.parallel_env.render()

    def close(self) -> None:
        self.parallel_env.close()

    def _convert(self, observations: Mapping[str, Any]) -> dict[str, Floats]:
        return {seat: self._converters[seat](each) for seat, each in observations.items()}


class SingleAgentEnv(gymnasium.ObservationWrapper[Floats, Any, Any]):
    """Wraps any Gymnasium environment for RLlib.

    Use it as `PPOConfig().environment(SingleAgentEnv, env_config={"id": ...})`.

    Args:
        config: The `id` and the other arguments of `gymnasium.make`. It may also have the key
            `features`, which is as in `MultiAgentAdapter`.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        if "id" not in config:
            raise InputError('env_config needs an id, as in {"id": "tiltyard/Builder-v0"}')
        options = dict(config)
        features = options.pop("features", None)
        super().__init__(gymnasium.make(**options))
        self.observation_space, self._convert = _input(self.env.observation_space, features)

    def observation(self, observation: Any) -> Floats:
        return self._convert(observation)


def _input(
    space: gymnasium.Space[Any], features: Features | None
) -> tuple[gymnasium.spaces.Box, Callable[[Any], Floats]]:
    return network_input(space) if features is None else feature_input(space, features)
