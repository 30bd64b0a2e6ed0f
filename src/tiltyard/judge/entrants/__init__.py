"""Who plays: packages, baselines and the caller's own objects."""
