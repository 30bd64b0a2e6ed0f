"""The baseline `follower`, which perceives, predicts and builds. Each part can be swapped."""

from tiltyard.worlds.builder.follower.agent import Follower
from tiltyard.worlds.builder.follower.perception import Vision
from tiltyard.worlds.builder.follower.prediction import Predictor

__all__ = ["Follower", "Predictor", "Vision"]
