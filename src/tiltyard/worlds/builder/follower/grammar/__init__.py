"""Carries out plain instructions by rule, with no training.

`words` turns the text into tokens. `clauses` parses those into the records of `syntax`, through
the readers that it extends: `materials`, `places`, `references` and `cursor`. `board` and `sites`
find the cells that a phrase points at, and `verbs` hands each clause to `building`, `changing`,
`moving` or `resizing`.
"""

from tiltyard.worlds.builder.follower.grammar.verbs import follow, parse

__all__ = ["follow", "parse"]
