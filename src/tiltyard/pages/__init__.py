"""Pages for people. Each holds its own style and script, and in each all text stays text."""
