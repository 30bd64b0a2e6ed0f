"""Reward expressions, which work in every world: for one environment, a batch or each player.

Examples:
    >>> from tiltyard import reward
    >>> 10 * reward.IsDone() - 0.01
    10 * IsDone() - 0.01
"""

from tiltyard.core.world import Reward
from tiltyard.reward.batch import BatchReward
from tiltyard.reward.binding import RewardLike, bind, bind_batch
from tiltyard.reward.functions import from_function, maximum, minimum, shaping, where
from tiltyard.reward.outcomes import Metric, Score
from tiltyard.reward.parsing import parse
from tiltyard.reward.single import BoundReward
from tiltyard.reward.terms import Constant, IsDone, RewardFunction

__all__ = [
    "BatchReward",
    "BoundReward",
    "Constant",
    "IsDone",
    "Metric",
    "Reward",
    "RewardFunction",
    "RewardLike",
    "Score",
    "bind",
    "bind_batch",
    "from_function",
    "maximum",
    "minimum",
    "parse",
    "shaping",
    "where",
]
