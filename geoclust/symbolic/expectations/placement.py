"""Unconstrained coordinates y for a sample space, and a density's mode and scale in them."""

import functools
from collections.abc import Callable

import numpy as np
import sympy

from geoclust.symbolic.domains.spaces import Domain, Space, matrix_order
from geoclust.symbolic.formulas import Array, array_function
from geoclust.symbolic.log_densities import nesting

Height = Callable[[Array], Array]
"""The logarithm of a density in y, for a column of coordinates at each point."""


def place(space: Space, y: Array) -> tuple[Array, Array]:
    """Return the points that unconstrained coordinates stand for, and log |∂x/∂y|.

    The ends of an interval may be formulas in the variables that `nesting` puts before it.
    """
    x: dict[sympy.Symbol, Array] = {}
    rows, log_volume = dict(zip(space.coordinates, y, strict=True)), np.zeros(y.shape[1])
    for group in map(space.__getitem__, nesting(space)):
        own, domain = np.array([rows[symbol] for symbol in group.coordinates]), group.domain
        joint = {"simplex": _simplex, "positive-definite": _matrix}.get(domain.shape)
        values, logs = joint(own) if joint else _scalar(own[0], domain, x)
        x |= zip(group.symbols, np.atleast_2d(values), strict=True)
        log_volume = log_volume + logs
    return np.array([x[symbol] for symbol in space.symbols]), log_volume


def _scalar(y: Array, domain: Domain, outer: dict[sympy.Symbol, Array]) -> tuple[Array, Array]:
    lower, upper = (
        array_function([end], [*outer])(*outer.values())[0] if end.free_symbols else float(end)
        for end in domain.ends
    )
    no_lower, no_upper = domain.lower == -sympy.oo, domain.upper == sympy.oo
    end, inward = (upper, -1) if no_lower else (lower, 1)
    if domain.shape == "integers":
        return end + inward * domain.step * y, np.zeros_like(y)
    if no_lower and no_upper:
        return y, np.zeros_like(y)
    if no_lower or no_upper:
        x, logs = end + inward * np.exp(y), y
    else:
        left, right = -np.logaddexp(0, -y), -np.logaddexp(0, y)
        span = upper - lower
        x = np.where(y < 0, lower + span * np.exp(left), upper - span * np.exp(right))
        logs = np.log(span) + left + right
    return x, np.where((x > lower) & (x < upper), logs, -np.inf)


def _simplex(y: Array) -> tuple[Array, Array]:
    """Break a stick: each coordinate is the logit of the share taken from what is left."""
    taken, spared = -np.logaddexp(0, -y), -np.logaddexp(0, y)
    left = np.vstack([np.zeros(y.shape[1]), np.cumsum(spared, axis=0)])
    logs = left + np.vstack([taken, np.zeros(y.shape[1])])
    return np.exp(logs), logs.sum(axis=0)


def _matrix(y: Array) -> tuple[Array, Array]:
    """Form L Lᵀ from the entries of L, with logarithms on its diagonal."""
    order = matrix_order(len(y))
    rows, columns = np.tril_indices(order)
    root = np.zeros((y.shape[1], order, order))
    root[:, rows, columns] = np.where(rows == columns, np.exp(y.T), y.T)
    logs = order * np.log(2) + (order + 1 - np.arange(order)) @ y[rows == columns]
    return (root @ root.mT)[:, rows, columns].T, logs


def finite(logs: Array) -> Array:
    """Return logarithms of weights, where one that overflowed or is undefined weighs nothing."""
    return np.where(np.isfinite(logs), logs, -np.inf)


def frame(height: Height, domains: list[Domain]) -> tuple[Array, Array]:
    """Return the peak, and as columns the axes along which the density falls in about one unit."""
    smooth = [i for i, domain in enumerate(domains) if domain.shape != "integers"]
    centre, axes = np.zeros(len(domains)), np.eye(len(domains))

    def section(axis: int, shifts: Array) -> Array:
        y = np.repeat(centre[:, None], len(shifts), axis=1)
        y[axis] += shifts
        return height(y)

    for i in smooth * (1 if len(domains) == 1 else 2):
        shift, axes[i, i] = _peak(functools.partial(section, i))
        centre[i] += shift
    lines = [i for i in smooth if domains[i] == Domain("interval")]
    if len(lines) > 1:
        _whiten(height, centre, axes, lines)
    return centre, axes


def _peak(height: Height) -> tuple[float, float]:
    """Return where a function of one number is greatest, and how soon it has fallen by a half."""
    points = np.sinh(np.linspace(-25, 25, 500))
    for _ in range(8):
        values = finite(height(points))
        best = points[values.argmax()]
        near = points[values >= values.max() - 0.5]
        if len(near) > 8:
            break
        spacing = np.gradient(points)[values.argmax()]
        points = np.linspace(near[0] - 1.2 * spacing, near[-1] + 1.2 * spacing, 100)
    if not np.isfinite(values.max()) or abs(best) > 1e10:
        return 0.0, 1.0
    return best, min(max(np.ptp(near) / 2, 1e-12), 1e6)


def _whiten(height: Height, centre: Array, axes: Array, lines: list[int]) -> None:
    """Turn the axes of the unbounded variables to those of the normal that fits at the peak."""
    steps = axes[:, lines] / 2
    a, b = steps[:, :, None], steps[:, None, :]

    def at(offsets: Array) -> Array:
        return height(centre[:, None] + offsets.reshape(len(centre), -1)).reshape(offsets.shape[1:])

    precision = (at(a - b) + at(b - a) - at(a + b) - at(-a - b)) / 4
    if np.isfinite(precision).all() and np.linalg.eigvalsh(precision)[0] > 0:
        centre += steps @ np.linalg.solve(precision, (at(steps) - at(-steps)) / 2)
        axes[:, lines] = steps @ np.linalg.inv(np.linalg.cholesky(precision)).T
