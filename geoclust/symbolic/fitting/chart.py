"""Parameters as formulas in coordinates u that range over all of ℝⁿ."""

from collections.abc import Sequence

import sympy

from geoclust.symbolic.domains import Domain, Space, matrix_order


def unconstrained(space: Space, u: Sequence[sympy.Symbol]) -> dict[sympy.Symbol, sympy.Expr]:
    """Return every symbol of a space as a formula in one coordinate for each free symbol."""
    values: dict[sympy.Symbol, sympy.Expr] = {}
    unused = iter(u)
    for symbols, domain in space:
        own = [next(unused) for _ in symbols[domain.shape == "simplex" :]]
        if domain.shape == "simplex":
            odds = [*map(sympy.exp, own), sympy.S.One]
            formulas = [each / sympy.Add(*odds) for each in odds]
        else:
            formulas = _matrix(own) if domain.joint else [on_interval(domain, own[0])]
        values |= dict(zip(symbols, formulas, strict=True))
    return values


def on_interval(domain: Domain, u: sympy.Expr) -> sympy.Expr:
    """Return an increasing map of the real line onto an interval."""
    lower, upper = domain.lower, domain.upper
    if domain.shape == "circle" or not (lower.is_finite or upper.is_finite):
        return u
    if lower.is_finite and upper.is_finite:
        return lower + (upper - lower) / (1 + sympy.exp(-u))
    return lower + sympy.exp(u) if lower.is_finite else upper - sympy.exp(-u)


def _matrix(u: Sequence[sympy.Symbol]) -> list[sympy.Expr]:
    """Return the triangle of L D Lᵀ, with log D on the diagonal of u and the unit L below it."""
    cells = [(i, j) for i in range(matrix_order(len(u))) for j in range(i + 1)]
    entry = dict(zip(cells, u, strict=True))
    lower = {(i, j): 1 if i == j else entry[i, j] for i, j in cells}
    return [
        sympy.Add(*(lower[i, k] * lower[j, k] * sympy.exp(entry[k, k]) for k in range(j + 1)))
        for i, j in cells
    ]
