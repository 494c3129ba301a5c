"""Shifts and rescalings of the variables that only move a family's parameters.

They are isometries, so the tensors need only be known where each location is 0 and each scale 1.
"""

import functools
from collections.abc import Container
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.symbolic.domains import Domain, Space
from geoclust.symbolic.expectations.plain import make_rule
from geoclust.symbolic.formulas import Array, array_function, precise_values
from geoclust.symbolic.log_densities import Component

_PROBES = 24
_SPREADS = (4, 8, 16, 28)
_FAR_PROBES, _SUSPECTS = 250, 24


class Reduction(NamedTuple):
    """An isometry from θ to a standard point, whose Jacobian has the diagonal ``stretch``."""

    standard: tuple[sympy.Expr, ...]
    stretch: tuple[sympy.Expr, ...]

    @property
    def shapes(self) -> list[int]:
        """The coordinates in which standard points still differ."""
        return [i for i, value in enumerate(self.standard) if value.free_symbols]


@functools.lru_cache(maxsize=16)
def reduce(component: Component) -> Reduction:
    """Return the isometry that removes every location and scale found."""
    theta = component.coordinates
    standard, stretch = list(theta), [sympy.S.One] * len(theta)
    samples = _samples(component)
    shifts = _generators(component.parameter_space, scaling=False)
    for pivot, row in _symmetries(component, samples, shifts, shifts):
        standard = [x - row.get(t, 0) * pivot for x, t in zip(standard, theta, strict=True)]
    scalings = _generators(component.parameter_space, scaling=True)
    positive = [s for (s, *_), domain in component.parameter_space if domain.lower == 0]
    for pivot, row in _symmetries(component, samples, scalings, positive):
        stretch = [a * pivot ** -row.get(t, 0) for a, t in zip(stretch, theta, strict=True)]
    return Reduction(tuple(a * x for a, x in zip(stretch, standard, strict=True)), tuple(stretch))


def _generators(space: Space, scaling: bool) -> dict[sympy.Symbol, sympy.Expr]:
    """Return the speed of each symbol under a shift or a rescaling, if its domain allows one."""
    line = Domain("interval")
    allowed = [line, line._replace(lower=0), line._replace(upper=0)] if scaling else [line]
    return {
        symbol: symbol if scaling else sympy.S.One
        for symbol, domain in space.domains.items()
        if domain in allowed or (domain.shape == "circle" and not scaling)
    }


def _samples(component: Component) -> Array:
    """Return rows (x, θ) at which the density is not small."""
    rng, rows = np.random.default_rng(0), []
    for theta in component.probes(_PROBES // 4, spread=1.5):
        rule = make_rule(component, theta)
        drawn = rng.choice(len(rule.weights), _PROBES, p=rule.weights / rule.weights.sum())
        rows += [[*x, *theta] for x in rule.nodes.T[drawn]]
    return np.array(rows)


def _symmetries(
    component: Component,
    samples: Array,
    speeds: dict[sympy.Symbol, sympy.Expr],
    pivots: Container[sympy.Symbol],
) -> list[tuple[sympy.Symbol, dict[sympy.Symbol, sympy.Expr]]]:
    """Return the generators on the parameters that a generator on the variables cancels.

    Each moves its own pivot at unit rate, and no other's. The density is invariant if
    Σ c_i speed_i ∂_i l + Σ b_j ∂_j(speed_j p) / p = 0, which is linear in the rates c and b.
    """
    moving = sorted(speeds, key=lambda symbol: symbol not in pivots)
    score = dict(zip(component.coordinates, component.scores, strict=True))
    columns = [speeds[t] * score[t] for t in moving]
    for scaling in (False, True):
        for x, speed in _generators(component.sample_space, scaling).items():
            columns.append(speed * component.in_coordinates.diff(x) + speed.diff(x))
    if not moving or len(columns) == len(moving) or any(c.has(sympy.Derivative) for c in columns):
        return []
    values = array_function(columns, component.variables + component.coordinates)(*samples.T).T
    values = values[np.isfinite(values).all(axis=1)]
    values /= np.linalg.norm(values, axis=1, keepdims=True).clip(1e-300)
    _, singular, directions = np.linalg.svd(values, full_matrices=False)
    null = sympy.Matrix(directions[singular < 1e-9 * singular[0]])
    rows, leading = null.rref(iszerofunc=lambda x: bool(abs(x) < 1e-7))
    found = []
    for i, column in enumerate(leading):
        rates = [_simple(rate) for rate in rows[i, :]]
        own = rates[: len(moving)]
        usable = (
            all(r.is_Rational for r in own) and column < len(moving) and moving[column] in pivots
        )
        if usable and _cancel_far_out(component, columns, rates):
            found.append((moving[column], dict(zip(moving, own, strict=True))))
    return found


def _simple(rate: sympy.Expr) -> sympy.Expr:
    """Return the simple fraction that a rate is, if it is one."""
    fraction = sympy.Rational(rate).limit_denominator(12)
    return fraction if abs(rate - fraction) < 1e-7 else rate


@np.errstate(all="ignore")
def _cancel_far_out(
    component: Component, columns: list[sympy.Expr], rates: list[sympy.Expr]
) -> bool:
    """Return whether a symmetry that holds at ordinary points holds all over the domains.

    A change of law at x = 365 breaks a symmetry, though no ordinary point gives it any weight.
    """
    terms = [rate * column for rate, column in zip(rates, columns, strict=True) if rate]
    symbols, rng = component.variables + component.coordinates, np.random.default_rng(0)
    x, theta = (
        space.points_at_spreads(rng, _FAR_PROBES, _SPREADS)
        for space in (component.sample_space, component.parameter_space)
    )
    free = [symbol in component.coordinates for symbol in component.parameter_space.symbols]
    points = np.hstack([x, theta[:, free]])

    def fail(values: Array) -> np.ndarray:
        return np.asarray(abs(values.sum(axis=0)) > 1e-6 * abs(values).sum(axis=0) + 1e-20)

    # Floating point finds the suspects, of which most are only its own rounding.
    suspects = points[fail(array_function(terms, symbols)(*points.T))]
    chosen = suspects[:: len(suspects) // _SUSPECTS + 1]
    return not any(fail(precise_values(terms, symbols, point)) for point in chosen)
