"""Polynomials on [0, 1], held by their values at Gauss–Lobatto nodes.

Collocation at these nodes is a Galerkin method, so the errors of a length and of an end velocity
are about the square of the curve's. A level is a rung on the ladder of degrees.
"""

import functools

import numpy as np
from numpy.polynomial import legendre

from geoclust.kernels import Floats, reduction, subroutine
from geoclust.kernels.compiler import simd

COUNTS = np.array([4, 6, 8, 10, 13, 16, 20, 26, 34, 46, 64, 90, 128, 180, 256, 360, 512]) + 1
"""The number of nodes at each level."""
TOPS = (11, len(COUNTS) - 1)
"""The highest level tried at first, whose tables are built at once, and the highest of all."""
_FIRST = np.cumsum(COUNTS) - COUNTS

DERIVATIVE, INTEGRAL, GREEN, FROM_BELOW, VECTORS = range(5)
NODES, WEIGHTS, BARYCENTRIC, LAST_MODE, NEXT_TO_LAST_MODE = range(5)


@functools.cache
def tables(top: int) -> Floats:
    """Return each level's matrices, transposed, one under the other, and its vectors as rows.

    GREEN solves −y″ = f with y(0) = y(1) = 0, and FROM_BELOW interpolates from the level below.
    """
    table = np.zeros((5, _FIRST[top] + COUNTS[top], simd.padded(COUNTS[top])))
    analysis = np.eye(1)
    for first, count in zip(_FIRST[: top + 1], COUNTS, strict=False):
        degree, matrices = count - 1, table[:, first : first + count, :count].mT
        x = _lobatto(degree)
        values = legendre.legvander(x, count)
        highest = values[:, degree]
        weights = 1 / (degree * count * highest**2)
        matrices[FROM_BELOW, :, : len(analysis)] = values[:, : len(analysis)] @ analysis
        analysis = values[:, :count].T * weights / (weights @ values[:, :count] ** 2)[:, None]
        derivative = 2 * highest[:, None] / highest / (x[:, None] - x + np.eye(count))
        derivative -= np.diag(derivative.sum(axis=1))
        matrices[DERIVATIVE] = derivative
        matrices[INTEGRAL] = values @ legendre.legint(analysis, lbnd=-1, scl=0.5)
        matrices[GREEN, 1:-1, 1:-1] = -np.linalg.inv((derivative @ derivative)[1:-1, 1:-1])
        matrices[VECTORS].T[:5] = (x + 1) / 2, weights, 1 / highest, analysis[-1], analysis[-2]
    return table


def _lobatto(degree: int) -> Floats:
    """Return ±1 and the roots of P′, as the eigenvalues of their Jacobi matrix."""
    k = np.arange(1, degree - 1)
    roots = np.linalg.eigvalsh(np.diag(np.sqrt(k * (k + 2) / ((2 * k + 1) * (2 * k + 3))), -1))
    return np.concatenate(([-1.0], (roots - roots[::-1]) / 2, [1.0]))


@subroutine
def entry(table: Floats, level: int, vector: int, node: int) -> float:
    """Return one entry of a level's NODES, WEIGHTS or another of its vectors."""
    return float(table[VECTORS, _FIRST[level] + vector, node])


@reduction
def dot(a: Floats, b: Floats, count: int) -> float:
    """Return the inner product of the first ``count`` entries."""
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@subroutine
def apply(table: Floats, level: int, matrix: int, d: int, values: Floats, out: Floats) -> None:
    """Apply a level's matrix to each of d polynomials that follow one another in ``values``.

    ``out`` needs room for a few more entries than it is given.
    """
    count = COUNTS[level]
    width = COUNTS[level - 1] if matrix == FROM_BELOW else count
    for k in range(d):
        for first in range(0, count, simd.WIDTH):
            total = simd.repeat(0.0)
            for node in range(width):
                column = simd.load(table[matrix, np.uintp(_FIRST[level] + node)], first)
                total = total + column * simd.repeat(values[np.uintp(k * width + node)])
            simd.store(out, k * count + first, total)


@subroutine
def integral(table: Floats, level: int, values: Floats) -> float:
    """Return a polynomial's integral over [0, 1]."""
    return dot(table[VECTORS, _FIRST[level] + WEIGHTS], values, COUNTS[level])


@subroutine
def tail(table: Floats, level: int, values: Floats) -> float:
    """Return the size of the last two Legendre coefficients, which tells what is unresolved."""
    last = dot(table[VECTORS, _FIRST[level] + LAST_MODE], values, COUNTS[level])
    before = dot(table[VECTORS, _FIRST[level] + NEXT_TO_LAST_MODE], values, COUNTS[level])
    return abs(last) + abs(before)


@reduction
def cardinals(table: Floats, level: int, u: float, out: Floats) -> None:
    """Write the weights whose `dot` with a polynomial's values is its value at ``u``."""
    nodes = table[VECTORS, _FIRST[level] + NODES]
    barycentric = table[VECTORS, _FIRST[level] + BARYCENTRIC]
    total = 0.0
    for node in range(COUNTS[level]):
        gap = u - nodes[node]
        out[node] = barycentric[node] / (gap if gap != 0 else 1e-150)
        total += out[node]
    for node in range(COUNTS[level]):
        out[node] /= total


@subroutine
def copy(source: Floats, target: Floats, count: int) -> None:
    """Copy the first ``count`` entries."""
    for i in range(count):
        target[i] = source[i]


@subroutine
def combine(a: Floats, factor: float, b: Floats, out: Floats, count: int) -> None:
    """Write a + factor · b."""
    for i in range(count):
        out[i] = a[i] + factor * b[i]
