"""Plays submissions on tracks, and scores them by replaying their logs."""
