"""Densities as logarithms, and logarithms in forms that survive floating point."""

from collections.abc import Callable

import numpy as np
import sympy
from sympy.codegen.cfunctions import expm1, log1p

from geoclust.symbolic.domains import Space
from geoclust.symbolic.formulas import array_function

_STIRLING = 1000


class LogSum(sympy.Function):  # type: ignore[misc]
    """log Σ exp(a), whose derivatives are weights between 0 and 1."""

    is_extended_real = True

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.exp(self.args[argindex - 1] - self)


class LogRemainder(sympy.Function):  # type: ignore[misc]
    """log(1 − exp(a)), for a < 0."""

    is_extended_real = True

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.exp(self.args[0]) / expm1(self.args[0])


class Logarithms:
    """Takes logarithms of formulas on a space, where SymPy alone cannot tell their signs."""

    def __init__(self, space: Space) -> None:
        rng = np.random.default_rng(0)
        probes = space.points_at_spreads(rng, 100, (1, 3, 8))
        self._columns = dict(zip(space.symbols, probes.T, strict=True))

    def sign(self, formula: sympy.Expr) -> int:
        """Return the sign that a formula has all over the space, or 0 if it has both."""
        if formula.is_positive or formula.is_negative:
            return 1 if formula.is_positive else -1
        used = sorted(formula.free_symbols, key=str)
        values = array_function([formula], used)(*(self._columns[symbol] for symbol in used))
        return int((values > 0).any()) - int((values < 0).any())

    def of(self, positive: sympy.Expr) -> sympy.Expr:
        """Return a logarithm as a sum, with a term for each factor of one sign."""
        if positive == 0:
            return -sympy.oo
        terms, rest = [], []
        for factor in sympy.Mul.make_args(positive):
            base, exponent = factor.as_base_exp()
            if base is sympy.E:
                terms.append(exponent)
            elif isinstance(factor, sympy.gamma | sympy.factorial | sympy.binomial | sympy.beta):
                terms.append(_log_gammas(factor))
            elif isinstance(factor, sympy.Piecewise):
                terms.append(sympy.Piecewise(*((self.of(x), when) for x, when in factor.args)))
            elif not exponent.is_Integer:
                terms.append(exponent * self.of(base))
            elif sign := self.sign(base):
                whole = exponent == 1 and sign * base in (factor, -factor)
                terms.append(exponent * (sympy.log if whole else self.of)(sign * base))
                rest.append(sympy.Integer(sign) ** exponent)
            else:
                rest.append(factor)
        return sympy.Add(*terms, sympy.log(sympy.Mul(*rest)))

    def without_overflow(self, formula: sympy.Expr) -> sympy.Expr:
        """Return a log density whose derivatives can be computed far out in the tails."""
        return with_log_bessel(_with_erfc(formula).replace(sympy.log, self._of_sum))

    def _of_sum(self, total: sympy.Expr) -> sympy.Expr:
        if isinstance(total, sympy.cosh | sympy.sech):
            log_cosh = LogSum(total.args[0], -total.args[0]) - sympy.log(2)
            return log_cosh if isinstance(total, sympy.cosh) else -log_cosh
        steep = total.has(sympy.exp) or any(x.exp.free_symbols for x in total.atoms(sympy.Pow))
        if not (total.is_Add and steep) or total.has(sympy.KroneckerDelta, sympy.Piecewise):
            return sympy.log(total)
        signs = [self.sign(term) for term in total.args]
        if 0 in signs or 1 not in signs or (-1 in signs and len(signs) > 2):
            return sympy.log(total)
        magnitudes = (sign * term for sign, term in zip(signs, total.args, strict=True))
        logs = [self.without_overflow(self.of(term)) for term in magnitudes]
        if -1 not in signs:
            return LogSum(*logs)
        larger, smaller = logs[:: signs[0]]
        return larger + LogRemainder(smaller - larger)


def _log_gammas(factor: sympy.Expr) -> sympy.Expr:
    """Return the logarithm of a gamma function or its kin, in a form that does not overflow."""
    a, b = factor.args[0], factor.args[-1]
    if isinstance(factor, sympy.binomial):
        return _log_gamma(a + 1) - _log_gamma(b + 1) - _log_gamma(a - b + 1)
    if isinstance(factor, sympy.beta):
        return _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)
    return _log_gamma(a + 1 if isinstance(factor, sympy.factorial) else a)


def _log_gamma(argument: sympy.Expr) -> sympy.Expr:
    # SymPy would multiply out the factorial of a large whole number.
    large = argument.is_number and argument > 100
    return sympy.loggamma(argument.evalf(40) if large else argument)


def exponentiate(log_density: sympy.Expr) -> sympy.Expr:
    """Return a density as a product, from its logarithm."""
    factors = []
    for term in sympy.Add.make_args(log_density):
        parts = sympy.Mul.make_args(term)
        logs = [part for part in parts if isinstance(part, sympy.log | sympy.loggamma)]
        if len(logs) == 1:
            base = logs[0].args[0]
            base = sympy.gamma(base) if isinstance(logs[0], sympy.loggamma) else base
            factors.append(base ** (term / logs[0]))
        else:
            factors.append(sympy.exp(term))
    return sympy.Mul(*factors)


def with_log1p(formula: sympy.Expr) -> sympy.Expr:
    """Write log(1 + a) and (1 + a)^(1/b) so that they keep their digits as a and b vanish."""

    def rewritten(part: sympy.Expr) -> sympy.Expr:
        logarithm = log1p(part.args[0] - 1, evaluate=False)
        return sympy.exp(part.exp * logarithm, evaluate=False) if part.is_Pow else logarithm

    def applies(part: sympy.Basic) -> bool:
        steep = part.is_Pow and part.exp.as_numer_denom()[1].free_symbols
        inner = part.args[0] if steep or isinstance(part, sympy.log) else sympy.S.Zero
        return bool(inner.is_Add and inner.as_coeff_Add()[0] == 1)

    return formula.replace(applies, rewritten)


def with_log_bessel(formula: sympy.Expr) -> sympy.Expr:
    """Write log I₀ as one function, whose derivatives neither overflow nor cancel."""
    if not formula.has(sympy.besseli):
        return formula
    from geoclust.kernels import LogBesselI0

    places = (part.args[1] for part in formula.atoms(sympy.besseli))
    return formula.xreplace({sympy.log(sympy.besseli(0, x)): LogBesselI0(0, x) for x in places})


def _with_erfc(formula: sympy.Expr) -> sympy.Expr:
    """Write 1 ± erf as erfc, which keeps its digits in the tail."""
    # SymPy turns erfc(−a) back into 2 − erfc(a), unless the sign is hidden.
    formula = _pairs(formula, sympy.erfc, lambda c, k, a: -k * Tail(-a) if c == -2 * k else None)
    return _pairs(
        formula, sympy.erf, lambda c, k, a: c * Tail(-k / c * a) if k in (c, -c) else None
    )


class Tail(sympy.Function):  # type: ignore[misc]
    """erfc(a), kept as written."""

    is_extended_real = True

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return -2 * sympy.exp(-(self.args[0] ** 2)) / sympy.sqrt(sympy.pi)


def _pairs(
    formula: sympy.Expr, function: type[sympy.Function], join: Callable[..., sympy.Expr | None]
) -> sympy.Expr:
    """Replace each c + k·function(a), with numbers c and k, by what ``join(c, k, a)`` gives."""

    def joined(total: sympy.Expr) -> sympy.Expr:
        constant, rest = total.as_independent(*total.free_symbols, as_Add=True)
        factor, call = rest.as_independent(*rest.free_symbols, as_Add=False)
        result = join(constant, factor, call.args[0]) if isinstance(call, function) else None
        return total if result is None else result

    return formula.replace(lambda part: part.is_Add and part.has(function), joined)


def with_gamma_ratios(formula: sympy.Expr, sample_space: Space) -> sympy.Expr:
    """Take log Γ(n) out of each log Γ(n + a) of an endless count, so that it can cancel."""
    for n, domain in sample_space.domains.items():
        if domain.shape == "integers" and domain.upper.is_infinite:
            calls = [f for f in formula.atoms(sympy.loggamma) if f.args[0].diff(n) == 1]
            if len(calls) > 1:
                first = min(calls, key=sympy.default_sort_key)
                ratios = {f: _gamma_ratio(f.args[0], first.args[0]) for f in calls if f != first}
                formula = formula.xreplace({f: first + ratio for f, ratio in ratios.items()})
    return formula


def _gamma_ratio(a: sympy.Expr, b: sympy.Expr) -> sympy.Expr:
    """Return log Γ(a) − log Γ(b), by Stirling's series where both are large."""
    series = (a - sympy.S.Half) * log1p((a - b) / b) + (a - b) * (sympy.log(b) - 1)
    series += (1 / a - 1 / b) / 12 - (a**-3 - b**-3) / 360
    large = sympy.And(a > _STIRLING, b > _STIRLING)
    return sympy.Piecewise((series, large), (sympy.loggamma(a) - sympy.loggamma(b), True))


def with_limits_at_zero(derivative: sympy.Expr, counts: list[sympy.Symbol]) -> sympy.Expr:
    """Give nᵇ log n, the derivative of nᵇ, its limit 0 at the count n = 0."""
    for n in counts:
        logs = (f for f in derivative.atoms(sympy.log) if n in sympy.Mul.make_args(f.args[0]))
        derivative = derivative.xreplace({f: f.xreplace({n: sympy.Max(n, 1)}) for f in logs})
    return derivative


def compilable(formula: sympy.Expr) -> sympy.Expr:
    """Return a formula in the functions that kernels know, with 1 − exp as expm1."""
    formula = _pairs(formula, sympy.exp, lambda c, k, a: k * expm1(a) if k == -c else None)
    formula = formula.replace(LogSum, _log_sum)
    formula = formula.replace(LogRemainder, lambda a: sympy.log(-expm1(a)))
    formula = formula.replace(Tail, sympy.Function("erfc"))
    return formula.replace(
        sympy.KroneckerDelta, lambda i, j: sympy.Piecewise((1, sympy.Eq(i, j)), (0, True))
    )


def _log_sum(first: sympy.Expr, *others: sympy.Expr) -> sympy.Expr:
    if not others:
        return first
    second = _log_sum(*others)
    # Undefined functions print under the same names, and SymPy does not try to evaluate them.
    gap = sympy.Function("Abs")(first - second)
    return sympy.Max(first, second, evaluate=False) + log1p(sympy.exp(-gap))
