"""HTML pages. Each embeds its own style and script, and escapes all text from a run."""
