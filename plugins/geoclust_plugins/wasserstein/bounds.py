"""Lower bounds on the distance: from dual potentials or, where plans are quick, from moments.

Any f and g with f(x) + g(y) ≤ c(x, y) bound the cost from below. Those of a coarser problem are
made feasible, and nearly optimal, by taking the greatest f that g allows, and back.
"""

import math

import numpy as np

from geoclust import kernels
from geoclust.kernels import (
    WIDTH,
    Floats,
    Indices,
    kernel,
    lesser,
    load,
    padded,
    repeat,
    store,
    subroutine,
)
from geoclust_plugins.wasserstein.costs import Costs, fill, first_costs
from geoclust_plugins.wasserstein.hierarchy import merged, tree_order
from geoclust_plugins.wasserstein.measures import Measures
from geoclust_plugins.wasserstein.multiscale import whole_potentials

# Below so many costs the distance is as quick as a bound.
# The coarse problem has at most the second number.
_LEAST_COSTS, _MOST_COARSE_COSTS = 1 << 10, 1 << 17
# The rounding of potentials, where no arc costs more than 1.
_ROUNDING = 1e-13
# That of moments, beside their size, and a bound whose squares may have underflowed.
_MOMENT_ROUNDING, _LEAST_BOUND = 1e-10, 1e-140


def lower_bounds(X: Measures, Y: Measures, i: Indices, j: Indices, p: float) -> Floats:
    """Return at most the distance from each ``X[i[k]]`` to ``Y[j[k]]``."""
    bounds = np.zeros(len(i))
    _fill_bounds(X.values, X.starts[i], X.stops[i], Y.values, Y.starts[j], Y.stops[j], p, bounds)
    return bounds


@kernel
def _fill_bounds(
    X: Floats,
    starts: Indices,
    stops: Indices,
    Y: Floats,
    y_starts: Indices,
    y_stops: Indices,
    p: float,
    out: Floats,
) -> None:
    by_moments, by_potentials = -1, -1
    coarse_a, moments_a = X[:0], np.empty(0)
    coarse, moments = {-1: coarse_a}, {-1: moments_a}
    for k in range(len(out)):
        a, b = X[starts[k] : stops[k]], Y[y_starts[k] : y_stops[k]]
        if len(a) * len(b) < _LEAST_COSTS or X.shape[1] == 2:
            if starts[k] != by_moments:
                by_moments, moments_a = starts[k], _moments(a)
            if y_starts[k] not in moments:
                moments[y_starts[k]] = _moments(b)
            out[k] = _moment_bound(a[0], moments_a, b[0], moments[y_starts[k]], p)
            continue
        if starts[k] != by_potentials:
            by_potentials, coarse_a = starts[k], merged(a, tree_order(a))
        if y_starts[k] not in coarse:
            coarse[y_starts[k]] = merged(b, tree_order(b))
        rows, columns, costs = coarse_a, coarse[y_starts[k]], first_costs(a, b, p)
        while len(rows) * len(columns) > _MOST_COARSE_COSTS:
            rows, columns = (
                merged(rows, np.arange(len(rows))),
                merged(columns, np.arange(len(columns))),
            )
        f = _greatest(a, columns, whole_potentials(rows, columns, costs), costs)
        g = _greatest(b, a, f, costs)
        cost = (_greatest(a, b, g, costs) * a[:, -1]).sum() + (g * b[:, -1]).sum() - _ROUNDING
        out[k] = costs.unit * cost ** (1 / p) if cost > 0 else 0.0


@kernel
def _moments(atoms: Floats) -> Floats:
    """Return the mean's offset from the first atom, and then the standard deviation."""
    moments = np.zeros(atoms.shape[1])
    for axis in range(len(moments) - 1):
        mean = variance = 0.0
        for k in range(len(atoms)):
            mean += atoms[k, -1] * (atoms[k, axis] - atoms[0, axis])
        for k in range(len(atoms)):
            variance += atoms[k, -1] * (atoms[k, axis] - atoms[0, axis] - mean) ** 2
        moments[axis], moments[-1] = mean, moments[-1] + variance
    moments[-1] = math.sqrt(moments[-1])
    return moments


@subroutine
def _moment_bound(a: Floats, ours: Floats, b: Floats, theirs: Floats, p: float) -> float:
    """Return the gap of the means and, from p = 2, of the deviations (Gelbrich 1990)."""
    square, scale = (ours[-1] - theirs[-1]) ** 2 if p >= 2 else 0.0, ours[-1] + theirs[-1]
    for axis in range(len(ours) - 1):
        square += (a[axis] - b[axis] + ours[axis] - theirs[axis]) ** 2
        scale += abs(a[axis] - b[axis]) + abs(ours[axis]) + abs(theirs[axis])
    bound = math.sqrt(square) - _MOMENT_ROUNDING * scale
    return bound if _LEAST_BOUND < bound < math.inf else 0.0


@kernel
def _greatest(ours: Floats, theirs: Floats, potentials: Floats, costs: Costs) -> Floats:
    """Return the greatest potentials of our atoms that theirs allow: the c-transform."""
    n, size = len(ours), padded(len(ours))
    columns, row, least = np.empty(size * ours.shape[1]), np.empty(size), np.full(size, math.inf)
    kernels.transpose_points(ours[:, :-1], columns)
    for k in range(len(theirs)):
        fill(theirs[k : k + 1], columns, n, costs, row)
        for at in range(0, size, WIDTH):
            store(least, at, lesser(load(row, at) - repeat(potentials[k]), load(least, at)))
    return least[:n]
