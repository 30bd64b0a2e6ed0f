"""What the commands do, as functions that return typed results."""

from tiltyard.api.evaluation import evaluate
from tiltyard.api.starting import init, tracks
from tiltyard.api.verification import rescore, verify

__all__ = ["evaluate", "init", "rescore", "tracks", "verify"]
