"""Adapters between any world and the training libraries.

The modules `rllib` and `sb3` each need the extra of the same name.
"""

from tiltyard.adapters.observations import network_input
from tiltyard.adapters.plain import PlainObservation
from tiltyard.adapters.torchrl import TorchRLBatch

__all__ = ["PlainObservation", "TorchRLBatch", "network_input"]
