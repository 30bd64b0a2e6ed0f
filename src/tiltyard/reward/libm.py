"""The `math` functions on arrays. NumPy's own can differ from Python's in the last bit."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import kernel

Floats = NDArray[np.float64]


@cache
def elementwise(name: str) -> Callable[[Floats], Floats]:
    """Return a compiled loop over the C function that `math` calls for this name."""
    function = getattr(math, name)

    def loop(values: Floats) -> Floats:
        results = np.empty(len(values))
        for row in range(len(values)):
            results[row] = function(values[row])
        return results

    loop.__qualname__ = name
    return kernel(loop)
