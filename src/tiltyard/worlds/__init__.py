"""The built-in worlds, and the parts of an environment that they have in common."""
