"""A claimed Fisher–Rao distance, tested by the properties that only the true one has.

If |∇d| = 1 and d vanishes on the diagonal, no path is shorter than d. If descending the gradient
from b then leads to a, some path has the length d.
"""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
import sympy

from geoclust.errors import GeoclustError, InputError
from geoclust.symbolic.domains import Group, Space
from geoclust.symbolic.formulas import Array, precise_values
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.log_densities import is_positive_definite, smooth_part
from geoclust.symbolic.verify.extremes import Extremes
from geoclust.symbolic.verify.report import Finding
from geoclust.symbolic.verify.truth import (
    Values,
    constant_factor,
    evaluated,
    judge,
    judge_further,
    probe_points,
    values_at,
)

_SPREADS = (1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3)
_NEAR = 1e-5
_STEP = sympy.Rational(1, 10**10)
_DESCENT = 0.98
_MAX_STEPS = 100
_DECADES = (1.5, 3, 6)


class DistanceCheck:
    """Checks a formula in the parameters of two points, such as mu_1 and mu_2."""

    def __init__(self, geometry: Geometry, claim: object) -> None:
        self._geometry = geometry
        self._formula, self._symbols = _read(geometry, claim)
        self._a, self._b = (probe_points(geometry, _SPREADS, seed) for seed in (1, 2))
        domains = map(geometry.domains.__getitem__, geometry.parameters)
        self._periods = np.array([np.ptp(d.bounds) if d.shape == "circle" else 0 for d in domains])
        self._slopes = [
            (self._formula.xreplace({b: b + _STEP}) - self._formula.xreplace({b: b - _STEP}))
            / (2 * _STEP)
            for b in self._symbols[len(geometry.parameters) :]
        ]

    def findings(self) -> list[Finding]:
        """Return a finding for each property. Paths are followed only if the others hold."""
        values = self._distances(self._a, self._b)
        found = [*self._local_findings(values)]
        sound = all(finding.status == "numerical" for finding in found)
        return [*found, self._check_paths(values)] if sound else found

    def _local_findings(self, values: Array) -> Iterator[Finding]:
        a, b = self._a, self._b
        near = a + _NEAR * (b - a)
        steps = zip(near - a, map(self._metric, (a + near) / 2), strict=True)
        lengths = np.array([np.sqrt(step @ metric @ step) for step, metric in steps])
        name = "is 0 on the diagonal, and agrees with g beside it"
        yield self._judge(name, self._distances(a, near), lengths, near)
        symmetric = self._judge("is symmetric", self._distances(b, a), values, b)
        norms = np.sqrt([np.dot(*gradients) for gradients in map(self._gradients, a, b)])
        ones = np.array([1 if np.isfinite(self._metric(y)).all() else np.nan for y in b])
        yield from self._further(
            symmetric, self._judge("has a gradient of length 1", norms, ones, b)
        )
        for i in np.flatnonzero(self._periods):
            turned = b + self._periods * np.eye(b.shape[1])[i]
            name = f"wraps in {self._geometry.parameters[i]}"
            yield self._judge(name, self._distances(a, turned), values, turned)

    def _further(self, symmetric: Finding, unit_gradient: Finding) -> list[Finding]:
        """Return these two findings, once they have been tried far out and in each branch."""
        if "wrong" in (symmetric.status, unit_gradient.status):
            return [symmetric, unit_gradient]
        formula, symbols, size = self._formula, self._symbols, self._a.shape[1]
        first, second = symbols[:size], symbols[size:]
        mirrored = formula.xreplace(dict(zip(symbols, second + first, strict=True)))
        slopes = [smooth_part(formula.diff(symbol)) for symbol in second]
        ordinary = np.r_[self._a[0], self._b[0]]
        extremes = Extremes(_pairs(self._geometry), [formula, mirrored], ordinary)
        points, found = evaluated([formula, mirrored, *slopes], symbols, extremes, _DECADES)
        (there, error), (back, rounding), *gradient = found
        truth = Values(there, 1e-7 * abs(there) + error + rounding)
        symmetric = judge_further(symmetric, back, truth, symbols, points)
        lengths = map(self._length, np.transpose(gradient, (2, 1, 0)), points[:, size:])
        norms, slack = np.reshape([*lengths], (-1, 2)).T
        ones = Values(np.ones(len(points)), slack)
        return [symmetric, judge_further(unit_gradient, norms, ones, symbols, points)]

    def _length(self, gradient: Array, b: Array) -> tuple[float, float]:
        """Return the length of a gradient at ``b`` that is given with its errors, and the slack."""
        metric = self._metric(b)
        if not (np.isfinite(metric).all() and is_positive_definite(metric, 1e-6)):
            return np.nan, np.nan
        scale = np.sqrt(metric.diagonal())
        (lower, errors), inverse = gradient / scale, np.linalg.inv(metric / scale / scale[:, None])
        slack = 1e-7 + np.linalg.norm(inverse, 2) * (1e-9 + errors.sum())
        return np.sqrt(lower @ inverse @ lower), slack

    def _judge(self, name: str, found: Array, expected: Array, b: Array) -> Finding:
        truth = Values(expected, 1e-7 * abs(expected))
        finding = judge(f"distance {name}", found, truth, self._symbols, np.hstack([self._a, b]))
        slip = constant_factor(found, truth) if finding.status == "wrong" else ""
        return dataclasses.replace(finding, slip=slip)

    def _check_paths(self, values: Array) -> Finding:
        name = "distance is the length of a path"
        left = np.array([*map(self._descend, self._a, self._b, values)])
        truth = Values(np.where(np.isnan(left), np.nan, 0), (1 - _DESCENT) * values / 2)
        finding = judge(name, left, truth, self._symbols, np.hstack([self._a, self._b]))
        if finding.status == "numerical":
            return Finding(name, "numerical", f"at {truth.known.sum()} points")
        slip = "The number is how far its steepest descent from point 2 ends from point 1."
        return dataclasses.replace(finding, slip=slip * (finding.status == "wrong"))

    def _descend(self, a: Array, b: Array, distance: float) -> float:
        """Return how much farther from ``a`` than it should be the descent from ``b`` ends."""
        from scipy.integrate import RK45

        if not (distance > 0 and np.isfinite(self._gradients(a, b)).all()):
            return np.nan
        path = RK45(lambda _, y: -self._gradients(a, y)[1], 0, b, _DESCENT * distance, rtol=1e-5)
        for _ in range(_MAX_STEPS):
            if path.status == "running":
                path.step()
        if path.status == "failed":
            return np.nan
        gap = path.y - a
        for i in np.flatnonzero(self._periods):
            gap[i] = math.remainder(gap[i], self._periods[i])
        remaining = np.sqrt(gap @ self._metric(a + gap / 2) @ gap)
        return float(max(remaining - (1 - _DESCENT) * distance, 0))

    def _distances(self, a: Array, b: Array) -> Array:
        return values_at(self._formula, self._symbols, np.hstack([a, b]))

    def _gradients(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Return the gradient at ``b`` with its index down, and up."""
        if not np.isfinite(metric := self._metric(b)).all():
            return b * np.nan, b * np.nan
        lower = precise_values(self._slopes, self._symbols, [*a, *b])
        return lower, np.asarray(np.linalg.solve(metric, lower), float)

    def _metric(self, theta: Array) -> Array:
        try:
            return self._geometry.metric_at(theta)
        except GeoclustError:
            return np.full((len(theta),) * 2, np.nan)


def _numbered(symbol: sympy.Symbol, number: int) -> sympy.Symbol:
    return sympy.Symbol(f"{symbol}_{number}", **symbol.assumptions0)


def _pairs(geometry: Geometry) -> Space:
    """Return the space of pairs of points."""
    return Space(
        Group(tuple(_numbered(symbol, number) for symbol in symbols), domain)
        for number in (1, 2)
        for symbols, domain in geometry.parameter_space
    )


def _read(geometry: Geometry, claim: object) -> tuple[sympy.Expr, list[sympy.Symbol]]:
    """Return the formula, and the symbols of the first point and then of the second."""
    spellings: list[tuple[str, sympy.Expr]] = []
    symbols: list[sympy.Symbol] = []
    implied = geometry.parameter_space.implied_values
    for number in (1, 2):
        own = {p: _numbered(p, number) for p in geometry.parameters}
        symbols += own.values()
        for p in geometry.parameter_space.symbols:
            value = implied.get(p, p).xreplace(own)
            spellings += [(f"{p}_{number}", value), (f"{p}{number}", value)]
    counts = Counter(name for name, _ in spellings)
    formula = geometry.parse(claim, **{name: x for name, x in spellings if counts[name] == 1})
    if stray := sorted(map(str, formula.free_symbols - {*symbols})):
        example = geometry.parameters[0]
        raise InputError(
            f"The distance uses {stray[0]}; name the parameters of its two points as in "
            f"{example}_1 and {example}_2."
        )
    return formula, symbols
