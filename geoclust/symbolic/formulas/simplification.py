"""Short forms of formulas, by rational arithmetic on their special functions.

Denominators are kept factored, so no greatest common divisor is ever computed.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy

_LARGEST_POWER = 48
_LONGEST_FACTORED = 60

Polynomial = Any
"""An element of one of SymPy's sparse polynomial rings."""


class _Fraction(NamedTuple):
    numerator: Polynomial
    denominator: Counter[Polynomial]


def tidy(formula: sympy.Expr) -> sympy.Expr:
    """Return a formula as one factored fraction or, if shorter, collected by special function."""
    if formula.is_Atom:
        return formula
    masks: dict[sympy.Expr, sympy.Symbol] = {}
    masked = _without_sines(_mask(_unshifted(formula), masks), masks)
    plain = sorted(masked.free_symbols.difference(masks.values()), key=str)
    ring = sympy.ring([*plain, *(masks[part] for part in sympy.ordered(masks))] or "x", sympy.QQ)[0]
    fraction = _fraction(masked, ring)
    candidates = [_factored(fraction)]
    if masks:
        candidates.append(_collected(fraction, len(plain)))
    best = min(candidates, key=sympy.count_ops) if len(candidates) > 1 else candidates[0]
    return _turned(best).xreplace({symbol: part for part, symbol in masks.items()})


def _fraction(formula: sympy.Expr, ring: Any) -> _Fraction:
    """Return a rational function in lowest terms."""
    if formula.is_Atom:
        return _Fraction(ring(formula), Counter())
    if formula.is_Pow:
        base = _fraction(formula.base, ring)
        top, bottom = base if formula.exp > 0 else _reciprocal(base)
        power = abs(int(formula.exp))
        return _Fraction(top**power, Counter({factor: n * power for factor, n in bottom.items()}))
    parts = [_fraction(part, ring) for part in formula.args]
    if formula.is_Mul:
        numerator = math.prod(top for top, _ in parts)
        return _cancelled(numerator, sum((bottom for _, bottom in parts), Counter()))
    common = functools.reduce(Counter.__or__, (bottom for _, bottom in parts))
    return _cancelled(sum(_times(top, common - bottom) for top, bottom in parts), common)


def _reciprocal(fraction: _Fraction) -> _Fraction:
    content, factors = _factors(fraction.numerator)
    top = _times(fraction.numerator.ring(1 / content), fraction.denominator)
    return _Fraction(top, Counter(dict(factors)))


def _times(polynomial: Polynomial, factors: Counter[Polynomial]) -> Polynomial:
    return math.prod((factor**power for factor, power in factors.items()), start=polynomial)


def _cancelled(numerator: Polynomial, denominator: Counter[Polynomial]) -> _Fraction:
    left = Counter(denominator if numerator else ())
    for factor in left:
        while left[factor] and _may_divide(factor, numerator):
            quotient, remainder = divmod(numerator, factor)
            if remainder:
                break
            numerator, left[factor] = quotient, left[factor] - 1
    return _Fraction(numerator, +left)


def _may_divide(factor: Polynomial, polynomial: Polynomial) -> bool:
    """Return whether the values at one whole point divide, which is far quicker to try."""
    point = range(1009, 1009 + 6 * factor.ring.ngens, 6)
    whole = polynomial.clear_denoms()[1]
    return bool(not (divisor := factor(*point)) or whole(*point).numerator % divisor.numerator == 0)


@functools.lru_cache(maxsize=4096)
def _factors(polynomial: Polynomial) -> tuple[Any, list[tuple[Polynomial, int]]]:
    """Return a number and factors with whole coefficients; of a long one, only single symbols."""
    ring = polynomial.ring
    lowest = tuple(map(min, zip(*polynomial.monoms(), strict=True)))
    symbols = [(symbol, n) for symbol, n in zip(ring.gens, lowest, strict=True) if n]
    content, rest = polynomial.quo_term((lowest, ring.domain.one)).primitive()
    if rest.LC < 0:
        content, rest = -content, -rest
    if len(rest) > _LONGEST_FACTORED or rest.is_linear:
        return content, symbols + [(rest, 1)] * (rest != 1)
    number, factors = rest.factor_list()
    return content * number, symbols + factors


def _factored(fraction: _Fraction) -> sympy.Expr:
    if not fraction.numerator:
        return sympy.S.Zero
    content, factors = _factors(fraction.numerator)
    powers = [*factors, *((factor, -n) for factor, n in fraction.denominator.items())]
    product = sympy.Mul(*(factor.as_expr() ** n for factor, n in powers))
    return sympy.QQ.to_sympy(content) * product


def _collected(fraction: _Fraction, plain: int) -> sympy.Expr:
    """Return a sum with a term for each product of the symbols after the first ``plain``."""
    ring = fraction.numerator.ring
    groups: dict[tuple[int, ...], dict[tuple[int, ...], Any]] = defaultdict(dict)
    for powers, value in fraction.numerator.items():
        groups[powers[plain:]][powers[:plain] + (0,) * (ring.ngens - plain)] = value
    special = Counter({p: n for p, n in fraction.denominator.items() if any(p.degrees()[plain:])})
    terms = (
        _factored(_cancelled(ring(coefficient), fraction.denominator - special))
        * sympy.Mul(*map(sympy.Pow, ring.symbols[plain:], powers))
        for powers, coefficient in groups.items()
    )
    return sympy.Add(*terms) * _factored(_Fraction(ring.one, special))


def _mask(formula: sympy.Expr, masks: dict[sympy.Expr, sympy.Symbol]) -> sympy.Expr:
    """Replace by a symbol each part that is not a sum, a product or a modest whole power."""
    if formula.is_Symbol or formula.is_Rational:
        return formula
    if formula.is_Add or formula.is_Mul:
        return formula.func(*(_mask(part, masks) for part in formula.args))
    base, exponent = formula.as_base_exp()
    times, rest = exponent.as_coeff_Mul()
    if exponent.is_Add:
        return sympy.Mul(*(_mask(base**term, masks) for term in exponent.args))
    if times.is_Rational and times.p != 1 and abs(times.p) <= _LARGEST_POWER:
        whole, part = divmod(times.p, times.q) if rest == 1 or times.q == 1 else (0, times.p)
        root = _mask(base ** (rest / times.q), masks) if part else 1
        return (_mask(base**rest, masks) ** whole if whole else 1) * root**part
    return masks.setdefault(formula, sympy.Dummy())


def _unshifted(formula: sympy.Expr) -> sympy.Expr:
    """Write ψₙ(a + k) in terms of ψₙ(a) where both appear, so that like terms can cancel."""
    bases: dict[sympy.Expr, sympy.Expr] = {}
    values = {}
    calls = {call: sympy.expand(call.args[1]) for call in formula.atoms(sympy.polygamma)}
    for call, argument in sorted(calls.items(), key=lambda item: _size_of_shift(item[1])):
        order = call.args[0]
        base = bases.setdefault(argument - sympy.floor(argument.as_coeff_Add()[0]), argument)
        whole = argument - base
        if order.is_Integer and base.free_symbols and abs(whole) <= _LARGEST_POWER:
            steps = sum((base + k) ** (-order - 1) for k in range(min(whole, 0), max(whole, 0)))
            rise = sympy.sign(whole) * (-1) ** order * sympy.factorial(order) * steps
            values[call] = sympy.polygamma(order, base) + rise
    return formula.xreplace(values)


def _size_of_shift(argument: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    shift = argument.as_coeff_Add()[0]
    return abs(shift), -shift


def _without_sines(masked: sympy.Expr, masks: Mapping[sympy.Expr, sympy.Symbol]) -> sympy.Expr:
    """Use sin² + cos² = 1 and cosh² − sinh² = 1 where both functions appear."""
    for part, sine in masks.items():
        if isinstance(part, sympy.sin | sympy.sinh):
            circular = isinstance(part, sympy.sin)
            cosine = masks.get((sympy.cos if circular else sympy.cosh)(part.args[0]))
            if cosine is not None:
                relation = cosine**2 + (sine**2 if circular else -(sine**2)) - 1
                top, bottom = sympy.together(masked).as_numer_denom()
                masked = sympy.rem(top, relation, cosine) / sympy.rem(bottom, relation, cosine)
    return masked


def _turned(formula: sympy.Expr) -> sympy.Expr:
    """Write −1/(p − 1) as 1/(1 − p)."""
    if formula.is_Mul and formula.as_coeff_Mul()[0] < 0:
        for factor in formula.args:
            base, exponent = factor.as_base_exp()
            if base.is_Add and exponent.is_odd and base.as_coeff_Add()[0] < 0:
                others = (other for other in formula.args if other != factor)
                return sympy.Mul(-1, *others, (-base) ** exponent)
    return formula
