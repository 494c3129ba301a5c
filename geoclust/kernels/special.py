"""The special functions that geodesics call at every node, written so that they can be inlined."""

import math

import numpy as np

from geoclust.kernels.arrays import Floats
from geoclust.kernels.compiler.jit import inlined, subroutine
from geoclust.kernels.compiler.pointers import stack

MAX_ORDER = 8
_SHIFT = 8
_NUMERATORS = 1, -1, 1, -1, 5, -691, 7, -3617, 43867, -174611
_BERNOULLI = np.divide(_NUMERATORS, (6, 30, 42, 30, 66, 2730, 6, 510, 798, 330))
_FACTORIALS = np.array([float(math.factorial(n)) for n in range(MAX_ORDER + 1)])
# Row n holds B₂ₖ (2k + n − 1)! / (2k)!, the coefficients of the asymptotic series of ψ⁽ⁿ⁾.
_ASYMPTOTIC = _BERNOULLI * np.array(
    [
        [math.factorial(2 * k + n - 1) / math.factorial(2 * k) for k in range(1, 11)]
        for n in range(MAX_ORDER + 1)
    ]
)


@inlined
def polygamma(n: int, x: float) -> float:
    """Return ψ⁽ⁿ⁾(x) for x > 0: eight steps of the recurrence, then the asymptotic series."""
    near = 0.0
    for k in range(0, _SHIFT, 2):
        # Two reciprocals for one division.
        both = 1.0 / ((x + k) * (x + (k + 1)))
        near += _power((x + k) * both, n + 1) + _power((x + (k + 1)) * both, n + 1)
    inverse = 1.0 / (x + _SHIFT)
    series = 0.0
    for k in range(len(_BERNOULLI) - 1, -1, -1):
        series = series * (inverse * inverse) + _ASYMPTOTIC[n, k]
    far = (series * inverse + 0.5 * _FACTORIALS[n]) * _power(inverse, n + 1)
    far += _FACTORIALS[n - 1] * _power(inverse, n) if n else math.log(inverse)
    total: float = (_FACTORIALS[n] * near + far) * (1.0 if n % 2 else -1.0)
    return total if x > 0 else math.nan


@subroutine
def reflected_polygamma(n: int, x: float) -> float:
    """Return ψ⁽ⁿ⁾(x) for x < 0, since ψ⁽ⁿ⁾(x) − (−1)ⁿ ψ⁽ⁿ⁾(1 − x) has period 1."""
    sign = -1.0 if n % 2 else 1.0
    periodic = _polygamma(n, x - np.floor(x)) - sign * _polygamma(n, np.ceil(x) - x)
    return periodic + sign * _polygamma(n, 1 - x)


@subroutine
def _polygamma(n: int, x: float) -> float:
    return polygamma(n, x)


@inlined
def _power(x: float, n: int) -> float:
    result = 1.0
    for _ in range(n):
        result *= x
    return result


def _ratio_series() -> tuple[Floats, Floats]:
    """Return the series of A = I₁/I₀ at 0 and at ∞, both from A′ = 1 − A/x − A²."""
    odd, inverse = [0.5], [1.0]
    for k in range(1, 24):
        odd.append(-sum(odd[i] * odd[k - 1 - i] for i in range(k)) / (2 * k + 2))
        square = sum(inverse[i] * inverse[k - i] for i in range(1, k))
        inverse.append(((k - 2) * inverse[k - 1] - square) / 2)
    return np.array(odd[:16]), np.array(inverse)


_RATIO_AT_ZERO, _RATIO_AT_INFINITY = _ratio_series()


@subroutine
def bessel_ratio(n: int, x: float) -> float:
    """Return the n-th derivative of I₁(x)/I₀(x), with its digits intact at small and large x."""
    if n >= MAX_ORDER:
        return math.nan
    sign, x = -1.0 if x < 0 and n % 2 == 0 else 1.0, abs(x)
    if x < 0.5:
        return sign * _differentiated(_RATIO_AT_ZERO, 1, 2, n, x)
    if not x < 25:
        return sign * _differentiated(_RATIO_AT_INFINITY, 0, -1, n, x)
    taylor = stack(MAX_ORDER)
    taylor[0] = 0.0
    for k in range(int(x) + 14, 0, -1):
        taylor[0] = x / (2 * k + x * taylor[0])
    # Taylor coefficients at x, from x A′ = x (1 − A²) − A.
    previous = 0.0
    for k in range(n):
        rest = 0.0 if k else 1.0
        for i in range(k + 1):
            rest -= taylor[i] * taylor[k - i]
        taylor[k + 1] = (x * rest + previous - (k + 1) * taylor[k]) / (x * (k + 1))
        previous = rest
    return float(sign * taylor[n] * _FACTORIALS[n])


@subroutine
def _differentiated(series: Floats, first: int, stride: int, n: int, x: float) -> float:
    """Return the n-th derivative of Σ series[k] x^(first + stride·k)."""
    skipped = max(0, (n - first + 1) // 2) if stride > 0 else 0
    total, ratio = 0.0, x * x if stride > 0 else 1 / x
    for k in range(len(series) - 1, skipped - 1, -1):
        term = series[k]
        for i in range(n):
            term *= first + stride * k - i
        total = total * ratio + term
    return total * math.pow(x, first + stride * skipped - n)
