"""Take position and size out of landmark configurations."""

import math
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, kernel
from geoclust.metric import as_stack, require
from geoclust.metric.kinds import Shapes


def preshapes(X: Any, *, keep_size: bool = False) -> tuple[Floats, Floats]:
    """Return the (n, landmarks, d) configurations centred and of unit size, and their (n,) sizes.

    The centroid size is √Σ‖xₗ − x̄‖². With ``keep_size`` the configurations are only centred.
    """
    stack = as_stack(Shapes().unlabel(X, {}), 2)
    if len(stack) and stack.shape[1] < 2:
        raise InputError("A shape needs at least 2 landmarks, as a (landmarks, d) array.")
    centred, sizes = _centre(stack, bool(keep_size))
    if not keep_size:
        require(sizes > 0, "has all its landmarks in one place, so it has no shape")
    return centred, sizes


@kernel
def _centre(X: Floats, keep_size: bool) -> tuple[Floats, Floats]:
    count, landmarks, d = X.shape
    centred, sizes = np.empty(X.shape), np.empty(count)
    for i in range(count):
        # Offsets from the first landmark keep their digits far from the origin, and in units of
        # the largest one their squares stay in range.
        unit = 1e-300
        for axis in range(d):
            centroid = 0.0
            for k in range(landmarks):
                centroid += X[i, k, axis] - X[i, 0, axis]
            centroid /= landmarks
            for k in range(landmarks):
                centred[i, k, axis] = X[i, k, axis] - X[i, 0, axis] - centroid
                unit = max(unit, abs(centred[i, k, axis]))
        total, inverse = 0.0, 1 / unit
        for axis in range(d):
            for k in range(landmarks):
                total += (centred[i, k, axis] * inverse) ** 2
        sizes[i] = unit * math.sqrt(total)
        factor = 1.0 if keep_size else 1 / sizes[i]
        for axis in range(d):
            for k in range(landmarks):
                centred[i, k, axis] *= factor
    return centred, sizes
