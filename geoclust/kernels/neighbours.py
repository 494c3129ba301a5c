"""Find the points near a place, `WIDTH` of them at a time.

The points are packed as the leaves of an R-tree are by sort-tile-recursive: in strips across one
axis, and each strip in blocks along a second. A poor packing costs time, and never a neighbour.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.kernels.arrays import Floats, Indices
from geoclust.kernels.compiler.jit import inlined, kernel, subroutine
from geoclust.kernels.compiler.simd import WIDTH, any_lane, below, load, padded, repeat, store

# Coordinates are ranked by so many digits of so many bits. A key has a point's number below them.
_DIGITS, _BITS, _NUMBER_BITS = 3, 8, 36
_PROBES = 64
_FLOOR, _CEILING = 0, 1


class Blocks(NamedTuple):
    """Place k holds the point ``order[k]``, and a block is `WIDTH` places."""

    order: Indices
    columns: Floats
    """The places as `transpose_points` lays them out, padded with infinity."""
    axes: tuple[int, int]
    per_strip: int
    strips: Floats
    """A floor and a ceiling of each strip on the first axis. Neither ever falls."""
    bounds: Floats
    """The same of each block on the second axis, within its strip."""


@kernel
def pack_blocks(points: Floats) -> Blocks:
    """Return (n, d) points, at least one, in blocks that are compact along the two widest axes."""
    count, dimension = points.shape
    across, along, aspect = _widest_axes(points)
    stride, blocks = padded(count), padded(count) // WIDTH
    per_strip = max(int(math.sqrt(blocks * aspect) + 0.5), 1)
    size = per_strip * WIDTH
    strip_of, order = np.empty(count, np.intp), np.empty(count, np.intp)
    places, ranked = np.empty(-(-count // size), np.intp), _ranked(points, across)
    for strip in range(len(places)):
        places[strip] = strip * size
        for point in ranked[strip * size : (strip + 1) * size]:
            strip_of[point] = strip
    for point in _ranked(points, along):
        order[places[strip_of[point]]] = point
        places[strip_of[point]] += 1

    columns = np.empty(dimension * stride)
    for axis in range(dimension):
        for k in range(stride):
            columns[axis * stride + k] = points[order[k], axis] if k < count else math.inf
    strips, bounds = np.empty((2, len(places))), np.empty((2, blocks))
    _fill_bounds(columns[across * stride :][:count], size, strips, 0)
    for strip in range(len(places)):
        values = columns[along * stride :][:count][strip * size : (strip + 1) * size]
        _fill_bounds(values, WIDTH, bounds, strip * per_strip)
    return Blocks(order, columns, (across, along), per_strip, strips, bounds)


@subroutine
def near_blocks(blocks: Blocks, points: Floats, radius: float, found: Indices) -> int:
    """List the first places of the blocks that may be near any of the points, and count them."""
    _, _, (across, along), per_strip, strips, bounds = blocks
    extent, count = _extent(points, along), 0
    start, stop = _within(strips, 0, strips.shape[1], _extent(points, across), radius)
    for strip in range(start, stop):
        end = min((strip + 1) * per_strip, bounds.shape[1])
        first, last = _within(bounds, strip * per_strip, end, extent, radius)
        for block in range(first, last):
            found[count] = WIDTH * block
            count += 1
    return count


@inlined
def near_squares(
    blocks: Blocks,
    found: Indices,
    point: Floats,
    unit: float,
    bound: float,
    firsts: Indices,
    squares: Floats,
) -> int:
    """List those of the blocks ``found`` that have a (distance / unit)² below ``bound``.

    Each takes one of ``firsts`` and `WIDTH` of ``squares``, which have room for all that were
    found. Return their number.
    """
    columns, stride, inverse, count = blocks.columns, padded(len(blocks.order)), repeat(1 / unit), 0
    for first in found:
        total = repeat(0.0)
        for axis in range(len(point)):
            offset = (load(columns, axis * stride + first) - repeat(point[axis])) * inverse
            total = total + offset * offset
        firsts[count] = first
        store(squares, WIDTH * count, total)
        count += any_lane(below(total, repeat(bound)))
    return count


@subroutine
def _widest_axes(points: Floats) -> tuple[int, int, float]:
    """Return the two axes along which a few points lie farthest apart, and the spreads' ratio."""
    across = along = 0
    first = second = 0.0
    for axis in range(points.shape[1]):
        spread = 0.0
        for k in range(0, len(points), len(points) // _PROBES + 1):
            spread += abs(points[k, axis] - points[(k + 1) * 7919 % len(points), axis])
        if spread > first:
            across, along, first, second = axis, across, spread, first
        elif spread > second:
            along, second = axis, spread
    return across, along, second / first if 0 < first < math.inf else 1.0


@kernel
def _ranked(points: Floats, axis: int) -> Indices:
    """Return the points in the order of their rounded coordinates, by a radix sort."""
    count, mask, (low, high) = len(points), (1 << _BITS) - 1, _extent(points, axis)
    # Halves, since a difference of two floats can overflow.
    scale = ((1 << _BITS * _DIGITS) - 2) / max(high / 2 - low / 2, 1e-300)
    keys, spare = np.empty(count, np.intp), np.empty(count, np.intp)
    places = np.zeros((_DIGITS, mask + 1), np.intp)
    for k in range(count):
        rounded = int((points[k, axis] / 2 - low / 2) * scale)
        keys[k] = rounded << _NUMBER_BITS | k
        for digit in range(_DIGITS):
            places[digit, rounded >> _BITS * digit & mask] += 1
    for digit in range(_DIGITS):
        total = 0
        for value in range(mask + 1):
            total, places[digit, value] = total + places[digit, value], total
        for key in keys:
            value = int(key) >> _NUMBER_BITS + _BITS * digit & mask
            spare[places[digit, value]] = key
            places[digit, value] += 1
        keys, spare = spare, keys
    for k in range(count):
        keys[k] &= (1 << _NUMBER_BITS) - 1
    return keys


@subroutine
def _extent(points: Floats, axis: int) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for i in range(len(points)):
        low, high = min(low, points[i, axis]), max(high, points[i, axis])
    return low, high


@subroutine
def _fill_bounds(values: Floats, size: int, bounds: Floats, first: int) -> None:
    """For each run of ``size`` values, note the least from it on and the greatest up to it."""
    low, high, runs = math.inf, -math.inf, -(-len(values) // size)
    for run in range(runs):
        back = runs - 1 - run
        for value in values[run * size : (run + 1) * size]:
            high = max(high, value)
        for value in values[back * size : (back + 1) * size]:
            low = min(low, value)
        bounds[_FLOOR, first + back], bounds[_CEILING, first + run] = low, high


@subroutine
def _within(
    bounds: Floats, start: int, stop: int, extent: tuple[float, float], radius: float
) -> tuple[int, int]:
    """Return the range of the runs that come within ``radius`` of an extent, by bisection."""
    (low, high), first, last, left = extent, start, start, stop - start
    while left > 1:
        half = left >> 1
        first += half * (low - bounds[_CEILING, first + half - 1] > radius)
        last += half * (bounds[_FLOOR, last + half - 1] - high <= radius)
        left -= half
    first += low - bounds[_CEILING, first] > radius
    return first, last + (bounds[_FLOOR, last] - high <= radius)
