"""Gymnasium, vector and PettingZoo environments for any track or world."""

from tiltyard.envs.making import make_env, make_parallel, make_vec

__all__ = ["make_env", "make_parallel", "make_vec"]
