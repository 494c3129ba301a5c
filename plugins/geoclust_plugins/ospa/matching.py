"""Optimal matchings between sets, and the distances that they give."""

import math
from typing import Any, TypeAlias

import numpy as np

from geoclust import kernels
from geoclust.kernels import ASSIGNMENT_SCRATCH, WIDTH, Floats, Indices, kernel, padded, subroutine

Rule: TypeAlias = tuple[float, float, float, float]
"""The cutoff, the order p, GOSPA's alpha, and 1 to divide by the larger size as OSPA does.

Numba takes far longer to recognise a named tuple, so the names are those of the indices.
"""
CUTOFF, ORDER, ALPHA, AVERAGED = range(4)

# Below this sum, costs that underflowed to 0 could have decided the matching.
_FAINT = 1e-130
# Units stay between these, so that their reciprocals have all their digits.
LEAST_UNIT, _GREATEST_UNIT = 1e-307, 1e307


@kernel
def match_sets(
    x: Floats,
    x_starts: Indices,
    x_stops: Indices,
    y: Floats,
    y_starts: Indices,
    y_stops: Indices,
    i: Indices,
    j: Indices,
    rule: Rule,
    most_costs: int,
    partners: Indices,
    distances: Floats,
) -> int:
    """Set ``distances[k]`` for set i[k] of x and set j[k] of y, and return how many are left out.

    A pair is left out, as infinity, if it has no finite distance or over ``most_costs`` costs.
    Unless it has no rows, ``partners[k, l]`` gets the point of the x set that is matched with
    point l of the y set, or −1. As in a slice, a stop may lie past the last row.
    """
    area = widest = 0
    for k in range(len(i)):
        m, n = x_stops[i[k]] - x_starts[i[k]], y_stops[j[k]] - y_starts[j[k]]
        m, n = min(m, len(x)), min(n, len(y))
        if m * n <= most_costs:
            area, widest = max(area, min(m, n) * padded(max(m, n))), max(widest, max(m, n))
    widest = padded(widest) + WIDTH
    costs, columns = np.empty(area), np.empty(widest * max(x.shape[1], y.shape[1]))
    reals = np.empty((ASSIGNMENT_SCRATCH, widest))
    integers = np.empty((ASSIGNMENT_SCRATCH, widest), np.intp)
    scratch = costs, columns, reals, integers
    column_of, row_of = integers[0], integers[1]

    left_out = 0
    for k in range(len(i)):
        a, b = x[x_starts[i[k]] : x_stops[i[k]]], y[y_starts[j[k]] : y_stops[j[k]]]
        m, n = len(a), len(b)
        if m * n > most_costs or (m != n and rule[CUTOFF] == math.inf):
            distances[k] = math.inf
            left_out += 1
            continue
        distances[k] = _solve(a, b, rule, scratch)
        for point in range(n if len(partners) else 0):
            partners[k, point] = column_of[point] if n <= m else row_of[point]
    return left_out


@subroutine
def squared_gap(a: Floats, i: int, b: Floats, j: int, unit: float) -> float:
    """Return (‖a[i] − b[j]‖ / unit)²."""
    total = 0.0
    for axis in range(a.shape[1]):
        offset = (a[i, axis] - b[j, axis]) / unit
        total += offset * offset
    return total


@subroutine
def penalty(pairs: float, m: int, n: int, rule: Rule) -> float:
    """Return what the points outside the pairs cost, in units of cutoffᵖ."""
    return min(m, n) - pairs + abs(m - n) / rule[ALPHA]


@subroutine
def divisor(m: int, n: int, rule: Rule) -> int:
    """Return what the sum of the costs is divided by."""
    return max(m, n) if rule[AVERAGED] and m + n else 1


@subroutine
def combine(unit: float, located: float, pairs: int, m: int, n: int, rule: Rule) -> float:
    """Return the distance between sets whose matched pairs cost ``located`` · unitᵖ."""
    cutoff, p, _, _ = rule
    if pairs < max(m, n):
        rescaled = located if unit == cutoff else located * math.pow(unit / cutoff, p)
        unit, located = cutoff, rescaled + penalty(pairs, m, n, rule)
    power = located / divisor(m, n, rule)
    return unit * (math.sqrt(power) if p == 2 else power if p == 1 else math.pow(power, 1 / p))


@subroutine
def _solve(a: Floats, b: Floats, rule: Rule, scratch: Any) -> float:
    """Assign the smaller set, or else ``b``, to the other, and return their distance.

    Lengths are in units of the cutoff, unless the costs underflow beside it. Then the unit is the
    longest pair of the last matching, so that no scale, order or cutoff costs any digits.
    """
    (cutoff, p, _, _), (costs, columns, reals, integers) = rule, scratch
    small, large = (b, a) if len(b) <= len(a) else (a, b)
    m, n, column_of = len(small), len(large), integers[0]
    kernels.transpose_points(large, columns)
    unit = cutoff
    if cutoff > _GREATEST_UNIT:
        for row in range(m):
            column_of[row] = row
        unit = min(_longest(small, large, column_of), _GREATEST_UNIT)
    while True:
        limit = 1.0 if unit == cutoff else math.pow(cutoff / unit, p)
        kernels.fill_costs(small, columns, n, unit, p, limit, costs)
        kernels.assign(costs, m, n, limit, reals, integers)
        located, pairs = 0.0, 0
        for row in range(m):
            if column_of[row] >= 0:
                located += costs[row * padded(n) + column_of[row]]
                pairs += 1
        longest = unit if located > _FAINT or pairs < m else _longest(small, large, column_of)
        if longest >= unit:
            return combine(unit, located, pairs, m, n, rule)
        unit = longest


@subroutine
def _longest(small: Floats, large: Floats, partners: Indices) -> float:
    longest = LEAST_UNIT
    for row in range(len(small)):
        length = 0.0
        for axis in range(small.shape[1]):
            length = math.hypot(length, small[row, axis] - large[partners[row], axis])
        longest = max(longest, length)
    return longest


@kernel
def comparable(a: Floats, b: Floats) -> bool:
    """Return whether two sets have finite points of one dimension."""
    if a.shape[1] != b.shape[1] or not a.shape[1]:
        return False
    finite = True
    for points in (a, b):
        for coordinate in points.flat:
            finite &= math.isfinite(coordinate)
    return finite
