"""Pages for people: each is one file that works offline, and in which all text stays text."""

from tiltyard.results.reports.pages import (
    episode_page,
    featured,
    leaderboard_page,
    public_page,
    run_page,
    tournament_page,
)
from tiltyard.results.reports.playback import animation

__all__ = [
    "animation",
    "episode_page",
    "featured",
    "leaderboard_page",
    "public_page",
    "run_page",
    "tournament_page",
]
