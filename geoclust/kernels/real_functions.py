"""Special functions on all real arguments, where SciPy's cover only a part. NaN is "not real".

This one text is compiled into kernels, run on NumPy's scalars, and copied into exported modules,
where ``sc`` is scipy.special. So it calls nothing but ``np``, ``sc`` and itself.
"""

import numpy as np

from geoclust.kernels.compiler import scipy_functions as sc
from geoclust.kernels.compiler.jit import subroutine

# mypy: disable-error-code="no-any-return"

_EPSILON = 2.0**-53
_UNDERFLOW = 1e-280
_MAX_TERMS = 100_000


@subroutine
def _sinpi(x: float) -> float:
    """Return sin πx, which is exactly 0 at whole numbers."""
    whole = np.rint(x)
    return np.sin(np.pi * (x - whole)) * (1 - 2 * (whole % 2))


@subroutine
def _cospi(x: float) -> float:
    """Return cos πx, which is exactly 0 half way between whole numbers."""
    whole = np.rint(x)
    return np.sin(np.pi * (0.5 - abs(x - whole))) * (1 - 2 * (whole % 2))


@subroutine
def _sinpi_sum(a: float, b: float) -> float:
    """Return sin π(a + b), also where the sum would round away a fraction."""
    i, j = np.rint(a), np.rint(b)
    return _sinpi((a - i) + (b - j)) * _cospi(i) * _cospi(j)


@subroutine
def _stirling_error(x: float) -> float:
    """Return log Γ(x) − (x − ½) log x + x − ½ log 2π, for x ≥ 20."""
    r = 1 / (x * x)
    return (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / x


@subroutine
def _log_beta(a: float, b: float) -> float:
    """Return log B(a, b) for positive a and b, with the large terms cancelled beforehand."""
    a, b = min(a, b), max(a, b)
    if b < 20:
        return sc.gammaln(a) + sc.gammaln(b) - sc.gammaln(a + b)
    rising = (b - 0.5) * np.log1p(a / b) + a * (np.log(a + b) - 1)
    return sc.gammaln(a) - rising + _stirling_error(b) - _stirling_error(a + b)


@subroutine
def _times_exp(factor: float, exponent: float) -> float:
    """Return factor · exp(exponent), also where the exponential alone is out of range."""
    return np.sign(factor) * np.exp(np.log(abs(factor)) + exponent) if factor else 0.0


@subroutine
def beta(a: float, b: float) -> float:
    """Return Γ(a) Γ(b) / Γ(a + b), with negative arguments reflected."""
    if np.isnan(a + b):
        return np.nan
    a, b = min(a, b), max(a, b)
    if a > 0:
        return np.exp(_log_beta(a, b))
    if b <= 0:
        cotangents = _sinpi_sum(a, b) / _sinpi(a) / _sinpi(b)
        return _times_exp(
            np.pi * cotangents, np.log(-a - b) - np.log(-a) - np.log(-b) - _log_beta(-a, -b)
        )
    if a + b > 0:
        return _times_exp(np.pi / _sinpi(a), -np.log(-a) - _log_beta(-a, a + b))
    sines = _sinpi_sum(a, b) / _sinpi(a) if _sinpi(b) else _cospi(b)
    return _times_exp(sines, _log_beta(1 - (a + b), b))


@subroutine
def binomial(n: float, k: float) -> float:
    """Return Γ(n + 1) / (Γ(k + 1) Γ(m + 1)) with m = n − k, and 0 for k = −1, −2, …"""
    m, sin_n, sin_k = n - k, _sinpi(n), _sinpi(k)
    if np.isnan(m):
        return np.nan
    if sin_k == 0 and k <= 0:
        return 0.0 if k else 1.0
    if sin_n == 0 and sin_k == 0 and n < 0:
        return _times_exp(_cospi(k), -np.log(-m) - _log_beta(-n, k + 1))
    sin_m = _sinpi_sum(n, -k)
    if m < k:
        k, m, sin_k, sin_m = m, k, sin_m, sin_k
    if n > -1:
        if k > -0.5:
            return np.exp(-np.log1p(n) - _log_beta(k + 1, m + 1))
        return _times_exp(-sin_k / np.pi, _log_beta(n + 1, -k))
    if m > -0.5:
        return _times_exp(sin_k / sin_n, -np.log(-k) - _log_beta(-n, m + 1))
    return _times_exp(-sin_k * sin_m / (np.pi * sin_n), _log_beta(-k, -m))


@subroutine
def _gamma_fraction(a: float, x: float) -> float:
    """Return Γ(a, x) x⁻ᵃ eˣ by Legendre's continued fraction, for x well above a."""
    b = x + 1 - a
    c, d = np.inf, 1 / b
    value = d
    for k in range(1, _MAX_TERMS):
        b += 2
        c, d = b + k * ((a - k) / c), 1 / (b + k * ((a - k) * d))
        value *= c * d
        if not abs(c * d - 1) > 4 * _EPSILON:
            break
    return value


@subroutine
def _gamma_series(a: float, x: float) -> float:
    """Return Γ(a, x) x⁻ᵃ eˣ for a ≤ ½ and x < 1: a series at the order e nearest 0, then down.

    Γ(e, x) = (Γ(1 + e) − xᵉ) / e − xᵉ Σ (−x)ᵏ / (k! (e + k)), whose first term is finite at e = 0.
    """
    steps = -np.rint(a)
    e = a + steps
    first = -np.euler_gamma - np.log(x)
    if abs(e) > _UNDERFLOW:
        log_gamma = e * (1 - np.euler_gamma) - np.log1p(e)
        for k in range(2, 30):
            log_gamma += sc.zetac(float(k)) * (-e) ** k / k
        first = np.expm1(log_gamma - e * np.log(x)) / e
    term, value = 1.0, first
    for k in range(1, 22):
        term *= -x / k
        value -= term / (e + k)
    value *= np.exp(x)
    for k in range(1, int(steps) + 1):
        value = (x * value - 1) / (e - k)
    return value


@subroutine
def _log_upper(a: float, x: float, power: float) -> float:
    """Return log(Γ(a, x) x^(power − a)) for x > 0."""
    share = sc.gammaincc(a, x) if a > 0.5 else 0.0
    if share > _UNDERFLOW:
        return np.log(share) + sc.gammaln(a) + (power - a) * np.log(x)
    if x == np.inf:
        return -np.inf
    scaled = _gamma_series(a, x) if x < 1 and a > -20 else _gamma_fraction(a, x)
    return np.log(scaled) + power * np.log(x) - x


@subroutine
def _lower_at_negative(a: float, x: float) -> float:
    """Return γ(a, x) x⁻ᵃ = Σ (−x)ᵏ / (k! (a + k)) for x < 0 and a = 1, 2, …, or else NaN."""
    if not (a >= 1 and a == np.floor(a) and x < 0):
        return np.nan
    term, total = 1.0, 1 / a
    for k in range(1, _MAX_TERMS):
        term *= -x / k
        total += term / (a + k)
        if not term > _EPSILON * total:
            break
    return total


@subroutine
def lowergamma(a: float, x: float) -> float:
    """Return γ(a, x) = ∫₀ˣ tᵃ⁻¹ e⁻ᵗ dt, continued to negative a."""
    if not x >= 0:
        return _times_exp(_cospi(a) * _lower_at_negative(a, x), a * np.log(-x))
    if not a > 0:
        return sc.gamma(a) - uppergamma(a, x) if _sinpi(a) else np.nan
    share = sc.gammainc(a, x)
    if share > _UNDERFLOW:
        return _times_exp(share, sc.gammaln(a))
    term = total = 1 / a
    for k in range(1, _MAX_TERMS):
        term *= x / (a + k)
        total += term
        if not term > _EPSILON * total:
            break
    return _times_exp(total, a * np.log(x) - x)


@subroutine
def uppergamma(a: float, x: float) -> float:
    """Return Γ(a, x) = ∫ₓ^∞ tᵃ⁻¹ e⁻ᵗ dt."""
    if x > 0:
        return np.exp(_log_upper(a, x, a))
    if x == 0:
        return np.inf if a <= 0 else sc.gamma(a)
    return _upper_at_negative(a, x, a)


@subroutine
def expint(p: float, x: float) -> float:
    """Return Eₚ(x) = xᵖ⁻¹ Γ(1 − p, x)."""
    if x > 0:
        return np.exp(_log_upper(1 - p, x, 0.0))
    if x == 0:
        return np.inf if p <= 1 else 1 / (p - 1)
    return _cospi(1 - p) * _upper_at_negative(1 - p, x, 0.0) if p == np.floor(p) else np.nan


@subroutine
def _upper_at_negative(a: float, x: float, power: float) -> float:
    """Return (Γ(a) − γ(a, x)) |x|^(power − a) for x < 0."""
    whole = sc.gammaln(a) + (power - a) * np.log(-x)
    lower = np.log(_lower_at_negative(a, x)) + power * np.log(-x)
    if whole > lower:
        return _times_exp(1 - _cospi(a) * np.exp(lower - whole), whole)
    return _times_exp(np.exp(whole - lower) - _cospi(a), lower)


@subroutine
def zeta(s: float) -> float:
    """Return Riemann's ζ(s), by the functional equation where ζ(s) − 1 would hide its zeros."""
    if not s < -1:
        return 1 + sc.zetac(s)
    factor = 2 * _sinpi(s / 2) * (1 + sc.zetac(1 - s))
    return _times_exp(factor, sc.gammaln(1 - s) + (s - 1) * np.log(2 * np.pi))


@subroutine
def _hankel(order: float, x: float, lag: float) -> float:
    """Return J(x) at lag 0 and Y(x) at lag 1, by Hankel's expansion for x far above order²."""
    phase = (order % 4 + lag) / 2 + 0.25
    cosine = np.cos(x) * _cospi(phase) + np.sin(x) * _sinpi(phase)
    sine = np.sin(x) * _cospi(phase) - np.cos(x) * _sinpi(phase)
    term, total = 1.0, 0.0
    for k in range(1, 25):
        total += term * cosine
        term *= (4 * order * order - (2 * k - 1) ** 2) / (8 * k) / x
        cosine, sine = -sine, cosine
    return total * np.sqrt(2 / np.pi) / np.sqrt(x)


@subroutine
def _besselj(order: float, x: float) -> float:
    return _hankel(order, x, 0.0) if x > 100 + order * order else sc.jv(order, x)


@subroutine
def _bessely(order: float, x: float) -> float:
    if x > 100 + order * order:
        return _hankel(order, x, 1.0)
    value = sc.yv(order, x)
    return -np.inf if x < order and not np.isfinite(value) else value


@subroutine
def _product(weight: float, value: float) -> float:
    """Return weight · value, where a weight of 0 cancels an overflow."""
    return weight * value if weight else 0.0


@subroutine
def _parity(order: float, x: float) -> float:
    """Return J(x) / J(|x|), which is also I(x) / I(|x|), and is real for whole orders only."""
    return 1.0 if x >= 0 else np.nan if _sinpi(order) else _cospi(order)


@subroutine
def besselj(order: float, x: float) -> float:
    """Return the Bessel function J; J₋ᵥ = cos πν Jᵥ − sin πν Yᵥ."""
    v = abs(order)
    value = _besselj(v, abs(x))
    if order < 0:
        value = _cospi(v) * value - _product(_sinpi(v), _bessely(v, abs(x)))
    return _parity(order, x) * value


@subroutine
def bessely(order: float, x: float) -> float:
    """Return the Bessel function Y; Y₋ᵥ = cos πν Yᵥ + sin πν Jᵥ."""
    v = abs(order)
    if not x >= 0:
        return np.nan
    if order < 0:
        return _product(_cospi(v), _bessely(v, x)) + _sinpi(v) * _besselj(v, x)
    return _bessely(v, x)


@subroutine
def besselk(order: float, x: float) -> float:
    """Return the modified Bessel function K."""
    v = abs(order)
    if not x >= 0:
        return np.nan
    if x > 750 + v:
        return 0.0
    value = sc.kv(v, x)
    return (np.inf if x < 0.6627434 * v else 0.0) if v > 1e3 and np.isnan(value) else value


@subroutine
def besseli(order: float, x: float) -> float:
    """Return the modified Bessel function I; I₋ᵥ = Iᵥ + (2/π) sin πν Kᵥ."""
    v, r = abs(order), abs(x)
    if r > 750 + v:
        value = np.inf
    elif r < 1e-8:
        value = np.exp(_product(v, np.log(r / 2)) - sc.gammaln(v + 1))
    else:
        value = sc.iv(v, r)
    if order < 0:
        value += _product(2 / np.pi * _sinpi(v), besselk(v, r))
    return _parity(order, x) * value
