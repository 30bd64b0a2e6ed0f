"""The baseline `follower`, which perceives, predicts and builds. You can replace each part."""

from tiltyard.worlds.builder.follower.agent import Follower
from tiltyard.worlds.builder.follower.perception import Vision
from tiltyard.worlds.builder.follower.prediction import Predictor

__all__ = ["Follower", "Predictor", "Vision"]
