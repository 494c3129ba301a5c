"""Expectations at one point by plain NumPy quadrature, to check every other way of taking them.

Each variable is mapped onto the real line, and the trapezoid rule is applied in t, where the
mapped variable is centre + width · sinh t. Up to three variables get the whole grid. With more,
the grid is sampled, which is still exact for the total of a density that factorises on it.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.symbolic.expectations import axes
from geoclust.symbolic.expectations.placement import finite, frame, place
from geoclust.symbolic.formulas import Array, array_function
from geoclust.symbolic.log_densities import Component, Piece, pieces, rewriting, switches

_STEPS = {1: (1 / 256, 1 / 8192), 2: (1 / 16, 1 / 64), 3: (1 / 7,)}
"""The steps to try in turn, by the number of variables."""


_FAR = 1e5


class Estimate(NamedTuple):
    """Integrals, and a generous bound on the error of each."""

    values: Array
    errors: Array


class Rule(NamedTuple):
    """Nodes, with a row for each variable, and weights that include the density.

    ``rough`` are the weights of a coarser rule on the same nodes. ``beside_kink`` marks the
    nodes next to a kink that could not be located: there the two rules can agree and both be wrong.
    If the weights are beyond the range of floats, both have been divided by exp(``log_scale``).
    """

    nodes: Array
    weights: Array
    rough: Array
    beside_kink: np.ndarray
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
            errors += abs(terms) @ self.beside_kink
            if self.sampled:
                errors += 5 * terms.std(axis=-1) * np.sqrt(len(self.weights))
        return Estimate(fine, errors)


def make_rule(component: Component, theta: Sequence[float], finest: bool = False) -> Rule:
    """Return the quadrature rule for a component's density at ``theta``."""
    with np.errstate(all="ignore"):
        rules = [_piece_rule(component, piece, theta, finest) for piece in pieces(component)]
    if not rules:
        return _nothing(component)
    top = max(rule.log_scale for rule in rules)
    log_scale = top if 600 < abs(top) < np.inf else 0.0
    factors = np.hstack([np.full(len(r.weights), np.exp(r.log_scale - log_scale)) for r in rules])
    nodes, weights, rough, beside, sampled, _ = map(np.hstack, zip(*rules, strict=True))
    return Rule(nodes, weights * factors, rough * factors, beside, bool(sampled.any()), log_scale)


def _nothing(component: Component) -> Rule:
    none = np.empty(0)
    return Rule(np.empty((len(component.variables), 0)), none, none, none > 0, False)


def _end(end: sympy.Expr, point: dict[sympy.Symbol, sympy.Float]) -> sympy.Expr:
    """Return an end at a point. One that a vanishing shape has sent far away is at infinity."""
    value, far = end.xreplace(point), _FAR * (1 + max(map(abs, point.values()), default=0))
    pole = any(power.exp == -1 and power.base in point for power in end.atoms(sympy.Pow))
    return value * sympy.oo if pole and value.is_Float and abs(value) > far else value


def _piece_rule(component: Component, piece: Piece, theta: Sequence[float], finest: bool) -> Rule:
    point = component.at(theta)
    box = [
        d._replace(lower=_end(d.lower, point), upper=_end(d.upper, point)) for d in piece.domains
    ]
    if any(domain.lower == domain.upper and domain.lower.is_infinite for domain in box):
        return _nothing(component)._replace(log_scale=-np.inf)
    space = component.sample_space.within(box)
    formula = rewriting.with_gamma_ratios(piece.log_density, component.sample_space)
    formula = rewriting.with_log1p(formula)
    log_density = array_function([formula], component.variables + component.coordinates)

    def height(y: Array) -> Array:
        x, log_volume = place(space, y)
        return log_density(*x, *theta)[0] + log_volume  # type: ignore[no-any-return]

    domains = [group.domain for group in space for _ in group.coordinates]
    centre, directions = frame(height, domains)

    def framed(offsets: Array) -> Array:
        return height(centre[:, None] + directions @ offsets) + np.linalg.slogdet(directions)[1]  # type: ignore[no-any-return]

    continuous = {x for x, domain in space.domains.items() if domain.shape != "integers"}
    ends = (end for domain in piece.domains for end in domain.ends)
    kinks = [s for s in switches(sympy.Tuple(piece.log_density, *ends)) if s.has(*continuous)]

    def cases(offsets: Array) -> np.ndarray:
        x = place(space, centre[:, None] + directions @ offsets)[0]
        return array_function(kinks, component.variables + component.coordinates)(*x, *theta) > 0

    for step in _STEPS.get(len(domains), [1 / 16])[-finest:]:
        lines = [axes.counts(d) if d.shape == "integers" else axes.line(step) for d in domains]
        (offsets, log_weights, rough), sampled = axes.product(lines, framed)
        logs = finite(framed(offsets) + log_weights)
        weights = np.exp(logs - logs.max()) if logs.max() > -np.inf else np.zeros(len(logs))
        kept = weights > 0
        offsets, weights, rough = offsets[:, kept], weights[kept], rough[kept]
        beside = np.zeros(len(weights), bool)
        if kinks and not sampled:
            beside = _beside_change(
                cases, offsets, [step * (d.shape != "integers") for d in domains]
            )
        if sampled or abs(weights @ (1 - rough)) + weights @ beside <= 1e-7 * weights.sum():
            break
    nodes = place(space, centre[:, None] + directions @ offsets)[0]
    if len(box) == 1:
        # Rounding and trimming cut off what lies nearest to a moving end, where a mean may diverge.
        for end, value in zip(piece.domains[0].ends, box[0].ends, strict=True):
            if end.free_symbols and value.is_finite and len(weights):
                gaps = abs(nodes[0] - float(value))
                faint = (weights < 1e-15) & (gaps < 1e-3 * gaps[weights.argmax()])
                beside |= faint | (gaps < 1e-9 * abs(float(value)))
    return Rule(nodes, weights, weights * rough, beside, sampled, logs.max())


def _beside_change(
    cases: Callable[[Array], np.ndarray], offsets: Array, steps: list[float]
) -> np.ndarray:
    """Return which nodes have a neighbour on the grid at which another case holds."""
    own, beside = cases(offsets), np.zeros(offsets.shape[1], bool)
    for axis, sign in itertools.product(np.flatnonzero(steps), (-1, 1)):
        neighbours = offsets.copy()
        neighbours[axis] = np.sinh(np.arcsinh(offsets[axis]) + sign * steps[axis])
        beside |= (cases(neighbours) != own).any(axis=0)
    return beside
