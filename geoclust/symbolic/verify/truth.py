"""The true entries of a geometry's tensors, and how claims compare with them at probe points."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.errors import InputError
from geoclust.symbolic.curvature import Components
from geoclust.symbolic.domains import Domain, Group, Space
from geoclust.symbolic.formulas import Array, is_closed, precise_values
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.notation import Index, Tensor
from geoclust.symbolic.verify.extremes import Extremes
from geoclust.symbolic.verify.local import Local
from geoclust.symbolic.verify.report import Finding
from geoclust.symbolic.verify.rounding import values_and_errors
from geoclust.symbolic.worker import OutOfTime, attempted

# Quadrature and finite differences keep to the first, ordinary points.
_SPREADS = (1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4)
_ALPHAS = np.array([0.7, -0.4, 1.3, 0.2, -1.6, 0.55, -0.85, 2.1, -0.1, 0.9, -2.4, 0.35])
_NUMERIC_POINTS = 5
_DECADES, _FEWER_DECADES = (1, 2, 3, 4, 6, 9, 12), (1.5, 3, 6)
_CORNERS = 12
_EXTREME_SECONDS = 5.0


class Values(NamedTuple):
    """True values at each point, NaN where unknown, and how far off a right claim may be."""

    values: Array
    slack: Array
    exact: bool = False
    """Whether the values are right to all their digits, and not only to within the slack."""

    @property
    def known(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.values) & np.isfinite(self.slack))

    def misses(self, claimed: Array) -> np.ndarray:
        """Return where a claim differs from a known value, or is undefined."""
        return np.asarray(self.known & ~(abs(claimed - self.values) <= self.slack))

    def match(self, claimed: Array) -> bool:
        """Return whether a claim agrees wherever that can be told."""
        return bool(self.known.any() and not self.misses(claimed).any())


class Truth:
    """The reference values of a geometry's tensors at fixed probe points (θ, α)."""

    def __init__(self, geometry: Geometry, alpha: sympy.Symbol) -> None:
        self.geometry, self.alpha = geometry, alpha
        self.symbols = (*geometry.parameters, alpha)
        self.points = np.column_stack([probe_points(geometry, _SPREADS), _ALPHAS])
        self._space = Space([*geometry.parameter_space, Group((alpha,), Domain("interval"))])
        self._formulas = functools.cache(self._find_formulas)
        self._around = functools.cache(functools.partial(Local, geometry))
        self._tensor = functools.cache(lambda local, *what: local.tensor(*what))
        at_points = functools.partial(values_at, symbols=self.symbols, points=self.points)
        self.evaluate = functools.cache(at_points)
        """Returns a formula's values at the points."""

    def formula(self, tensor: Tensor, index: Index, alpha: sympy.Expr) -> sympy.Expr | None:
        """Return an entry for α given as a formula in the symbol, or None without a closed form."""
        entries = self._formulas(tensor)
        if entries is None or not is_closed(entry := entries.get(index, sympy.S.Zero)):
            return None
        return entry.xreplace({self.alpha: alpha})

    def values(self, tensor: Tensor, index: Index, alpha: sympy.Expr) -> Values:
        """Return an entry at the points."""
        if (formula := self.formula(tensor, index, alpha)) is not None:
            exact = self.evaluate(formula)
            return Values(exact, 1e-9 * abs(exact) + 1e-24, exact=True)
        result = np.full((2, len(self.points)), np.nan)
        for row, point in enumerate(self.points[:_NUMERIC_POINTS]):
            result[:, row] = self._numerical(tensor, index, alpha, point)
        return Values(result[0], result[1])

    def allowing_for_rounding(self, claim: sympy.Expr, truth: Values) -> tuple[Array, Values]:
        """Return a claim at the points, and the truth with slack for what cancels in the claim."""
        plain = self.evaluate(claim)
        claimed, widened = plain.copy(), truth._replace(slack=truth.slack.copy())
        misses = np.flatnonzero(truth.misses(plain))
        for row in misses:
            (claimed[row],), (rounding,) = values_and_errors(
                claim, self.symbols, self.points[[row]]
            )
            widened.slack[row] += rounding
            if widened.misses(claimed)[row]:
                return claimed, widened
        # A claim that is 0 in disguise, such as sin² + cos² − 1, has no digit to trust anywhere.
        return (claimed, widened) if widened.known.any() else (plain, truth)

    def far_values(
        self, tensor: Tensor, index: Index, alpha: sympy.Expr, claim: sympy.Expr
    ) -> tuple[Array, Array, Values]:
        """Return points far out and in each branch of a claim, its values there, and the true ones.

        The slack allows for the rounding of both.
        """
        correct = self.formula(tensor, index, alpha)
        if correct is not None:
            extremes = Extremes(self._space, [claim, correct], self.points[0])
            points, found = evaluated([claim, correct], self.symbols, extremes, _DECADES, _CORNERS)
            (claimed, rounding), (true, error) = found
            return points, claimed, Values(true, 1e-9 * abs(true) + error + rounding, exact=True)
        own = [self.symbols[i] for at in self.geometry.positions if {*index} <= {*at} for i in at]
        extremes = Extremes(self._space, [claim, alpha, *own], self.points[0])
        points, ((claimed, rounding),) = evaluated([claim], self.symbols, extremes, _FEWER_DECADES)
        entry = functools.partial(self._numerical, tensor, index, alpha)
        true, slack = np.reshape([*map(entry, points)], (-1, 2)).T
        # Far out, finite differences may be too long or too short: other steps must confirm a miss.
        for row in np.flatnonzero(Values(true, slack + rounding).misses(claimed)):
            slack[row] += 10 * abs(entry(points[row], stretch=0.4)[0] - true[row])
        return points, claimed, Values(true, slack + rounding)

    def local(self, factor: int, point: Array, stretch: float = 1.0) -> Local:
        """Return a factor of the geometry around a point."""
        return self._around(factor, tuple(point[self.geometry.positions[factor]]), stretch)

    def _numerical(
        self, tensor: Tensor, index: Index, alpha: sympy.Expr, point: Array, stretch: float = 1.0
    ) -> Array:
        """Return an entry and its slack, by quadrature and finite differences."""
        result, value = np.array([0, 1e-290]), float(alpha.xreplace({self.alpha: point[-1]}))
        for factor, positions in enumerate(self.geometry.positions):
            if {*index} <= {*positions}:
                at, local = tuple(map(positions.index, index)), self.local(factor, point, stretch)
                entries, slack = self._tensor(local, tensor.source, value)
                result += entries[at], slack[at]
        return result

    def _find_formulas(self, tensor: Tensor) -> Components | None:
        if tensor.has_alpha and not tensor.is_closed(self.geometry):
            return None
        try:
            return tensor.entries(self.geometry, self.alpha)
        except OutOfTime:
            return None


def evaluated(
    formulas: Sequence[sympy.Expr],
    symbols: Sequence[sympy.Symbol],
    extremes: Extremes,
    decades: Sequence[float],
    corners: int = 0,
) -> tuple[Array, list[Array]]:
    """Return extreme points and each formula's `values_and_errors`, as far out as time allows."""
    for count in (len(decades), len(decades) // 2, 1):
        points = extremes.points(decades[:count], corners)
        found = attempted(_EXTREME_SECONDS, _each_at, formulas, symbols, points)
        if found is not None:
            return points, found
    return points, [np.full((2, len(points)), np.nan)] * len(formulas)


def _each_at(
    formulas: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol], points: Array
) -> list[Array]:
    return [values_and_errors(formula, symbols, points) for formula in formulas]


def values_at(formula: sympy.Expr, symbols: Sequence[sympy.Symbol], points: Array) -> Array:
    """Return a formula's precise value at each row of ``points``, or NaN."""
    present = formula.free_symbols
    used = [i for i, symbol in enumerate(symbols) if symbol in present]
    own = [symbols[i] for i in used]
    return np.array([precise_values([formula], own, point[used])[0] for point in points])


def probe_points(geometry: Geometry, spreads: Sequence[float], seed: int = 0) -> Array:
    """Return a point of the parameters for each spread, with few digits to be easy to retype."""
    rng, points = np.random.default_rng(seed), []
    columns = [geometry.names.index(str(symbol)) for symbol in geometry.parameters]
    for spread in spreads:
        point = geometry.random_points(rng, 1, spread)[0, columns]
        short = np.array([float(f"{x:.4g}") for x in point])
        try:
            geometry.full_point(short)
        except InputError:
            short = point
        points.append(short)
    return np.array(points)


def judge(
    name: str, claimed: Array, truth: Values, names: Sequence[object], points: Array
) -> Finding:
    """Return the verdict on values at ``points``, whose columns have these ``names``."""
    known = truth.known
    if known.sum() < 2:
        return Finding(name, "undecided", "(it cannot be computed accurately)")
    if not (misses := truth.misses(claimed)).any():
        # The digits of a value that is zero are decimal places.
        size = np.where(abs(truth.values) > truth.slack, abs(truth.values), 1)
        errors = abs(claimed - truth.values) if truth.exact else truth.slack
        digits = max(int(1e-3 - np.log10(max((errors / size)[known].max(), 1e-15))), 0)
        return Finding(name, "numerical", f"at {known.sum()} points to {digits} digits")
    return _miss(name, claimed, truth, names, points, int(misses.argmax()))


def judge_further(
    finding: Finding, claimed: Array, truth: Values, names: Sequence[object], points: Array
) -> Finding:
    """Return the verdict on a claim that was not wrong at ordinary points, given extreme ones."""
    if (misses := truth.misses(claimed)).any():
        return _miss(finding.name, claimed, truth, names, points, int(misses.argmax()))
    if finding.status != "numerical" or not (count := truth.known.sum()):
        return finding
    return replace(finding, detail=f"{finding.detail}, and at {count} more across the domain")


def _miss(
    name: str, claimed: Array, truth: Values, names: Sequence[object], points: Array, row: int
) -> Finding:
    point = dict(zip(map(str, names), points[row].tolist(), strict=True))
    where = ", ".join(f"{symbol} = {x:.15g}" for symbol, x in point.items())
    shown = "undefined" if np.isnan(claimed[row]) else f"{claimed[row]:.10g}"
    value = truth.values[row]
    right = f"{value:.10g}" if truth.exact else _certain_digits(value, truth.slack[row])
    return Finding(name, "wrong", f"at {where}: it is {shown}, but should be {right}", point=point)


def _certain_digits(value: float, error: float) -> str:
    """Return a number, rounded at the last decimal place that is worth twice its error or more."""
    place = math.ceil(math.log10(2 * error)) if error else -math.inf
    if not abs(value) >= 10.0**place or not value:
        return "0" if not value else f"{value * (abs(value) > error):.1g} ± {2 * error:.1g}"
    digits = min(math.floor(math.log10(abs(value))) - place + 1, 10)
    return f"{value:.{digits}g}"


def constant_factor(claimed: Array, truth: Values) -> str:
    """Return what is wrong with a claim that is a multiple of the truth, or nothing."""
    clear = truth.known & (abs(truth.values) > 100 * truth.slack)
    if clear.sum() < 2:
        return ""
    ratio = float(np.median(claimed[clear] / truth.values[clear]))
    if not (np.isfinite(ratio) and ratio and truth.match(claimed / ratio)):
        return ""
    if abs(ratio + 1) < 1e-6:
        return "The sign is wrong."
    if abs(ratio - 1) < 1e-3:
        return f"It is off by one part in {abs(1 / (ratio - 1)):,.0f}: is a constant rounded?"
    for form, number in [("{}", ratio), ("sqrt({})", ratio * abs(ratio))]:
        fraction = Fraction(number).limit_denominator(24)
        if abs(fraction - number) < 1e-6 * abs(number) and (form == "{}" or ratio > 0):
            return f"It is the right value times the constant factor {form.format(fraction)}."
    return f"It is the right value times the constant factor {ratio:.6g}."
