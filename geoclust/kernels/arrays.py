"""The two array types that kernels exchange, both C-contiguous, and ways to make them."""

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


def scattered(count: int, most: int) -> Indices:
    """Return all indices below ``count``, or ``most`` that no repeating order resonates with."""
    if count <= most:
        return np.arange(count)
    jitter = np.arange(1, most + 1) ** 2 * (math.sqrt(5) - 1) / 2 % 1
    return np.asarray((np.arange(most) + jitter) * (count / most), np.intp)
