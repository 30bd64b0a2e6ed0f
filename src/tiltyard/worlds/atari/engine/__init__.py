"""Atari's compiled step and pictures. The environments and the judge all run these."""
