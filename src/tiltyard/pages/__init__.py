"""Pages for people: each is one file that works offline, and in which all text stays text."""

from tiltyard.pages.playback import animation
from tiltyard.pages.reports import (
    episode_page,
    featured,
    leaderboard_page,
    public_page,
    run_page,
    tournament_page,
)

__all__ = [
    "animation",
    "episode_page",
    "featured",
    "leaderboard_page",
    "public_page",
    "run_page",
    "tournament_page",
]
