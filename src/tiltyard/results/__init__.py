"""What the commands return."""

from tiltyard.judge.replay import EpisodeResult
from tiltyard.results.comparison import Comparison, Contender
from tiltyard.results.diagnosis import Diagnosis
from tiltyard.results.leaderboard import Leaderboard, Standing
from tiltyard.results.ratings import MatchResult, Rating, Tournament
from tiltyard.results.records import Result
from tiltyard.results.rescoring import RescoredEpisode, Rescoring
from tiltyard.results.tables import Entry

__all__ = [
    "Comparison",
    "Contender",
    "Diagnosis",
    "Entry",
    "EpisodeResult",
    "Leaderboard",
    "MatchResult",
    "Rating",
    "RescoredEpisode",
    "Rescoring",
    "Result",
    "Standing",
    "Tournament",
]
