"""Plays an episode of each world, and saves it as the moving picture of that world's page.

python tools/make_pictures.py
"""

import tempfile
from pathlib import Path

from PIL import Image, ImageSequence

import tiltyard

PICTURES = Path(__file__).parents[1] / "docs/pictures"
MAX_FRAMES, MAX_SIZE = 90, (640, 300)
# What is played, and the share of the episode that is shown.
EPISODES = {
    "builder": ({"track": "builder-oracle", "baseline": "oracle", "seed": 3}, 1),
    "atari": ({"track": "atari-boxing", "baseline": "scripted", "opponent": "random"}, 0.18),
    "trifinger": ({"track": "trifinger-lift", "baseline": "planner"}, 0.36),
    "milp": ({"track": "milp-branching", "baseline": "pseudocost"}, 1),
}


def make(world: str, episode: dict, share: float, folder: Path) -> None:
    """Save the longest of a few episodes."""
    limit = 8 if world == "builder" else 1
    result = tiltyard.evaluate(**episode, limit=limit, output_dir=folder, playback=False)
    log = max(result.episodes, key=lambda each: each.steps).log
    _, gif = tiltyard.view(folder / "output" / log, output_dir=folder)
    frames = [each.convert("RGB") for each in ImageSequence.Iterator(Image.open(gif))]
    frames = frames[: round(share * len(frames))]
    first, *others = frames[:: -(-len(frames) // MAX_FRAMES)] + frames[-1:]
    for frame in (first, *others):
        frame.thumbnail(MAX_SIZE)
    durations = [100] * len(others) + [1500]
    path = PICTURES / f"{world}.webp"
    first.save(path, save_all=True, append_images=others, duration=durations, quality=60)


if __name__ == "__main__":
    for name, (settings, shown) in EPISODES.items():
        with tempfile.TemporaryDirectory() as scratch:
            make(name, settings, shown, Path(scratch))
