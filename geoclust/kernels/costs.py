"""Powers of Euclidean distances: singly, and in the layout that `assign` reads."""

import math

from geoclust.kernels.arrays import Floats
from geoclust.kernels.compiler.jit import reduction, subroutine
from geoclust.kernels.compiler.simd import WIDTH, load, padded, repeat, store

_MAX_MULTIPLIED = 64


@reduction
def squared_gap(a: Floats, b: Floats) -> float:
    """Return ‖a − b‖² of two vectors."""
    total = 0.0
    for axis in range(len(a)):
        total += (a[axis] - b[axis]) ** 2
    return total


@subroutine
def transpose_points(points: Floats, columns: Floats) -> None:
    """Copy (n, d) points into the flat array ``columns``, as d rows of ``padded(n)``."""
    count, dimension = points.shape
    stride = padded(count)
    for axis in range(dimension if count else 0):
        store(columns, (axis + 1) * stride - WIDTH, repeat(0.0))
    for j in range(count):
        for axis in range(dimension):
            columns[axis * stride + j] = points[j, axis]


@subroutine
def fill_costs(
    points: Floats, columns: Floats, count: int, unit: float, p: float, limit: float, costs: Floats
) -> None:
    """Set ``costs[i * padded(count) + j]`` to (‖points[i] − point j of columns‖ / unit)ᵖ.

    A cost of ``limit`` or more may be given as infinity, which saves taking its power.
    """
    stride = padded(count)
    inverse = repeat(1 / unit)
    for i in range(len(points)):
        for j in range(0, stride, WIDTH):
            total = repeat(0.0)
            for axis in range(points.shape[1]):
                offset = (load(columns, axis * stride + j) - repeat(points[i, axis])) * inverse
                total = total + offset * offset
            store(costs, i * stride + j, total)
    raise_squares(costs, len(points) * stride, p, limit)


@subroutine
def fill_table_costs(lengths: Floats, unit: float, p: float, limit: float, costs: Floats) -> None:
    """Do what `fill_costs` does, given the table of the distances."""
    m, n = lengths.shape
    for row in range(m):
        for column in range(padded(n)):
            length = lengths[row, column] / unit if column < n else 0.0
            costs[row * padded(n) + column] = length * length
    raise_squares(costs, m * padded(n), p, limit)


@subroutine
def root_power(square: float, p: float) -> float:
    """Return xᵖ given x², without the slow general power where p is a small whole number."""
    if p == 2:
        return square
    if 0 < p <= _MAX_MULTIPLIED and p == int(p):
        power = math.sqrt(square) if int(p) & 1 else 1.0
        for _ in range(int(p) >> 1):
            power *= square
        return power
    return math.pow(square, p / 2)


@subroutine
def raise_squares(squares: Floats, count: int, p: float, limit: float) -> None:
    """Replace the first ``count`` squares by p-th powers, or by infinity from ``limit`` on."""
    if p == 2:
        return
    if p == 1:
        for k in range(count):
            squares[k] = math.sqrt(squares[k])
        return
    bound = limit ** (2 / p)
    for k in range(count):
        squares[k] = root_power(squares[k], p) if squares[k] < bound else math.inf
