"""The true entries of a geometry's tensors, and how claims compare with them at probe points."""

import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.errors import InputError
from geoclust.symbolic.curvature import Components
from geoclust.symbolic.formulas import Array, is_closed, precise_values
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.notation import Index, Tensor
from geoclust.symbolic.verify.local import Local
from geoclust.symbolic.verify.report import Finding
from geoclust.symbolic.worker import OutOfTime

# Quadrature and finite differences keep to the first, ordinary points.
_SPREADS = (1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4)
_ALPHAS = np.array([0.7, -0.4, 1.3, 0.2, -1.6, 0.55, -0.85, 2.1, -0.1, 0.9, -2.4, 0.35])
_NUMERIC_POINTS = 5


class Values(NamedTuple):
    """True values at each point, NaN where unknown, and how far off a right claim may be."""

    values: Array
    slack: Array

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
        self._formulas = functools.cache(self._find_formulas)
        self._tensor = functools.cache(lambda f, row, *what: self.local(f, row).tensor(*what))
        self.local = functools.cache(self._local)
        """Returns a factor of the geometry around one of the points."""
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
            return Values(exact, 1e-9 * abs(exact) + 1e-24)
        result = np.full((2, len(self.points)), np.nan)
        for row, value in enumerate(self.evaluate(alpha)[:_NUMERIC_POINTS]):
            result[:, row] = 0, 1e-24
            for factor, positions in enumerate(self.geometry.positions):
                if {*index} <= {*positions}:
                    at = tuple(map(positions.index, index))
                    entries, slack = self._tensor(factor, row, tensor.source, value)
                    result[:, row] += entries[at], slack[at]
        return Values(*result)

    def _local(self, factor: int, row: int) -> Local:
        return Local(self.geometry, factor, self.points[row, self.geometry.positions[factor]])

    def _find_formulas(self, tensor: Tensor) -> Components | None:
        if tensor.has_alpha and not tensor.is_closed(self.geometry):
            return None
        try:
            return tensor.entries(self.geometry, self.alpha)
        except OutOfTime:
            return None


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
        error = (abs(claimed - truth.values) / size)[known].max()
        digits = int(-np.log10(max(error, 1e-15)))
        return Finding(name, "numerical", f"at {known.sum()} points to {digits} digits")
    row = int(misses.argmax())
    point = dict(zip(map(str, names), points[row].tolist(), strict=True))
    where = ", ".join(f"{symbol} = {x:.10g}" for symbol, x in point.items())
    shown = "undefined" if np.isnan(claimed[row]) else f"{claimed[row]:.10g}"
    detail = f"at {where}: it is {shown}, but should be {truth.values[row]:.10g}"
    return Finding(name, "wrong", detail, point=point)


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
