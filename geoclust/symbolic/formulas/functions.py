"""The functions of formulas that SymPy's printers lack or get wrong on part of the real line.

``np_f`` is f on NumPy arrays and ``mp_f`` is f in mpmath. Exported modules get copies of these
definitions, so they call nothing but ``np``, ``sc``, ``mpmath``, ``functools`` and each other.
"""

import functools
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
import scipy.special as sc


def elementwise(function: Callable[..., float]) -> Callable[..., Any]:
    """Return a function of arrays from one of NumPy's scalars."""
    return np.vectorize(lambda *numbers: function(*map(np.float64, numbers)), otypes=[float])


def _by_mpmath(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of arrays from one of mpmath's numbers."""

    @functools.lru_cache(maxsize=4096)
    def rounded(*numbers: float) -> float:
        if not np.isfinite(numbers).all():
            return np.nan
        try:
            with mpmath.workdps(20):
                value = function(*map(mpmath.mpf, numbers))
        except (ArithmeticError, ValueError, mpmath.libmp.NoConvergence):
            return np.nan
        return np.nan if value.imag else float(value.real)

    return elementwise(rounded)


def _mended(values: Any, right: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """Return SciPy's ``values`` where they are ``right``, and mpmath's ``function`` elsewhere."""
    values, wrong = np.array(values), ~np.asarray(right)
    if wrong.any():
        values[wrong] = _by_mpmath(function)(*(x[wrong] for x in np.broadcast_arrays(*arguments)))
    return values


def _partial(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return (i, j, a, x) ↦ ∂ⁱ⁺ʲ function / ∂aⁱ ∂xʲ."""
    return lambda i, j, a, x: mpmath.diff(function, (a, x), (int(i), int(j)))


def np_log1mexp(x: Any) -> Any:
    return np.where(x > -1, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def mp_log1mexp(x: Any) -> Any:
    return mpmath.log(-mpmath.expm1(x)) if x > -1 else mpmath.log1p(-mpmath.exp(x))


def np_loggamma(x: Any) -> Any:
    return np.where(x >= 0, np_log_abs_gamma(x), np.nan)


def np_log_gamma(x: Any) -> Any:
    """Return log(Γ(x)), which unlike loggamma is real wherever Γ(x) is positive."""
    return np.where(sc.gammasgn(x) < 0, np.nan, np_log_abs_gamma(x))


def np_log_abs_gamma(x: Any) -> Any:
    values = np.array(sc.gammaln(x))
    # Only the complex version keeps its digits beside the zeros at 1 and 2.
    near_zero = np.abs(values) < 1e-3
    values[near_zero] = sc.loggamma(np.asarray(x)[near_zero] + 0j).real
    return values


def mp_log_gamma(x: Any) -> Any:
    return mpmath.log(mpmath.gamma(x))


def mp_log_abs_gamma(x: Any) -> Any:
    return mpmath.loggamma(x).real


def np_positive_polygamma(n: Any, x: Any) -> Any:
    values = sc.polygamma(n, np.where(x > 0, x, np.nan))
    return _mended(values, (n < 20) | (np.isfinite(values) & (values != 0)), mp_polygamma, n, x)


def np_polygamma(n: Any, x: Any) -> Any:
    """Return ψ⁽ⁿ⁾(x). For x < 0, ψ⁽ⁿ⁾(x) − (−1)ⁿ ψ⁽ⁿ⁾(1 − x) has period 1."""
    psi, sign = functools.partial(np_positive_polygamma, n), (-1.0) ** n
    if np.all(x > 0):
        return psi(x)
    return np.where(
        x > 0, psi(x), psi(x - np.floor(x)) - sign * psi(np.ceil(x) - x) + sign * psi(1 - x)
    )


def mp_polygamma(n: Any, x: Any) -> Any:
    psi, sign = functools.partial(mpmath.psi, int(n)), (-1) ** int(n)
    if x > 0:
        return psi(x)
    return psi(x - mpmath.floor(x)) - sign * psi(mpmath.ceil(x) - x) + sign * psi(1 - x)


def mp_beta(a: Any, b: Any) -> Any:
    return mpmath.gammaprod([a, b], [mpmath.fadd(a, b, exact=True)])


def mp_binomial(n: Any, k: Any) -> Any:
    return mpmath.mpf(0) if mpmath.isint(k) and k < 0 else mpmath.binomial(n, k)


def mp_lowergamma(a: Any, x: Any) -> Any:
    """Return γ(a, x) by Kummer's function, which unlike mpmath's gammainc takes any real x."""
    a, x = mpmath.mpmathify(a), mpmath.mpmathify(x)
    if x < 0 and not mpmath.isint(a):
        return mpmath.nan
    if x > max(a, 0) + 1:
        return mpmath.gamma(a) - mp_uppergamma(a, x)
    return x**a * mpmath.exp(-x) * mpmath.hyp1f1(1, mpmath.fadd(a, 1, exact=True), x) / a


def mp_besselk(order: Any, x: Any) -> Any:
    """Return K by recurrence at large orders, where mpmath can end a series far too early."""
    v = abs(mpmath.mpmathify(order))
    if not (10 < v < 1e5 and x > 1):
        return mpmath.besselk(v, x)
    low = mpmath.frac(v)
    before, value = mpmath.besselk(low, x), mpmath.besselk(low + 1, x)
    for k in range(1, int(v)):
        before, value = value, before + 2 * (low + k) / x * value
    return value


def mp_uppergamma(a: Any, x: Any) -> Any:
    """Return Γ(a, x), by Legendre's continued fraction where mpmath can lose every digit."""
    if x < 0 and not (mpmath.isint(a) and a > 0):
        return mpmath.nan
    if not (a < -5 and 5 < x < mpmath.inf):
        return mpmath.inf if x == 0 and a <= 0 else mpmath.gammainc(a, x)
    a, tail = mpmath.mpmathify(a), 0
    # After n terms the error is about exp(−4 √(n x)).
    for k in range(int(mpmath.mp.prec**2 / (8 * x)) + mpmath.mp.prec, 0, -1):
        tail = k * (a - k) / (x + 2 * k + 1 - a + tail)
    return x**a * mpmath.exp(-x) / (x + 1 - a + tail)


def mp_expint(p: Any, x: Any) -> Any:
    if x == 0:
        return 1 / mpmath.mpf(p - 1) if p > 1 else mpmath.inf
    return mpmath.power(x, p - 1) * mp_uppergamma(1 - p, x)


def _first_kind(function: Any, order: Any, x: Any) -> Any:
    """Return I or J, without the imaginary part that mpmath leaves at a whole order and x < 0."""
    if x < 0 and mpmath.isint(order):
        return function(order, -x) * (-1) ** int(order % 2)
    return function(order, x)


def mp_besseli(order: Any, x: Any) -> Any:
    return _first_kind(mpmath.besseli, abs(order) if mpmath.isint(order) else order, x)


def mp_besselj(order: Any, x: Any) -> Any:
    return _first_kind(mpmath.besselj, order, x)


def np_hurwitz(s: Any, a: Any) -> Any:
    return _mended(sc.zeta(s, np.abs(a)), (s > 1) & (s < 100) & (a > 0), mpmath.zeta, s, a)


def mp_d_zeta(i: Any, j: Any, s: Any, a: Any) -> Any:
    return _partial(mpmath.zeta)(i, j, s, a) if j else mpmath.zeta(s, a, int(i))


def np_log_besseli(order: Any, x: Any) -> Any:
    values = np.log(np_scaled_besseli(order, x)) + np.abs(x)
    return _mended(values, np.isfinite(values) | ~np.greater(x, 0), mp_log_besseli, order, x)


def mp_log_besseli(order: Any, x: Any) -> Any:
    return mpmath.log(mp_besseli(order, x))


def np_scaled_besseli(order: Any, x: Any) -> Any:
    """Return I(x) exp(−|x|), which does not overflow."""
    values = sc.ive(order, x)
    safe = (order == np.rint(order)) | (x >= np.maximum(-order, 0))
    return _mended(values, np.isfinite(values) & safe, mp_scaled_besseli, order, x)


def mp_scaled_besseli(order: Any, x: Any) -> Any:
    return mp_besseli(order, x) * mpmath.exp(-abs(x))


def mp_hyper(p: Any, *rest: Any) -> Any:
    return mpmath.hyper(rest[: int(p)], rest[int(p) : -1], rest[-1])


def mp_meijerg(n: Any, p: Any, m: Any, *rest: Any) -> Any:
    a, b = rest[: int(p)], rest[int(p) : -1]
    return mpmath.meijerg([a[: int(n)], a[int(n) :]], [b[: int(m)], b[int(m) :]], rest[-1])


def np_coth(x: Any) -> Any:
    return 1 / np.tanh(x)


def np_csch(x: Any) -> Any:
    return 1 / np.sinh(x)


def np_sech(x: Any) -> Any:
    return 1 / np.cosh(x)


def np_factorial(x: Any) -> Any:
    return sc.gamma(x + 1)


def np_KroneckerDelta(i: Any, j: Any) -> Any:
    return (i == j) * 1.0


def np_DiracDelta(x: Any, *_: Any) -> Any:
    return 0 * x


np_log1p, mp_log1p = np.log1p, mpmath.log1p
np_expm1, mp_expm1 = np.expm1, mpmath.expm1
np_erfi, mp_erfi = sc.erfi, mpmath.erfi
np_erfinv, mp_erfinv = sc.erfinv, mpmath.erfinv
np_Ei, mp_Ei = sc.expi, mpmath.ei
mp_coth, mp_csch, mp_sech = mpmath.coth, mpmath.csch, mpmath.sech
mp_bessely = mpmath.bessely
mp_factorial, mp_loggamma = mpmath.factorial, mpmath.loggamma
mp_zeta, mp_hurwitz = mpmath.zeta, mpmath.zeta
mp_positive_polygamma = mp_polygamma
mp_KroneckerDelta = np_KroneckerDelta
mp_DiracDelta = np_DiracDelta
mp_d_besseli = _partial(mpmath.besseli)
mp_d_besselj = _partial(mpmath.besselj)
mp_d_besselk = _partial(mp_besselk)
mp_d_bessely = _partial(mp_bessely)
np_d_besseli = _by_mpmath(mp_d_besseli)
np_d_besselj = _by_mpmath(mp_d_besselj)
np_d_besselk = _by_mpmath(mp_d_besselk)
np_d_bessely = _by_mpmath(mp_d_bessely)
np_d_zeta = _by_mpmath(mp_d_zeta)
np_hyper = _by_mpmath(mp_hyper)
np_meijerg = _by_mpmath(mp_meijerg)
