"""Adapts a vector environment with same-step autoreset to TorchRL."""

from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from tiltyard.core.errors import InputError


class TorchRLBatch(VectorWrapper):
    """Lets TorchRL's `GymWrapper` use a vector environment with `autoreset_mode="SameStep"`.

    In that mode, TorchRL needs the same keys in every `info`, and loses an episode's last
    observation if it is a dict. This wrapper avoids both by behaving as if autoreset were disabled.
    """

    autoreset_mode = AutoresetMode.DISABLED

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if env.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
            raise InputError(
                'TorchRLBatch needs a batch that was made with autoreset_mode="SameStep"'
            )
        super().__init__(env)
        self.metadata = env.metadata | {"autoreset_mode": self.autoreset_mode}
        self._restarted: tuple[Any, Any] | None = None

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Return the first observations of the rows that just restarted, or otherwise reset."""
        restarted, self._restarted = self._restarted, None
        mask = (options or {}).get("reset_mask")
        if restarted and seed is None and mask is not None and (mask == restarted[1]).all():
            return restarted[0], {}
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" not in info:
            return observations, rewards, terminated, truncated, info
        self._restarted = observations, (ended := info["_final_obs"])
        rows = enumerate(iterate(self.observation_space, observations))
        last = [info["final_obs"][row] if ended[row] else each for row, each in rows]
        space = self.single_observation_space
        observations = concatenate(space, last, create_empty_array(space, self.num_envs))
        return observations, rewards, terminated, truncated, info["final_info"]
