"""The numerical comparison of claimed values with true ones, at probe points."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from geoclust.errors import InputError
from geoclust.symbolic.formulas import Array
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.verify.report import Finding

DIGITS = 9


class Values(NamedTuple):
    """True values at each point, NaN where unknown, and how far off a right claim may be."""

    values: Array
    slack: Array

    @classmethod
    def exact(cls, values: Array) -> "Values":
        """Return values that are right to rounding."""
        return cls(values, 10.0**-DIGITS * abs(values) + 1e-24)

    @property
    def known(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.values) & np.isfinite(self.slack))

    def misses(self, claimed: Array) -> np.ndarray:
        """Return where a claim differs from a known value, or is undefined."""
        return np.asarray(self.known & ~(abs(claimed - self.values) <= self.slack))

    def match(self, claimed: Array) -> bool:
        """Return whether a claim agrees wherever that can be told."""
        return bool(self.known.any() and not self.misses(claimed).any())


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
