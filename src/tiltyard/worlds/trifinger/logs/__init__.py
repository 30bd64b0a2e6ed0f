"""The logs that scripts write: the environment's own, and the challenge's pickles."""
