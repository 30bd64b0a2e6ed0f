"""The API without worker processes, which take a second to start."""

from functools import partial

import tiltyard

verify = partial(tiltyard.verify, workers=0)
evaluate = partial(tiltyard.evaluate, workers=0, playback=False)
