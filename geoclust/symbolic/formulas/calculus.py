"""Derivatives of large formulas."""

import functools
from collections.abc import Callable, Iterable, Sequence

import sympy


def along(
    symbols: Sequence[sympy.Symbol], direction: Sequence[sympy.Expr]
) -> Callable[[sympy.Expr], sympy.Expr]:
    """Return the function that differentiates a formula in ``symbols`` along ``direction``.

    Each shared part is visited once, which makes it many times faster than `sympy.diff`.
    """
    seeds = dict(zip(symbols, map(sympy.sympify, direction), strict=True))

    @functools.cache
    def derivative(formula: sympy.Expr) -> sympy.Expr:
        parts = formula.args
        if not parts:
            return seeds.get(formula, sympy.S.Zero)
        if formula.is_Add:
            return sympy.Add(*map(derivative, parts))
        if formula.is_Mul:
            slopes = [(i, slope) for i, slope in enumerate(map(derivative, parts)) if slope != 0]
            return sympy.Add(*(sympy.Mul(*parts[:i], s, *parts[i + 1 :]) for i, s in slopes))
        if formula.is_Pow and derivative(parts[1]) == 0:
            return parts[1] * parts[0] ** (parts[1] - 1) * derivative(parts[0])
        return sympy.Add(*(formula.diff(s) * seeds[s] for s in formula.free_symbols & seeds.keys()))

    return derivative


def jacobian(
    formulas: Iterable[sympy.Expr], symbols: Sequence[sympy.Symbol]
) -> list[list[sympy.Expr]]:
    """Return ∂formula / ∂symbol, with a row for each formula."""
    partials = [along([symbol], [1]) for symbol in symbols]
    return [[partial(formula) for partial in partials] for formula in formulas]


def lowered(form: sympy.Expr, velocities: Sequence[sympy.Symbol], degree: int) -> list[sympy.Expr]:
    """Return a symmetric form with one index freed: g_kj vʲ from g(v, v), and so on."""
    return [slope / degree for slope in jacobian([form], velocities)[0]]
