"""A formula's values at extreme points, with the error that rounding may have put into them.

No fixed number of digits is enough there: 1 − tanh(10⁶) is 0 in all of them. So every term and
function value is disturbed by far more than rounding would, and only what survives that is trusted.
"""

import functools
from collections.abc import Sequence

import mpmath
import numpy as np
import sympy
from mpmath.libmp import NoConvergence

from geoclust.symbolic.formulas import Array, ordinary, precise_values

_NOISE, _DECIMAL_NOISE = sympy.symbols("noise decimal_noise", real=True, cls=sympy.Dummy)
_LEVELS = ((1e-40, 1e-10), (-1e-45, -1e-10))
"""The disturbances of what is computed, and of long decimals, which stand for other constants."""
_LONG_DECIMAL = 10**8
_HUGE = 1e290
_PARTIAL = (sympy.Pow, sympy.log, sympy.Piecewise, sympy.acos, sympy.asin, sympy.acosh, sympy.atanh)


class _Bounded(sympy.Function):  # type: ignore[misc]
    """Its argument, unless that is so large that mpmath would take hours over a function of it."""

    is_extended_real = True

    @staticmethod
    def _imp_(x: mpmath.mpf) -> mpmath.mpf:
        if abs(x) > _HUGE:
            raise OverflowError
        return x


def values_and_errors(formula: sympy.Expr, symbols: Sequence[sympy.Symbol], points: Array) -> Array:
    """Return a row of values at ``points``, and a row of bounds on their errors.

    A value that cannot be trusted has the error NaN. One that is undefined is NaN with the error 0.
    """
    present = formula.free_symbols
    used = [i for i, symbol in enumerate(symbols) if symbol in present]
    own = tuple(symbols[i] for i in used)
    return np.reshape([_at(formula, own, tuple(point[used])) for point in points], (-1, 2)).T


@functools.lru_cache(maxsize=1024)
def _at(
    formula: sympy.Expr, symbols: tuple[sympy.Symbol, ...], point: tuple[float, ...]
) -> tuple[float, float]:
    names = (*symbols, _NOISE, _DECIMAL_NOISE)
    try:
        a, b = (
            float(precise_values([_disturbed(formula, seed)], names, (*point, *level))[0])
            for seed, level in enumerate(_LEVELS)
        )
    except NoConvergence:
        return np.nan, np.nan
    if np.isnan(a) and np.isnan(b):
        return np.nan, 0.0 if _is_undefined(formula, symbols, point) else np.nan
    trusted = a == b == 0 or (1 / _HUGE < abs(a) < _HUGE and abs(a - b) <= 1e-6 * abs(a))
    return (a + b) / 2, 10 * abs(a - b) + 1 / _HUGE if trusted else np.nan


def _is_undefined(
    formula: sympy.Expr, symbols: tuple[sympy.Symbol, ...], point: tuple[float, ...]
) -> bool:
    """Return whether a formula with no value has a function of a trusted number off its domain."""
    parts = [_at(part, symbols, point) for part in formula.args if isinstance(part, sympy.Expr)]
    if any(np.isnan(value) and error == 0 for value, error in parts):
        return True
    return isinstance(formula, _PARTIAL) and all(value != 0 and error > 0 for value, error in parts)


@functools.lru_cache(maxsize=64)
def _disturbed(formula: sympy.Expr, seed: int) -> sympy.Expr:
    rng = np.random.default_rng(seed)

    def noisy(part: sympy.Expr, noise: sympy.Symbol = _NOISE) -> sympy.Expr:
        share = sympy.Rational(int(rng.integers(500_000, 1_500_000)), 1_000_000)
        return sympy.Mul(part, 1 + share * noise, evaluate=False)

    @functools.cache
    def rebuilt(part: sympy.Basic) -> sympy.Basic:
        if part.is_Float or (part.is_Rational and min(abs(part.p), part.q) > _LONG_DECIMAL):
            return noisy(part, _DECIMAL_NOISE)
        if part.is_Add:
            return sympy.Add(*(noisy(rebuilt(term)) for term in part.args), evaluate=False)
        if isinstance(part, sympy.Piecewise):
            return sympy.Piecewise(*((rebuilt(x), when) for x, when in part.args), evaluate=False)
        if not (
            part.is_Mul or part.is_Pow or isinstance(part, sympy.Function | sympy.Max | sympy.Min)
        ):
            return part
        if part.is_Mul:
            return sympy.Mul(*map(rebuilt, part.args), evaluate=False)
        arguments = (_Bounded(rebuilt(x)) if x.args else rebuilt(x) for x in part.args)
        return noisy(part.func(*arguments, evaluate=False))

    return rebuilt(ordinary(formula))
