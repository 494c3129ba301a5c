"""Expectations at one point by plain NumPy quadrature, to check every other way of taking them.

Each variable is mapped onto the real line, and the trapezoid rule is applied in t, where the
mapped variable is centre + width · sinh t. Up to three variables get the whole grid. With more,
the grid is sampled, which is still exact for the total of a density that factorises on it.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.errors import InputError
from geoclust.symbolic.components import Component
from geoclust.symbolic.domains import Domain, Group, Space, matrix_order
from geoclust.symbolic.evaluation import Array, array_function
from geoclust.symbolic.kinks import pieces
from geoclust.symbolic.rewriting import with_gamma_ratios

MAX_STATES = 2_000_000
_STEPS = {1: 1 / 256, 2: 1 / 16, 3: 1 / 7}
_SAMPLES = 1 << 15
_DIRECT_TERMS = 4096
_NEGLIGIBLE = 60.0


class Estimate(NamedTuple):
    """Integrals, and a generous bound on the error of each."""

    values: Array
    errors: Array


class Rule(NamedTuple):
    """Nodes, with a row for each variable, and weights that include the density.

    ``rough`` are the weights of a coarser rule on the same nodes.
    """

    nodes: Array
    weights: Array
    rough: Array
    sampled: bool

    def integrate(self, values: Array) -> Estimate:
        """Return the integrals against the density of the rows of ``values``."""
        finite = np.isfinite(values)
        values = np.where(finite, values, 0)
        with np.errstate(all="ignore"):
            terms = values * self.weights
            fine, size = terms.sum(axis=-1), abs(terms).sum(axis=-1)
            lost = ~finite @ self.weights / self.weights.sum()
            errors = abs(fine - values @ self.rough) + size * (1e-13 + 1e3 * lost)
            if self.sampled:
                errors += 5 * terms.std(axis=-1) * np.sqrt(len(self.weights))
        return Estimate(fine, errors)


class _Axis(NamedTuple):
    """Points along one axis, with the logarithms of their weights."""

    points: Array
    log_weights: Array
    rough: Array


def expectations(
    component: Component, formulas: Sequence[sympy.Expr], theta: Sequence[float]
) -> Estimate:
    """Return E[f] at ``theta`` for formulas in a component's variables and coordinates."""
    rule = make_rule(component, theta)
    values = array_function(formulas, component.variables + component.coordinates)
    total = rule.weights.sum()
    estimate = rule.integrate(values(*rule.nodes, *theta))
    return Estimate(estimate.values / total, estimate.errors / total)


def make_rule(component: Component, theta: Sequence[float]) -> Rule:
    """Return the quadrature rule for a component's density at ``theta``."""
    symbols, point = component.variables + component.coordinates, component.at(theta)
    rules = []
    for box, formula in pieces(component):
        function = array_function([with_gamma_ratios(formula, component.sample_space)], symbols)
        space = tuple(
            Group(group.symbols, Domain(shape, lower.xreplace(point), upper.xreplace(point), step))
            for group, (shape, lower, upper, step) in zip(component.sample_space, box, strict=True)
        )
        with np.errstate(all="ignore"):
            rules.append(_box_rule(lambda x, f=function: f(*x, *theta)[0], space))  # type: ignore[misc]
    if not rules:
        return Rule(np.empty((len(component.variables), 0)), np.empty(0), np.empty(0), False)
    nodes, weights, rough, sampled = zip(*rules, strict=True)
    return Rule(np.hstack(nodes), np.hstack(weights), np.hstack(rough), any(sampled))


def _box_rule(log_density: Callable[[Array], Array], space: Space) -> Rule:
    domains = [d for symbols, d in space for _ in symbols[d.shape == "simplex" :]]
    size = len(domains)

    def height(y: Array) -> Array:
        x, log_volume = _place(space, y)
        return log_density(x) + log_volume

    centre, frame = _frame(height, domains)

    def section(axis: int, offsets: Array) -> Array:
        return height(centre[:, None] + frame[:, axis, None] * offsets)

    axes = []
    for i, domain in enumerate(domains):
        whole = domain.shape == "integers"
        axis = _counts(domain, centre[i]) if whole else _line(_STEPS.get(size, 1 / 16))
        axes.append(_trimmed(axis, section(i, axis.points)))
    sampled = size > 3 or math.prod(len(axis.points) for axis in axes) > MAX_STATES
    offsets, log_weights, rough = _sample(axes, section) if sampled else _grid(axes)
    y = centre[:, None] + frame @ offsets
    x, logs = _place(space, y)[0], height(y) + log_weights + np.linalg.slogdet(frame)[1]
    weights = np.exp(np.where(np.isfinite(logs), logs, -np.inf))
    kept = weights > 0
    return Rule(x[:, kept], weights[kept], (weights * rough)[kept], sampled)


def _place(space: Space, y: Array) -> tuple[Array, Array]:
    """Return the points that unconstrained coordinates stand for, and log |∂x/∂y|."""
    x, log_volume, start = [], np.zeros(y.shape[1]), 0
    for symbols, domain in space:
        own = y[start : (start := start + len(symbols) - (domain.shape == "simplex"))]
        place = {"simplex": _simplex, "positive-definite": _matrix}.get(domain.shape)
        values, logs = place(own) if place else _scalar(own[0], domain)
        x.append(np.atleast_2d(values))
        log_volume = log_volume + logs
    return np.vstack(x), log_volume


def _scalar(y: Array, domain: Domain) -> tuple[Array, Array]:
    lower, upper = domain.bounds
    if domain.shape == "integers" or (lower == -np.inf and upper == np.inf):
        return y, np.zeros_like(y)
    if np.isinf(upper - lower):
        x, logs = lower + np.exp(y) if upper == np.inf else upper - np.exp(y), y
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


def _frame(height: Callable[[Array], Array], domains: list[Domain]) -> tuple[Array, Array]:
    """Return the peak, and axes along which the density falls off in about one unit."""
    size = len(domains)
    smooth = [i for i, domain in enumerate(domains) if domain.shape != "integers"]
    centre = np.array([_origin(d) if d.shape == "integers" else 0.1 for d in domains])
    frame = np.eye(size)
    for _ in range(1 if size == 1 else 3):
        for i in smooth:
            shift, frame[i, i] = _peak(
                lambda s, i=i: height(centre[:, None] + np.eye(size)[:, i, None] * s)
            )  # type: ignore[misc]
            centre[i] += shift
    lines = [i for i in smooth if domains[i] == Domain("interval")]
    if len(lines) > 1:
        _whiten(height, centre, frame, lines)
    return centre, frame


def _origin(domain: Domain) -> float:
    return float(domain.lower if domain.lower.is_finite else domain.upper)


def _peak(height: Callable[[Array], Array]) -> tuple[float, float]:
    """Return where a function of one number is greatest, and how soon it has fallen by a half."""
    points = np.sinh(np.linspace(-25, 25, 1001))
    for _ in range(8):
        values = np.nan_to_num(height(points), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        best = int(values.argmax())
        near = points[values >= values[best] - 0.5]
        if len(near) > 8:
            break
        spacing = np.diff(points)[max(best - 1, 0) : best + 1].max()
        points = np.linspace(near[0] - spacing, near[-1] + spacing, 101)
    if not np.isfinite(values[best]) or abs(points[best]) > 1e10:
        return 0.0, 1.0
    return points[best], min(max(np.ptp(near) / 2, 1e-12), 1e6)


def _whiten(
    height: Callable[[Array], Array], centre: Array, frame: Array, lines: list[int]
) -> None:
    """Turn the axes of the unbounded variables to a normal's that has the same shape at the peak."""
    steps = frame[:, lines] / 2
    a, b = steps[:, :, None], steps[:, None, :]

    def at(offsets: Array) -> Array:
        return height(centre[:, None] + offsets.reshape(len(centre), -1)).reshape(offsets.shape[1:])

    precision = (at(a - b) + at(b - a) - at(a + b) - at(-a - b)) / 4
    if np.isfinite(precision).all() and np.linalg.eigvalsh(precision)[0] > 0:
        centre += steps @ np.linalg.solve(precision, (at(steps) - at(-steps)) / 2)
        frame[:, lines] = steps @ np.linalg.inv(np.linalg.cholesky(precision)).T


def _line(step: float) -> _Axis:
    index = np.arange(-int(60 / step), int(60 / step) + 1)
    t = index * step
    return _Axis(np.sinh(t), np.log(step * np.cosh(t)), 2.0 * (index % 2))


def _counts(domain: Domain, origin: float) -> _Axis:
    """Return the integers as offsets from one end; an endless tail fades into an integral."""
    from scipy.special import log_ndtr

    states = float((domain.upper - domain.lower) / domain.step) + 1
    if MAX_STATES < states < np.inf:
        raise InputError(f"The domain {domain} has more than {MAX_STATES:,} values.")
    stride = domain.step if origin == domain.bounds[0] else -domain.step
    if states < np.inf:
        return _Axis(stride * np.arange(states), np.zeros(int(states)), np.ones(int(states)))
    direct = np.arange(2.0 * _DIRECT_TERMS)
    index = np.arange(8000)
    tail = _DIRECT_TERMS / 4 * np.exp(index / 128)

    def share(n: Array) -> Array:
        return 12 * (n / _DIRECT_TERMS - 1)

    logs = [log_ndtr(-share(direct)), log_ndtr(share(tail)) + np.log(tail / 128)]
    rough = [np.ones_like(direct), 2.0 * (index % 2)]
    return _Axis(
        stride * np.concatenate([direct, tail]), np.concatenate(logs), np.concatenate(rough)
    )


def _trimmed(axis: _Axis, heights: Array) -> _Axis:
    """Drop the ends of an axis, where the density along it is negligible."""
    logs = np.nan_to_num(heights + axis.log_weights, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
    kept = np.flatnonzero(logs >= logs.max() - _NEGLIGIBLE)
    if not np.isfinite(logs.max()):
        kept = np.argsort(abs(axis.points))[:1]
    span = slice(max(kept[0] - 2, 0), kept[-1] + 3)
    return _Axis(*(values[span] for values in axis))


def _grid(axes: list[_Axis]) -> tuple[Array, Array, Array]:
    points, logs, rough = (
        np.array(np.meshgrid(*parts, indexing="ij")).reshape(len(axes), -1)
        for parts in zip(*axes, strict=True)
    )
    return points, logs.sum(axis=0), rough.prod(axis=0)


def _sample(
    axes: list[_Axis], section: Callable[[int, Array], Array]
) -> tuple[Array, Array, Array]:
    """Draw nodes of the grid, each axis in proportion to the density along it."""
    rng = np.random.default_rng(0)
    points, log_weights = [], np.full(_SAMPLES, -np.log(_SAMPLES))
    for i, axis in enumerate(axes):
        logs = np.nan_to_num(
            section(i, axis.points) + axis.log_weights, nan=-np.inf, posinf=-np.inf
        )
        shares = np.exp(logs - logs.max())
        shares /= shares.sum()
        levels = (rng.permutation(_SAMPLES) + rng.random(_SAMPLES)) / _SAMPLES
        drawn = np.searchsorted(np.cumsum(shares)[:-1], levels)
        points.append(axis.points[drawn])
        log_weights += axis.log_weights[drawn] - np.log(shares[drawn])
    return np.array(points), log_weights, 2.0 * (np.arange(_SAMPLES) % 2)
