"""Fits any world to a training library: `rllib` and `sb3`, each with the extra of that name."""

from tiltyard.adapters.observations import network_input
from tiltyard.adapters.plain import PlainObservation
from tiltyard.adapters.torchrl import TorchRLBatch

__all__ = ["PlainObservation", "TorchRLBatch", "network_input"]
