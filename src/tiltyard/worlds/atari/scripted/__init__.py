"""The baseline `scripted`: one player for each game that has named state."""
