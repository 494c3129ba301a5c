"""The two array types that kernels exchange. Both are C-contiguous."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_LINE, _WORTHWHILE = 64, 1024


def aligned(*shape: int) -> Floats:
    """Return scratch memory that starts a cache line, so that no vector load straddles two."""
    if (size := math.prod(shape)) < _WORTHWHILE:
        return np.empty(shape)
    memory = np.empty(size + _LINE // 8)
    start = -memory.__array_interface__["data"][0] % _LINE // 8
    return memory[start : start + size].reshape(shape)
