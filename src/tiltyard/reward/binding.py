"""Gives an environment its own copy of a reward."""

from tiltyard.core.world import Reward
from tiltyard.reward.batch import BatchReward
from tiltyard.reward.parsing import parse
from tiltyard.reward.program import private_copy
from tiltyard.reward.single import BoundReward
from tiltyard.reward.terms import as_reward

RewardLike = Reward | float | str


def bind(reward: RewardLike, world: str | None = None) -> BoundReward:
    """Return an evaluator with its own copy of the reward, for use in one environment.

    Args:
        reward: A reward object, a number or a string.
        world: The name of the world whose built-in rewards a string may use.
    """
    return BoundReward(_own_copy(reward, world))


def bind_batch(reward: RewardLike, size: int, world: str | None = None) -> BatchReward:
    """Like `bind`, but for a batch of `size` environments or players."""
    return BatchReward(_own_copy(reward, world), size)


def _own_copy(reward: RewardLike, world: str | None) -> Reward:
    return parse(reward, world) if isinstance(reward, str) else private_copy(as_reward(reward))
