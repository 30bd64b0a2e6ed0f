"""The objects that `evaluate`, `verify`, `compare` and the other commands return."""

from tiltyard.judge.episode.repeats import Difference
from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.results.archives import Archive
from tiltyard.results.checks import Check
from tiltyard.results.comparison import Comparison, Contender
from tiltyard.results.copies import Copies, Pair
from tiltyard.results.diagnosis import Diagnosis
from tiltyard.results.entries import Entries, Entry
from tiltyard.results.leaderboard import Leaderboard, Standing
from tiltyard.results.matches import MatchResult, SeatResult
from tiltyard.results.ratings import Rating
from tiltyard.results.records import Result, Verdict
from tiltyard.results.rescoring import RescoredEpisode, Rescoring
from tiltyard.results.tournaments import Tournament

__all__ = [
    "Archive",
    "Check",
    "Comparison",
    "Contender",
    "Copies",
    "Diagnosis",
    "Difference",
    "Entries",
    "Entry",
    "EpisodeResult",
    "Leaderboard",
    "MatchResult",
    "Pair",
    "Rating",
    "RescoredEpisode",
    "Rescoring",
    "Result",
    "SeatResult",
    "Standing",
    "Tournament",
    "Verdict",
]
