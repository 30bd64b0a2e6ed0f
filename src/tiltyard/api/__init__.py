"""What the commands do, as functions that return typed results."""

from tiltyard.api.evaluation import evaluate, evaluate_entrants
from tiltyard.api.rankings import compare, leaderboard
from tiltyard.api.replays import export, rescore, view
from tiltyard.api.starting import doctor, init, tracks
from tiltyard.api.tournaments import tournament
from tiltyard.api.verification import seal, verify
from tiltyard.sandbox import Grants

__all__ = [
    "Grants",
    "compare",
    "doctor",
    "evaluate",
    "evaluate_entrants",
    "export",
    "init",
    "leaderboard",
    "rescore",
    "seal",
    "tournament",
    "tracks",
    "verify",
    "view",
]
