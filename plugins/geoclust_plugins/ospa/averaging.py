"""The averaging step of Algorithm 2 of Baum et al., for any order p."""

import math
from typing import Any

import numpy as np

from geoclust.kernels import Floats, kernel, root_power, subroutine
from geoclust_plugins.ospa.matching import ORDER, Rule, divisor

# For p < 2 a partner's weight grows without bound as it comes near; nearer than this share of
# the distance between the sets, it grows no more.
_NEAREST = 1e-8


@kernel
def add_offsets(sets: Any, centre: Floats, matching: Any, rule: Rule, offsets: Floats) -> float:
    """Add u·(x − y) and u to the row of ``offsets`` of each point y, for each of its partners x.

    With u = w (‖x − y‖ / distance)ᵖ⁻² / divisor, the first sum is −½ the gradient of the cost
    Σ w · distance². Return the square root of that cost.
    """
    (values, starts, stops, weights), (partners, distances) = sets, matching
    size, dimension = centre.shape
    p, spread = rule[ORDER], 0.0
    for i in range(len(starts)):
        spread = math.hypot(spread, math.sqrt(weights[i]) * distances[i])
        share = weights[i] / divisor(stops[i] - starts[i], size, rule)
        for point in range(size):
            if partners[i, point] < 0:
                continue
            row, u = starts[i] + partners[i, point], share
            if p != 2 and distances[i] > 0:
                square = squared_gap(values, row, centre, point, distances[i])
                square = max(square, _NEAREST**2)
                u *= root_power(square, p) / square
            for axis in range(dimension):
                offsets[point, axis] += u * (values[row, axis] - centre[point, axis])
            offsets[point, dimension] += u
    return spread


@subroutine
def squared_gap(a: Floats, i: int, b: Floats, j: int, unit: float) -> float:
    """Return (‖a[i] − b[j]‖ / unit)²."""
    total = 0.0
    for axis in range(a.shape[1]):
        offset = (a[i, axis] - b[j, axis]) / unit
        total += offset * offset
    return total


@kernel
def shifted(centre: Floats, offsets: Floats, p: float, size: float) -> Floats:
    """Return the centre with each point moved the fraction ``size`` of the way to its partners.

    Above p = 2 the cost curves up to p − 1 times as fast as the offsets say, so the way is shorter.
    """
    size /= max(1.0, p - 1)
    count, dimension = centre.shape
    moved = np.empty((count, dimension))
    for point in range(count):
        mass = offsets[point, dimension]
        for axis in range(dimension):
            offset = offsets[point, axis] / mass if mass > 0 else 0.0
            moved[point, axis] = centre[point, axis] + size * offset
    return moved
