"""Polynomial interpolation whose nodes are among the very points at which it is wanted.

Gaussian elimination on the Vandermonde matrix picks the nodes and leaves Newton's basis (Bos, De
Marchi, Sommariva and Vianello 2010, "Computing multivariate Fekete and Leja points by numerical
linear algebra"). It takes a third of the nodes of a grid, whose corners hold no points. In return
the matrix has a row for each point, so it serves jobs that are that large anyway.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import lu, solve_triangular

from geoclust.kernels import Floats, Indices

# So many last coefficients, for each axis, stand for those that are left out.
_TAIL = 12
# The degree that an axis needs grows about with this power of the metric along it.
_STIFFNESS = 0.4


class Leja:
    """Interpolates functions of (n, d) points, at ``most`` nodes; ``metric`` is a usual (d, d)."""

    def __init__(self, points: Floats, metric: Floats, most: int) -> None:
        values, axes = np.linalg.eigh(metric)
        x = points @ axes
        widths = np.ptp(x, axis=0) + 1e-300
        self._x = 2 * (x - x.min(axis=0)) / widths - 1
        reach = widths * values**_STIFFNESS
        self._costs = reach.max() / np.maximum(reach, reach.max() / 8)
        self._most, self._tail = min(most, len(points)), _TAIL * points.shape[1]
        self._count = min(4 * self._tail, self._most)
        self._basis, self._nodes = np.empty((len(points), 0)), np.empty(0, np.intp)

    def __call__(self, function: Callable[[Indices], Floats], goal: float) -> Floats | None:
        """Return the (n, outputs) values of a function of some points' indices, or None.

        The error is about ``goal``. Each coefficient is what the earlier ones missed at its node.
        """
        count, values = self._count, np.empty((0, 0))
        while True:
            if count > len(self._nodes):
                self._factorise(min(max(2 * count, 20 * self._tail), self._most))
                values = np.empty((0, 0))
            more = function(self._nodes[len(values) : count])
            values = np.vstack((values, more)) if len(values) else more
            corner = self._basis[self._nodes[:count], :count]
            coefficients = solve_triangular(corner, values, lower=True)
            sizes = np.maximum.accumulate(abs(coefficients).max(axis=1)[::-1])[::-1] + 1e-300
            if sizes[-min(self._tail, count)] <= goal or count == len(self._x):
                self._count = min(int((sizes > goal).sum()) + self._tail, count)
                return np.asarray(self._basis[:, :count] @ coefficients)
            needed = self._needed(sizes, goal)
            if needed > self._most and (count == self._most or len(self._x) > self._most):
                return None
            count = min(max(min(needed, 3 * count), count + self._tail // 2), self._most)

    def _needed(self, sizes: Floats, goal: float) -> int:
        """Return how many nodes would meet a goal, if the error falls geometrically with degree."""
        last, root = max(len(sizes) - self._tail, 2), 1 / self._x.shape[1]
        fall = math.log(sizes[last // 3] / sizes[last]) / (last**root - (last // 3) ** root)
        degree = last**root + math.log(sizes[last] / goal) / max(fall, 1e-3)
        return int(degree ** (1 / root) + self._tail)

    def _factorise(self, count: int) -> None:
        axes = self._x.shape[1]
        highest = (math.factorial(axes) * count * self._costs.prod()) ** (1 / axes)
        degrees = np.indices((highest / self._costs).astype(int) + 1).reshape(axes, -1)
        degrees = degrees[:, (self._costs @ degrees).argsort(kind="stable")[:count]]
        vandermonde = np.ones((count, len(self._x)))
        for x, own in zip(self._x.T, degrees, strict=True):
            polynomials = chebvander(x, own.max()).T
            for row, degree in zip(vandermonde, own, strict=True):
                row *= polynomials[degree]
        places, lower, _ = lu(vandermonde.T, p_indices=True, overwrite_a=True, check_finite=False)
        self._basis, self._nodes = lower[places], places.argsort()[:count]
