"""What the commands do, as functions that return typed results."""

from tiltyard.api.checking import check
from tiltyard.api.copying import copies
from tiltyard.api.judge import Event, Handle, Judge
from tiltyard.api.playing import evaluate, evaluate_entrants, tournament
from tiltyard.api.rankings import compare, leaderboard
from tiltyard.api.replays import export, rescore
from tiltyard.api.starting import doctor, init, tracks
from tiltyard.api.verification import seal, verify
from tiltyard.api.viewing import view
from tiltyard.sandbox import Grants

__all__ = [
    "Event",
    "Grants",
    "Handle",
    "Judge",
    "check",
    "compare",
    "copies",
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
