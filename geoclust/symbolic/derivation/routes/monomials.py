"""Sums of terms c · zʳ (1 − z)ˢ logʲ z logᵏ(1 − z), whose gamma and beta means are known."""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple

import sympy

from geoclust.symbolic.formulas import algebra, tidy

Z = sympy.Symbol("z", positive=True)


class NoMonomials(Exception):
    """The formula is no such sum."""


class Powers(NamedTuple):
    """The exponents of one term."""

    r: sympy.Expr = sympy.S.Zero
    s: sympy.Expr = sympy.S.Zero
    j: int = 0
    k: int = 0


Monomials = dict[Powers, sympy.Expr]
ONE, LOG_Z, LOG_REST = Powers(), Powers(j=1), Powers(k=1)
_EXPONENTS = 1, 1, -1  # B(a, b) = Γ(a) Γ(b) / Γ(a + b)


def monomials(formula: sympy.Expr) -> Monomials:
    """Return the terms of a formula in z. Whatever stands under a root is taken to be positive."""
    if not formula.has(Z):
        return {ONE: formula}
    if formula == Z:
        return {Powers(sympy.S.One): sympy.S.One}
    if formula.is_Add:
        return _gather(term for part in formula.args for term in monomials(part).items())
    if formula.is_Mul:
        return multiply(map(monomials, formula.args))
    if isinstance(formula, sympy.log):
        return _logarithm(formula.args[0])
    base, exponent = formula.as_base_exp()
    if exponent.has(Z) and not base.has(Z):
        return _exponential(monomials(exponent * sympy.log(base)))
    if exponent == 1 or exponent.has(Z):
        raise NoMonomials
    terms = monomials(base)
    if exponent.is_Integer and 0 < exponent <= 6:
        return multiply([terms] * int(exponent))
    (r, s, _, _), c = _single(terms)
    power = sympy.powdenest(sympy.expand_power_base(c**exponent, force=True), force=True)
    return {Powers(sympy.expand(r * exponent), sympy.expand(s * exponent)): power}


def multiply(sums: Iterable[Monomials]) -> Monomials:
    """Return the product of sums."""
    return _gather(algebra.product(sums, lambda p, q: Powers(*map(operator.add, p, q))).items())


def tidied(terms: Monomials) -> Monomials:
    """Return a sum with short coefficients, and without the terms that cancel."""
    return _gather((powers, tidy(value)) for powers, value in terms.items())


def _gather(terms: Iterable[tuple[Powers, sympy.Expr]]) -> Monomials:
    return {powers: total for powers, total in algebra.summed(terms).items() if total != 0}


def _logarithm(argument: sympy.Expr) -> Monomials:
    factors = sympy.Mul.make_args(argument)
    exponents = sympy.Add(*(f.args[0] for f in factors if isinstance(f, sympy.exp)))
    rest = sympy.Mul(*(f for f in factors if not isinstance(f, sympy.exp)))
    (r, s, _, _), c = _single(monomials(rest))
    constant = sympy.expand_log(sympy.log(c), force=True)
    return _gather([(ONE, constant), (LOG_Z, r), (LOG_REST, s), *monomials(exponents).items()])


def _exponential(terms: Monomials) -> Monomials:
    terms = tidied(terms)
    if not terms.keys() <= {ONE, LOG_Z, LOG_REST}:
        raise NoMonomials
    r, s, c = (sympy.expand(terms.get(key, 0)) for key in (LOG_Z, LOG_REST, ONE))
    return {Powers(r, s): sympy.exp(c)}


def _single(terms: Monomials) -> tuple[Powers, sympy.Expr]:
    """Return a sum as one term without logarithms, as 1 + z/(1 − z) is (1 − z)⁻¹."""
    terms = tidied(terms)
    if not terms or any(p.j or p.k for p in terms):
        raise NoMonomials
    r, s, _, _ = next(iter(terms))
    if not all((p.r - r).is_Integer and (p.s - s).is_Integer for p in terms):
        raise NoMonomials
    total = sympy.Add(*(c * Z ** (p.r - r) * (1 - Z) ** (p.s - s) for p, c in terms.items()))
    constant, varying = sympy.factor(total).as_independent(Z, as_Add=False)
    for factor in sympy.Mul.make_args(varying):
        base, exponent = factor.as_base_exp()
        if base == Z:
            r += exponent
        elif base in (Z - 1, 1 - Z):
            s, constant = s + exponent, constant * base.subs(Z, 0) ** exponent
        elif base != 1:
            raise NoMonomials
    return Powers(r, s), constant


class Kernel(NamedTuple):
    """The beta density z^(a−1) (1 − z)^(b−1), or without b the gamma density z^(a−1) e^(−z)."""

    a: sympy.Expr
    b: sympy.Expr | None = None

    def arguments(self, powers: Powers = ONE) -> list[sympy.Expr]:
        """Return the arguments of the gamma functions in a term's integral.

        It converges if they are positive.
        """
        if self.b is None:
            if powers.s or powers.k:
                raise NoMonomials
            return [self.a + powers.r]
        return [self.a + powers.r, self.b + powers.s, self.a + self.b + powers.r + powers.s]

    def total(self) -> sympy.Expr:
        """Return the integral of the kernel."""
        return sympy.Mul(*map(sympy.Pow, map(sympy.gamma, self.arguments()), _EXPONENTS))

    def mean(self, terms: Monomials) -> sympy.Expr:
        """Return the mean of a sum."""
        return sympy.Add(*(value * _moment(self, powers) for powers, value in terms.items()))


@functools.cache
def _moment(kernel: Kernel, powers: Powers) -> sympy.Expr:
    """Return the mean of one term; its logarithms are derivatives with respect to a and b."""
    before, after = kernel.arguments(), kernel.arguments(powers)
    ratios = zip(before, after, _EXPONENTS, strict=False)
    ratio = sympy.Mul(*(_rising(x, sympy.expand(y - x)) ** n for x, y, n in ratios))
    a, b = sympy.Dummy(positive=True), sympy.Dummy(positive=True)
    log_total = sympy.loggamma(a)
    if kernel.b is not None:
        log_total += sympy.loggamma(b) - sympy.loggamma(a + b)
    logs = sympy.S.One
    for symbol in [a] * powers.j + [b] * powers.k:
        logs = logs.diff(symbol) + logs * log_total.diff(symbol)
    return ratio * logs.xreplace(dict(zip((a, b), after, strict=False)))


def _rising(x: sympy.Expr, shift: sympy.Expr) -> sympy.Expr:
    """Return Γ(x + shift) / Γ(x), with the whole part of the shift as a product."""
    whole = sympy.floor(shift.as_coeff_Add()[0]) if shift.is_number or x.is_number else 0
    start = sympy.expand(x + shift - whole)
    return sympy.rf(start, whole) * sympy.gamma(start) / sympy.gamma(sympy.expand(x))
