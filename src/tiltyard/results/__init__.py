"""What the commands return."""

from tiltyard.judge.episode.repeats import Difference
from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.results.checks import Check
from tiltyard.results.comparison import Comparison, Contender
from tiltyard.results.diagnosis import Diagnosis
from tiltyard.results.entries import Entries, Entry
from tiltyard.results.leaderboard import Leaderboard, Standing
from tiltyard.results.ratings import MatchResult, Rating
from tiltyard.results.records import Result, Verdict
from tiltyard.results.rescoring import RescoredEpisode, Rescoring
from tiltyard.results.tournaments import Tournament

__all__ = [
    "Check",
    "Comparison",
    "Contender",
    "Diagnosis",
    "Difference",
    "Entries",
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
    "Verdict",
]
