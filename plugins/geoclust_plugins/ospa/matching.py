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
LEAST_UNIT, GREATEST_UNIT = 1e-307, 1e307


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
    scratch = _scratch(area, widest, max(x.shape[1], y.shape[1]))

    left_out = 0
    for k in range(len(i)):
        a, b = x[x_starts[i[k]] : x_stops[i[k]]], y[y_starts[j[k]] : y_stops[j[k]]]
        m, n = len(a), len(b)
        if m * n > most_costs or (m != n and rule[CUTOFF] == math.inf):
            distances[k] = math.inf
            left_out += 1
            continue
        small, large = (b, a) if n <= m else (a, b)
        distances[k] = _solve(small, large, rule, scratch)
        _note_partners(scratch, m, n, partners, k)
    return left_out


@kernel
def match_tables(
    lengths: Floats,
    heights: Indices,
    widths: Indices,
    rule: Rule,
    partners: Indices,
    distances: Floats,
) -> None:
    """Do what `match_sets` does, given each pair's table of lengths, one after the other."""
    area = widest = start = 0
    for k in range(len(heights)):
        m, n = heights[k], widths[k]
        area, widest = max(area, min(m, n) * padded(max(m, n))), max(widest, max(m, n))
    scratch = _scratch(area, widest, 0)
    for k in range(len(heights)):
        m, n = heights[k], widths[k]
        table = lengths[start : start + m * n].reshape(m, n)
        distances[k] = _solve(table.T if n <= m else table, None, rule, scratch)
        _note_partners(scratch, m, n, partners, k)
        start += m * n


@kernel
def _scratch(area: int, widest: int, dimension: int) -> Any:
    shape = ASSIGNMENT_SCRATCH, padded(widest) + WIDTH
    return np.empty(area), np.empty(shape[1] * dimension), np.empty(shape), np.empty(shape, np.intp)


@subroutine
def _note_partners(scratch: Any, m: int, n: int, partners: Indices, k: int) -> None:
    """Copy the partners of the second set, whose points were the rows unless it is the larger."""
    _, _, _, integers = scratch
    for point in range(n if len(partners) else 0):
        partners[k, point] = integers[int(n > m), point]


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
def limit_in(unit: float, rule: Rule) -> float:
    """Return the cost of the cutoff, in units of unitᵖ."""
    return 1.0 if unit == rule[CUTOFF] else math.pow(rule[CUTOFF] / unit, rule[ORDER])


@subroutine
def finer_unit(
    small: Floats, large: Any, partners: Indices, unit: float, located: float, pairs: int
) -> float:
    """Return the longest pair if all costs may have underflowed beside ``unit``, and else that."""
    return unit if located > _FAINT or pairs < len(small) else _longest(small, large, partners)


@subroutine
def _solve(small: Floats, large: Any, rule: Rule, scratch: Any) -> float:
    """Assign the smaller set to the larger, and return their distance.

    If ``large`` is None, ``small`` is the table of the lengths between the two.

    Lengths are in units of the cutoff, unless the costs underflow beside it. Then the unit is the
    longest pair of the last matching, so that no scale, order or cutoff costs any digits.
    """
    (unit, p, _, _), (costs, columns, reals, integers) = rule, scratch
    (m, n), column_of = small.shape, integers[0]
    if large is not None:
        n = len(large)
        kernels.transpose_points(large, columns)
    if unit > GREATEST_UNIT:
        for row in range(m):
            column_of[row] = row
        unit = min(_longest(small, large, column_of), GREATEST_UNIT)
    while True:
        limit = limit_in(unit, rule)
        if large is None:
            kernels.fill_table_costs(small, unit, p, limit, costs)
        else:
            kernels.fill_costs(small, columns, n, unit, p, limit, costs)
        kernels.assign(costs, m, n, limit, reals, integers)
        located, pairs = 0.0, 0
        for row in range(m):
            if column_of[row] >= 0:
                located += costs[row * padded(n) + column_of[row]]
                pairs += 1
        finer = finer_unit(small, large, column_of, unit, located, pairs)
        if finer >= unit:
            return combine(unit, located, pairs, m, n, rule)
        unit = finer


@subroutine
def _longest(small: Floats, large: Any, partners: Indices) -> float:
    longest = LEAST_UNIT
    for row in range(len(small)):
        length = 0.0
        if large is None:
            length = small[row, partners[row]]
        else:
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
