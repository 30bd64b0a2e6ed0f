"""One episode: its match, its log, its play and its replay."""
