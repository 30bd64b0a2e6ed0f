"""The worlds `gymnasium` and `pettingzoo`, which judge anyone's environment."""
