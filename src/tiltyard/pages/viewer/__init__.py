"""The viewer: linked pages over a folder of runs, served on loopback or written as files."""
