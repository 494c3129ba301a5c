"""Where a density is not smooth, and the smooth pieces in between."""

import functools
import itertools
from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy.core.relational import Relational

from geoclust.symbolic.domains import Domain, Group
from geoclust.symbolic.formulas import array_function
from geoclust.symbolic.log_densities.components import Component

_CASES = (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min, Relational)


class Piece(NamedTuple):
    """A box of the sample space on which the density is smooth, and its logarithm there.

    The ends of its intervals may depend on the coordinates.
    """

    domains: tuple[Domain, ...]
    log_density: sympy.Expr


def kinked(formula: sympy.Expr, variables: Set[sympy.Symbol]) -> set[sympy.Symbol]:
    """Return the symbols that move a kink of the formula across the observations."""
    kinks = [kink.free_symbols for kink in formula.atoms(*_CASES)]
    return set().union(*(symbols - variables for symbols in kinks if symbols & variables))


@functools.lru_cache(maxsize=64)
def pieces(component: Component) -> list[Piece]:
    """Return the smooth pieces of a density, leaving out those on which it is zero."""
    boxes = itertools.product(*(_cut(component, group) for group in component.sample_space))
    found = [Piece(box, _resolved(component, box)) for box in boxes]
    return [p for p in found if not p.log_density.has(sympy.zoo) and p.log_density != -sympy.oo]


def _cut(component: Component, group: Group) -> list[Domain]:
    """Return the parts of a domain between its kinks. Integers are cut to have a finite end."""
    (x, *_), domain = group
    if domain.shape == "integers" and domain.lower.is_infinite and domain.upper.is_infinite:
        return [domain._replace(upper=sympy.S.NegativeOne), domain._replace(lower=sympy.S.Zero)]
    if domain.shape not in ("interval", "circle"):
        return [domain]
    lower, upper = domain.ends
    if domain.shape == "circle":
        middle = next(iter(_locations(component, x)), 0)
        lower, upper = middle + lower, middle + upper
    ends = _ordered(component, lower, _kinks(component, x), upper)
    return [Domain("interval", a, b) for a, b in itertools.pairwise(ends)]


def _ordered(
    component: Component, lower: sympy.Expr, kinks: list[sympy.Expr], upper: sympy.Expr
) -> list[sympy.Expr]:
    """Return the ends and the kinks between them in order, by Min and Max if that order varies."""
    if not kinks:
        return [lower, upper]
    evaluate = array_function([lower, upper, *kinks], component.coordinates)
    low, high, *places = np.atleast_2d(evaluate(*component.probes(64, spread=4).T).T).T
    inside = (np.array(places) > low) & (np.array(places) < high)
    used = np.flatnonzero(inside.any(axis=1))
    orders = np.argsort(np.array(places)[used], axis=0)
    ends = [kinks[i] for i in used[orders[:, 0]]]
    if not (inside[used].all() and (orders == orders[:, :1]).all()):
        ends = [sympy.Min(sympy.Max(end, lower), upper) for end in ends]
        for i, j in itertools.combinations(range(len(ends)), 2):
            ends[i], ends[j] = sympy.Min(ends[i], ends[j]), sympy.Max(ends[i], ends[j])
    return [lower, *ends, upper]


def _resolved(component: Component, box: tuple[Domain, ...]) -> sympy.Expr:
    """Return the log density with each case chosen that holds all over a box."""
    formula = component.in_coordinates
    if any(end.has(sympy.Min, sympy.Max) for domain in box for end in domain.ends):
        return formula
    theta = component.at(component.probes(1)[0])
    for x, domain in component.sample_space.within(box).domains.items():
        if domain.shape == "interval":
            lower, upper = domain.lower.xreplace(theta), domain.upper.xreplace(theta)
            ends = [end for end in (lower + 1, upper - 1) if end.is_finite]
            inside = (lower + upper) / 2 if len(ends) == 2 else sum(ends, sympy.Float(0))
            formula = _choose_cases(formula, x, component, theta | {x: inside})
    return formula


def _choose_cases(
    formula: sympy.Expr, x: sympy.Symbol, component: Component, point: dict[Any, sympy.Expr]
) -> sympy.Expr:
    def is_settled(part: sympy.Basic) -> bool:
        switches = _switches_of(part)
        return bool(switches) and all(_roots(switch, x, component) for switch in switches)

    def choose(part: sympy.Basic) -> sympy.Basic:
        if isinstance(part, sympy.Abs):
            return sympy.sign(part.args[0].xreplace(point)) * part.args[0]
        if isinstance(part, sympy.Max | sympy.Min):
            pick = max if isinstance(part, sympy.Max) else min
            return pick(part.args, key=lambda value: value.xreplace(point))
        return part.xreplace(point)

    return formula.replace(is_settled, choose)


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
        values = [root, -root] if formula.exp.is_even and not inner.is_positive else [root]
    elif formula.is_Pow and not formula.base.has(x):
        inner, values = formula.exp, [sympy.log(value) / sympy.log(formula.base)]
    else:
        return []
    solutions = (root for target in values for root in preimages(inner, target, x))
    return list(dict.fromkeys(solutions))


def _kinks(component: Component, x: sympy.Symbol) -> list[sympy.Expr]:
    """Return the values of x, as formulas in the coordinates, at which a case may change."""
    parts = component.in_coordinates.atoms(*_CASES)
    switches = [switch for part in parts for switch in _switches_of(part)]
    for part in component.in_coordinates.atoms(sympy.log):
        # The density touches zero where an even power does.
        powers = (power for power in sympy.Mul.make_args(part.args[0]) if power.is_Pow)
        switches += [power.base for power in powers if power.exp.is_even]
    roots = {root for switch in switches for root in _roots(switch, x, component)}
    return sorted(roots, key=sympy.default_sort_key)


def _locations(component: Component, x: sympy.Symbol) -> list[sympy.Expr]:
    """Return each μ of the log density's parts x − μ, the shortest first."""
    sums = (part for part in component.in_coordinates.atoms(sympy.Add) if part.has(x))
    roots = {r for part in sums if not part.diff(x).has(x) for r in _roots(part, x, component)}
    return sorted(roots, key=lambda root: (sympy.count_ops(root), sympy.default_sort_key(root)))


def _roots(formula: sympy.Expr, x: sympy.Symbol, component: Component) -> list[sympy.Expr]:
    """Return where a formula in x and no other variable is zero, if that can be worked out."""
    if formula.free_symbols.intersection(component.variables) != {x}:
        return []
    factors = (factor for factor in sympy.Mul.make_args(formula) if factor.has(x))
    roots = [r for f in factors for r in preimages(sympy.collect(f, x), sympy.S.Zero, x)]
    return [root for root in roots if not root.has(sympy.zoo, sympy.nan, sympy.oo, sympy.I)]


def _switches_of(part: sympy.Basic) -> list[sympy.Expr]:
    """Return the quantities whose signs select the case of one function or condition."""
    if isinstance(part, Relational | sympy.Max | sympy.Min):
        return [a - b for a, b in itertools.combinations(part.args, 2)]
    return [part.args[0]] if isinstance(part, _CASES) else []
