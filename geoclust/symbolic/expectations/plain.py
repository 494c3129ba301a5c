"""Expectations at one point by plain NumPy quadrature, to check every other way of taking them.

Each variable is mapped onto the real line, and the trapezoid rule is applied in t, where the
mapped variable is centre + width · sinh t. Up to three variables get the whole grid. With more,
the grid is sampled, which is still exact for the total of a density that factorises on it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geoclust.symbolic.domains import Domain
from geoclust.symbolic.expectations import axes
from geoclust.symbolic.expectations.placement import finite, frame, place
from geoclust.symbolic.formulas import Array, array_function
from geoclust.symbolic.log_densities import Component, Piece, pieces, rewriting

_STEPS = {1: (1 / 256, 1 / 8192), 2: (1 / 16, 1 / 64), 3: (1 / 7,)}
"""The steps to try in turn, by the number of variables."""


class Estimate(NamedTuple):
    """Integrals, and a generous bound on the error of each."""

    values: Array
    errors: Array


class Rule(NamedTuple):
    """Nodes, with a row for each variable, and weights that include the density.

    ``rough`` are the weights of a coarser rule on the same nodes. If the weights are beyond the
    range of floats, both have been divided by exp(``log_scale``).
    """

    nodes: Array
    weights: Array
    rough: Array
    sampled: bool
    log_scale: float = 0.0

    def integrate(self, values: Array) -> Estimate:
        """Return the integrals against the density of the rows of ``values``."""
        known = np.isfinite(values)
        values = np.where(known, values, 0)
        with np.errstate(all="ignore"):
            terms = values * self.weights
            fine, size = terms.sum(axis=-1), abs(terms).sum(axis=-1)
            lost = ~known @ self.weights / self.weights.sum()
            errors = abs(fine - values @ self.rough) + size * (1e-13 + 1e3 * lost)
            if self.sampled:
                errors += 5 * terms.std(axis=-1) * np.sqrt(len(self.weights))
        return Estimate(fine, errors)


def make_rule(component: Component, theta: Sequence[float]) -> Rule:
    """Return the quadrature rule for a component's density at ``theta``."""
    with np.errstate(all="ignore"):
        rules = [_piece_rule(component, piece, theta) for piece in pieces(component)]
    if not rules:
        return Rule(np.empty((len(component.variables), 0)), np.empty(0), np.empty(0), False)
    top = max(rule.log_scale for rule in rules)
    log_scale = top if 600 < abs(top) < np.inf else 0.0
    factors = np.hstack([np.full(len(r.weights), np.exp(r.log_scale - log_scale)) for r in rules])
    nodes, weights, rough, sampled, _ = map(np.hstack, zip(*rules, strict=True))
    return Rule(nodes, weights * factors, rough * factors, bool(sampled.any()), log_scale)


def _piece_rule(component: Component, piece: Piece, theta: Sequence[float]) -> Rule:
    point = component.at(theta)
    box = [Domain(s, a.xreplace(point), b.xreplace(point), step) for s, a, b, step in piece.domains]
    space = component.sample_space.within(box)
    formula = rewriting.with_gamma_ratios(piece.log_density, component.sample_space)
    log_density = array_function([formula], component.variables + component.coordinates)

    def height(y: Array) -> Array:
        x, log_volume = place(space, y)
        return log_density(*x, *theta)[0] + log_volume  # type: ignore[no-any-return]

    domains = [group.domain for group in space for _ in group.coordinates]
    centre, directions = frame(height, domains)

    def framed(offsets: Array) -> Array:
        return height(centre[:, None] + directions @ offsets) + np.linalg.slogdet(directions)[1]  # type: ignore[no-any-return]

    for step in _STEPS.get(len(domains), [1 / 16]):
        lines = [axes.counts(d) if d.shape == "integers" else axes.line(step) for d in domains]
        (offsets, log_weights, rough), sampled = axes.product(lines, framed)
        logs = finite(framed(offsets) + log_weights)
        weights = np.exp(logs - logs.max())
        if sampled or abs(weights @ (1 - rough)) < 1e-7 * weights.sum():
            break
    kept = weights > 0
    nodes = place(space, centre[:, None] + directions @ offsets[:, kept])[0]
    return Rule(nodes, weights[kept], (weights * rough)[kept], sampled, logs.max())
