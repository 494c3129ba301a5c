"""The maps between each domain and coordinates u that range over all of ℝⁿ, as formulas."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import sympy

from geoclust.symbolic.domains.spaces import Domain, Space, matrix_order

Symbols = Sequence[sympy.Symbol]


class Map(NamedTuple):
    """The coordinates u as formulas in a domain's members x, and x as formulas in u."""

    to_line: list[sympy.Expr]
    from_line: list[sympy.Expr]


def real_line_map(domain: Domain, x: Symbols, u: Symbols) -> Map:
    """Return the map of a domain. A simplex has one coordinate fewer than it has members."""
    if domain.shape == "simplex":
        return _log_ratios(x, u)
    return _log_cholesky(x, u) if domain.joint else interval_map(domain, x[0], u[0])


def unconstrained(space: Space, u: Symbols) -> dict[sympy.Symbol, sympy.Expr]:
    """Return every symbol of a space as a formula in one coordinate for each free symbol."""
    values: dict[sympy.Symbol, sympy.Expr] = {}
    unused = iter(u)
    for group in space:
        x, own = group.symbols, [next(unused) for _ in group.coordinates]
        values |= zip(x, real_line_map(group.domain, x, own).from_line, strict=True)
    return values


def interval_map(
    domain: Domain,
    x: sympy.Expr,
    u: sympy.Expr,
    logistic: Callable[[sympy.Expr], sympy.Expr] = lambda u: 1 / (1 + sympy.exp(-u)),
) -> Map:
    """Return the increasing map of an interval: the identity, a logarithm or a logit."""
    lower, upper = domain.lower, domain.upper
    if domain.shape == "circle" or (lower, upper) == (-sympy.oo, sympy.oo):
        return Map([x], [u])
    if upper == sympy.oo:
        return Map([sympy.log(x - lower)], [lower + sympy.exp(u)])
    if lower == -sympy.oo:
        return Map([-sympy.log(upper - x)], [upper - sympy.exp(-u)])
    return Map([sympy.log((x - lower) / (upper - x))], [lower + (upper - lower) * logistic(u)])


def _log_ratios(probabilities: Symbols, u: Symbols) -> Map:
    *others, last = probabilities
    odds = [*map(sympy.exp, u), sympy.S.One]
    total = sympy.Add(*odds)
    return Map([sympy.log(p / last) for p in others], [each / total for each in odds])


def _log_cholesky(entries: Symbols, u: Symbols) -> Map:
    """Return the coordinates of Σ = L D Lᵀ: log D on the diagonal, and the unit L below it."""
    cells = [(i, j) for i in range(matrix_order(len(entries))) for j in range(i + 1)]
    given, free = dict(zip(cells, entries, strict=True)), dict(zip(cells, u, strict=True))
    factor: dict[tuple[int, int], sympy.Expr] = {}
    for i, j in cells:
        rest = given[i, j] - sum(factor[i, k] * factor[j, k] * factor[k, k] for k in range(j))
        factor[i, j] = rest if i == j else rest / factor[j, j]
    unit = {(i, j): 1 if i == j else free[i, j] for i, j in cells}
    logs = [sympy.log(factor[i, j]) if i == j else factor[i, j] for i, j in cells]
    products = [
        sum(unit[i, k] * unit[j, k] * sympy.exp(free[k, k]) for k in range(j + 1)) for i, j in cells
    ]
    return Map(logs, products)
