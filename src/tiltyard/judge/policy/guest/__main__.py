"""Serves the `policy.py` of the working folder to the judge, over standard input and output.

The arguments are further folders to import from.
"""

import gc
import sys

sys.path += sys.argv[1:]
del sys.argv[1:]
gc.disable()  # Collecting while modules load would take a sixth of the start.

from .server import serve  # noqa: E402 (its imports may lie in those folders)

gc.freeze()
gc.enable()
serve()
