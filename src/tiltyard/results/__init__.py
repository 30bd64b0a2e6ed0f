"""What a run, a verification and a rescoring return."""

from tiltyard.judge.replay import EpisodeResult
from tiltyard.results.records import Result
from tiltyard.results.rescoring import RescoredEpisode, Rescoring

__all__ = ["EpisodeResult", "RescoredEpisode", "Rescoring", "Result"]
