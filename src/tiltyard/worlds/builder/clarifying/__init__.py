"""Clarifying questions: vague tasks and their answers, IGLU's questions, and the baselines."""
