"""Asking back: vague tasks and their answers, IGLU's questions, and the baselines for both."""
