"""Where a formula is not smooth: the switches that select its cases, and their zeros."""

import itertools
from collections.abc import Set

import sympy
from sympy.core.relational import Relational

CASES = (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min, Relational)


def kinked(formula: sympy.Expr, variables: Set[sympy.Symbol]) -> set[sympy.Symbol]:
    """Return the symbols that move a kink of the formula across the observations."""
    kinks = [kink.free_symbols for kink in formula.atoms(*CASES)]
    return set().union(*(symbols - variables for symbols in kinks if symbols & variables))


def switches_of(part: sympy.Basic) -> list[sympy.Expr]:
    """Return the quantities whose signs select the case of one function or condition."""
    if isinstance(part, Relational | sympy.Max | sympy.Min):
        return [a - b for a, b in itertools.combinations(part.args, 2)]
    if isinstance(part, sympy.floor | sympy.ceiling):
        return [sympy.sin(sympy.pi * part.args[0])]
    return [part.args[0]] if isinstance(part, CASES) else []


def switches(formula: sympy.Basic) -> list[sympy.Expr]:
    """Return quantities of which one changes sign at each kink or jump of a formula."""
    parts = formula.atoms(*CASES, sympy.floor, sympy.ceiling)
    found = {switch for part in parts for switch in switches_of(part) if switch.free_symbols}
    return sorted(found, key=sympy.default_sort_key)


def zeros(formula: sympy.Expr, x: sympy.Symbol) -> list[sympy.Expr] | None:
    """Return values of x among which are all the zeros of a formula, or None if that is too hard.

    A pole counts too, since the sign may change there.
    """
    if not formula.has(x) or formula.is_positive or formula.is_negative:
        return []
    if formula.is_Mul:
        return _all_zeros(formula.args, x)
    if formula.is_Pow and formula.exp.is_number:
        return zeros(formula.base, x)
    fraction = formula.as_numer_denom()
    if formula.is_Add and fraction[1].has(x) and (roots := _all_zeros(fraction, x)) is not None:
        return roots
    if roots := preimages(sympy.collect(formula, x), sympy.S.Zero, x):
        return [r for r in roots if not r.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I)]
    cases = (part for part in formula.atoms(sympy.Abs, sympy.Max, sympy.Min) if part.has(x))
    if (case := min(cases, key=sympy.default_sort_key, default=None)) is not None:
        values = [case.args[0], -case.args[0]] if isinstance(case, sympy.Abs) else case.args
        return _all_zeros(tuple(formula.xreplace({case: value}) for value in values), x)
    polynomial = formula.as_poly(x)
    if polynomial is None or polynomial.degree() > 2:
        return None
    if polynomial.degree() < 2:
        return [-polynomial.nth(0) / polynomial.nth(1)] if polynomial.degree() == 1 else []
    a, b, c = polynomial.all_coeffs()
    gap = sympy.sqrt(sympy.factor(b**2 - 4 * a * c))
    return [] if gap.has(sympy.I) else [(-b - gap) / (2 * a), (-b + gap) / (2 * a)]


def _all_zeros(formulas: tuple[sympy.Expr, ...], x: sympy.Symbol) -> list[sympy.Expr] | None:
    found = [zeros(formula, x) for formula in formulas]
    return None if None in found else [root for roots in found for root in roots or ()]


def preimages(formula: sympy.Expr, value: sympy.Expr, x: sympy.Symbol) -> list[sympy.Expr]:
    """Return the solutions for x of formula = value, by undoing one operation after another.

    There are none if x appears twice or under a function that cannot be undone.
    """
    if formula == x:
        return [value]
    if formula.is_Add or formula.is_Mul:
        outer, inner = formula.as_independent(x, as_Add=formula.is_Add)
        if inner.func == formula.func:
            return []
        return preimages(inner, value - outer if formula.is_Add else value / outer, x)
    inner = formula.args[0] if formula.args else formula
    if isinstance(formula, sympy.exp):
        values = [sympy.log(value)]
    elif isinstance(formula, sympy.log):
        values = [sympy.exp(value)]
    elif isinstance(formula, sympy.Abs):
        values = [value, -value]
    elif formula.is_Pow and not formula.exp.has(x):
        root = value if value == 0 else value ** (1 / formula.exp)
        if formula.exp.is_odd and abs(formula.exp) != 1 and not inner.is_positive:
            root = sympy.sign(value) * abs(value) ** (1 / formula.exp) if value != 0 else value
        values = [root, -root] if formula.exp.is_even and not inner.is_positive else [root]
    elif formula.is_Pow and not formula.base.has(x):
        inner, values = formula.exp, [sympy.log(value) / sympy.log(formula.base)]
    else:
        return []
    solutions = (root for target in values for root in preimages(inner, target, x))
    return list(dict.fromkeys(solutions))


def support_and_rest(
    log_density: sympy.Expr, parameters: Set[sympy.Symbol]
) -> tuple[sympy.Expr, sympy.Basic]:
    """Return a log density where it is finite, and the condition for that if parameters move it."""
    terms, conditions = [], []
    for term in sympy.Add.make_args(log_density):
        cases = list(term.args) if isinstance(term, sympy.Piecewise) else []
        zero = [case.expr.has(-sympy.oo, sympy.zoo) for case in cases]
        if sorted(zero) == [False, True] and cases[0].cond.has(*parameters):
            term = cases[zero[0]].expr
            conditions.append(sympy.Not(cases[0].cond) if zero[0] else cases[0].cond)
        terms.append(term)
    return sympy.Add(*terms), sympy.And(*conditions)
