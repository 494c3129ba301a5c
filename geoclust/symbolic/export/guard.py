"""What an exported module runs where a formula may have a removable pole, or cancel near one.

A formula is evaluated in floats together with a bound on its rounding error. Where too few digits
are left, it is evaluated again in more. Exported modules get copies of these definitions.
"""

import functools
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np

_TOLERANCE = 1e-11


class Rounded:
    """A value in some `Arithmetic`, with a first-order bound on its error."""

    def __init__(self, arithmetic: Any, value: Any, error: Any = 0) -> None:
        self.f, self.value, self.error = arithmetic, value, error

    def __add__(self, other: Any) -> Any:
        other = self.f.number(other)
        return self.f.rounded(self.value + other.value, self.error + other.error)

    def __mul__(self, other: Any) -> Any:
        other = self.f.number(other)
        error = abs(self.value) * other.error + self.error * (abs(other.value) + other.error)
        return self.f.rounded(self.value * other.value, error)

    def __neg__(self) -> Any:
        return Rounded(self.f, -self.value, self.error)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __pow__(self, other: Any) -> Any:
        return self.f.power(self, other)

    def __rpow__(self, other: Any) -> Any:
        return self.f.power(other, self)

    def __truediv__(self, other: Any) -> Any:
        return self * self.f.power(other, -1)

    def __rtruediv__(self, other: Any) -> Any:
        return self**-1 * other

    __radd__ = __add__
    __rmul__ = __mul__


class Arithmetic:
    """Numbers of one precision. Its attributes are the ``functions``, on `Rounded` values."""

    def __init__(self, functions: dict[str, Any], convert: Any, epsilon: Any, choose: Any) -> None:
        self._functions, self._convert = functions, convert
        self._epsilon, self._choose = epsilon, choose

    def __getattr__(self, name: str) -> Any:
        return functools.partial(self._apply, self._functions[name])

    def number(self, x: Any) -> Rounded:
        if isinstance(x, Rounded):
            return x
        exact = not isinstance(x, int) or abs(x) <= 2**53
        return Rounded(self, self._convert(x)) if exact else self.rounded(self._convert(x), 0)

    def rounded(self, value: Any, error: Any) -> Rounded:
        return Rounded(self, value, error + self._epsilon * abs(value))

    def where(self, condition: Any, a: Any, b: Any) -> Rounded:
        a, b = self.number(a), self.number(b)
        value = self._choose(condition, a.value, b.value)
        return Rounded(self, value, self._choose(condition, a.error, b.error))

    def power(self, base: Any, exponent: Any) -> Rounded:
        """Return a power, whose error has no bound if it may be a division by 0."""
        base, exponent = self.number(base), self.number(exponent)
        result = self._apply(self._functions["power"], base, exponent)
        lost = (exponent.value < 0) & (4 * base.error >= abs(base.value))
        return Rounded(self, result.value, self._choose(lost, np.inf, result.error))

    def _apply(self, function: Any, *arguments: Any) -> Rounded:
        numbers = [self.number(x) for x in arguments]
        values = [x.value for x in numbers]
        value = function(*values)
        error = 2 * self._epsilon * abs(value)
        for i, x in enumerate(numbers):
            if np.any(x.error != 0):
                # A step of one error could be lost in rounding.
                moved = function(*values[:i], x.value + 4 * x.error, *values[i + 1 :])
                error = error + abs(moved - value) / 4
        return Rounded(self, value, error)


def _real_or_nan(function: Any, *arguments: Any) -> Any:
    try:
        value = mpmath.mpmathify(function(*arguments))
    except (ArithmeticError, ValueError, TypeError):
        return mpmath.nan
    return mpmath.nan if value.imag else value.real


def _in_digits(formulas: Any, functions: dict[str, Any], point: Any, shift: float) -> Any:
    """Return the values at a point moved by about ``shift``, in as many digits as they need."""
    functions = {name: functools.partial(_real_or_nan, f) for name, f in functions.items()}
    for digits in (150, 450, 1350) if shift else (40, 120):
        with mpmath.workdps(digits):
            f = Arithmetic(functions, mpmath.mpf, +mpmath.eps, lambda c, a, b: a if c else b)
            # The steps are unrelated, so as to leave a pole such as a = b too.
            steps = (shift * mpmath.log(i + 2) * (abs(x) or 1) for i, x in enumerate(point))
            moved = (f.number(x + step) for x, step in zip(point, steps, strict=True))
            results = [f.number(x) for x in formulas(f, *moved)]
        known = [
            not mpmath.isfinite(x.value) or x.error <= 1e-15 * abs(x.value) + 5e-324
            for x in results
        ]
        if all(known):
            break
    return np.where(known, [float(x.value) for x in results], np.nan)


def _limit(formulas: Any, functions: dict[str, Any], point: Any) -> Any:
    """Return the values at a point or, where they are undefined, their limits there."""
    values = _in_digits(formulas, functions, point, 0)
    if not np.isnan(values).any():
        return values
    near, far = (_in_digits(formulas, functions, point, shift) for shift in (1e-30, 1e-20))
    # A value that still changes this close to the point is on its way to 0 or to infinity.
    limits = np.where(abs(near) < abs(far), 0.0, near * np.inf)
    limits = np.where(np.isclose(near, far, rtol=1e-6, atol=0), near, limits)
    return np.where(np.isnan(values), limits, values)


def guarded(
    formulas: Callable[..., Any], functions: dict[str, tuple[Any, Any]], *arguments: Any
) -> Any:
    """Return the list ``formulas(f, *arguments)`` along a last axis, without loss of digits.

    ``functions`` has the NumPy and the mpmath version of each function that ``f`` must offer.
    """
    arrays = np.broadcast_arrays(*(np.asarray(x, dtype=float) for x in arguments))
    quick, precise = ({name: pair[i] for name, pair in functions.items()} for i in (0, 1))
    f = Arithmetic(quick, np.float64, 2.0**-53, np.where)
    with np.errstate(all="ignore"):
        results = [f.number(x) for x in formulas(f, *map(f.number, arrays))]
        values = np.empty((*arrays[0].shape, len(results)))
        right = np.ones(arrays[0].shape, bool)
        for i, x in enumerate(results):
            values[..., i] = x.value
            right &= np.isfinite(x.value) & (x.error <= _TOLERANCE * abs(x.value))
        for index in map(tuple, np.argwhere(~right & np.isfinite(arrays).all(axis=0))):
            values[index] = _limit(formulas, precise, [float(x[index]) for x in arrays])
    return values
