"""Symmetric tensors as polynomials in a velocity, and sums split by what they depend on."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sympy

from geoclust.symbolic.formulas.simplification import tidy

Terms = dict[sympy.Expr, sympy.Expr]
"""A sum, as the coefficient of each basis function."""
Entries = dict[tuple[int, ...], sympy.Expr]
"""The entries of a symmetric tensor that are not zero, by their sorted indices."""


def along(
    formula: sympy.Expr, symbols: Sequence[sympy.Symbol], velocities: Sequence[sympy.Symbol]
) -> sympy.Expr:
    """Return the directional derivative vⁱ ∂_i f. The chain rule leaves it as compact as f."""
    step = sympy.Dummy(real=True)
    moved = {s: s + step * v for s, v in zip(symbols, velocities, strict=True)}
    terms = (term.xreplace(moved).diff(step) for term in sympy.Add.make_args(formula))
    return sympy.Add(*(term.xreplace({step: sympy.S.Zero}) for term in terms))


def entries_of(form: sympy.Expr, velocities: Sequence[sympy.Symbol]) -> Entries:
    """Return the symmetric tensor of a homogeneous polynomial in the velocities."""
    position = {v: i for i, v in enumerate(velocities)}

    @functools.cache
    def monomials(formula: sympy.Expr) -> Entries:
        if formula in position:
            return {(position[formula],): sympy.S.One}
        if position.keys().isdisjoint(formula.free_symbols):
            return {(): formula}
        if formula.is_Add:
            return summed(pair for term in formula.args for pair in monomials(term).items())
        factors = formula.args if formula.is_Mul else [formula.base] * int(formula.exp)
        return product(map(monomials, factors), lambda i, j: tuple(sorted(i + j)))

    return {i: value / _orderings(i) for i, value in monomials(form).items() if value != 0}


def form_of(entries: Entries, velocities: Sequence[sympy.Symbol]) -> sympy.Expr:
    """Return the homogeneous polynomial in the velocities of a symmetric tensor."""
    terms = ((_orderings(i), value, *(velocities[k] for k in i)) for i, value in entries.items())
    return sympy.Add(*itertools.starmap(sympy.Mul, terms))


def form_from(
    entry: Callable[[tuple[int, ...]], sympy.Expr], velocities: Sequence[sympy.Expr], rank: int
) -> sympy.Expr:
    """Return the form of the symmetric tensor that has ``entry(index)`` at each sorted index."""
    return form_of({i: entry(i) for i in sorted_indices(len(velocities), rank)}, velocities)


def tidy_form(form: sympy.Expr, velocities: Sequence[sympy.Symbol]) -> sympy.Expr:
    """Return a form with each of its coefficients tidied."""
    return form_of({i: tidy(x) for i, x in entries_of(form, velocities).items()}, velocities)


def sorted_indices(size: int, rank: int) -> list[tuple[int, ...]]:
    """Return the indices of the distinct entries of a symmetric tensor."""
    return list(itertools.combinations_with_replacement(range(size), rank))


def _orderings(index: tuple[int, ...]) -> int:
    return math.factorial(len(index)) // math.prod(map(math.factorial, Counter(index).values()))


def summed(pairs: Iterable[tuple[Any, sympy.Expr]]) -> dict[Any, sympy.Expr]:
    """Return a sum with its like terms collected, from pairs of a basis and a coefficient."""
    gathered = defaultdict(list)
    for key, value in pairs:
        gathered[key].append(value)
    return {key: sympy.Add(*values) for key, values in gathered.items()}


def separate(formula: sympy.Expr, variables: Iterable[sympy.Symbol]) -> Terms:
    """Write a formula as Σ c_a b_a, where no c_a has a variable and the b_a have little else."""
    inner = frozenset(variables)

    def split(part: sympy.Expr) -> Terms:
        if inner.isdisjoint(part.free_symbols):
            return {sympy.S.One: part}
        if part.is_Add:
            return summed(pair for term in part.args for pair in split(term).items())
        if part.is_Mul:
            return product(map(split, part.args), _times)
        if part.is_Pow and part.exp.is_Integer and 0 < part.exp <= 8:
            return product([split(part.base)] * int(part.exp), _times)
        opened = _opened(part, inner)
        if opened.is_Add:
            return split(opened)
        coefficient, basis = opened.as_independent(*inner, as_Add=False)
        return {basis: coefficient}

    return {basis: value for basis, value in split(formula).items() if value != 0}


def product(sums: Iterable[Terms], times: Callable[[Any, Any], Any]) -> Terms:
    """Return the product of sums, where ``times`` multiplies two of their bases."""

    def multiply(left: Terms, right: Terms) -> Terms:
        return summed((times(f, g), a * b) for f, a in left.items() for g, b in right.items())

    return functools.reduce(multiply, sums)


def _times(f: sympy.Expr, g: sympy.Expr) -> sympy.Expr:
    return sympy.powsimp(basis, combine="exp") if (basis := f * g).is_Mul else basis


def _opened(part: sympy.Expr, variables: frozenset[sympy.Symbol]) -> sympy.Expr:
    """Return one function or power with what does not depend on the variables pulled out."""
    if isinstance(part, sympy.log):
        return sympy.expand_log(part)
    if isinstance(part, sympy.sin | sympy.cos) and part.free_symbols - variables:
        outer, inner = sympy.expand_mul(part.args[0]).as_independent(*variables, as_Add=True)
        a, b = sympy.Dummy(), sympy.Dummy()
        return sympy.expand_trig(part.func(a + b)).xreplace({a: outer, b: inner})
    if isinstance(part, sympy.exp):
        outer, inner = sympy.expand_mul(part.args[0]).as_independent(*variables, as_Add=True)
        return sympy.exp(outer) * sympy.exp(inner) if outer.is_number else part
    return sympy.expand_power_base(part, deep=False)
